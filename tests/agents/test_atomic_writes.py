import signal
import subprocess
import sys

import pytest

from cabriola.envs.files.atomic import open_atomically, write_atomically


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "file"
    write_atomically(path, "old")
    with pytest.raises(KeyboardInterrupt), open_atomically(path) as file:
        file.write(b"new")
        file.flush()
        assert path.read_text() == "old"
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_link_stays_a_link(tmp_path):
    link, target = tmp_path / "link", tmp_path / "target"
    link.symlink_to(target)
    write_atomically(link, "new")
    assert (link.is_symlink(), target.read_text()) == (True, "new")


def test_an_error_names_the_file_that_was_asked_for(tmp_path):
    with pytest.raises(OSError, match=r"cannot write .*wanted\.txt: No such file"):
        write_atomically(tmp_path / "gone" / "wanted.txt", "")


TERMINATED_WHILE_WRITING = """
import os, signal
from pathlib import Path
from cabriola.envs.files.atomic import open_atomically

with open_atomically(Path("file")), open_atomically(Path("other")):
    if not os.fork():
        signal.raise_signal(signal.SIGTERM)
    os.wait()
    print(len(os.listdir()), flush=True)
    signal.raise_signal(signal.SIGTERM)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_sigterm_removes_the_partial_files_of_its_own_process_and_still_ends_it(tmp_path):
    (tmp_path / "file").write_text("old")
    done = subprocess.run([sys.executable, "-c", TERMINATED_WHILE_WRITING], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout) == (-signal.SIGTERM, b"3\n")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"file": "old"}


@pytest.mark.parametrize("handler", [signal.SIG_DFL, signal.SIG_IGN, print])
def test_a_programs_own_signal_handler_stays(tmp_path, handler):
    previous = signal.signal(signal.SIGTERM, handler)
    with open_atomically(tmp_path / "file"):
        during = signal.getsignal(signal.SIGTERM)
    assert signal.signal(signal.SIGTERM, previous) == handler
    assert (during == handler) == (handler != signal.SIG_DFL)
