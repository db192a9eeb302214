"""Users' files give the text that they were saved with."""

import pytest

from cabriola.storage.text import decode, read_lines


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize(
    "text", ["", "# ✓ ✓", "name: é", "# coding: latin-1\nname: Šibenik\n", "game: animouv\n\x1a"]
)
def test_even_a_tiny_file_in_unicode_reads_rightly(text, encoding):
    assert decode(text.encode(encoding)) == text.removesuffix("\x1a")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_joined_files_read_as_one(encoding, tmp_path):
    path = tmp_path / "joined.txt"
    path.write_bytes("é\r\n".encode(encoding) + "b\r\x1a".encode(encoding))
    assert "".join(read_lines(path, 100)) == decode(path.read_bytes()) == "é\nb\n"


@pytest.mark.parametrize("start", [*range(65_532, 65_537), 300_000])
def test_utf_8_is_known_wherever_its_first_other_letter_falls(start, tmp_path):
    text, path = " " * start + "🐐 ✓\n", tmp_path / "long.txt"
    path.write_bytes(text.encode())
    assert "".join(read_lines(path, 1000)) == decode(text.encode()) == text
