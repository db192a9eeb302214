import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from cabriola.storage.atomic import open_atomically, write_atomically
from cabriola.storage.folders import locked, remove_partial_files
from cabriola.storage.overwriting import open_output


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
from cabriola.storage.atomic import open_atomically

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


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_names_the_file_and_the_blocks_own_error_does_not(tmp_path):
    with pytest.raises(OSError, match="cannot write /dev/full: No space"):
        write_atomically(Path("/dev/full"), "text")
    with pytest.raises(TimeoutError, match=r"^no answer$"), open_atomically(tmp_path / "file"):
        raise TimeoutError("no answer")


@pytest.mark.skipif(sys.platform == "win32", reason="needs flock")
@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_without_locks_files_are_written_and_a_folder_is_refused_clearly(tmp_path, monkeypatch, number):
    def no_locks(*arguments):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", no_locks)
    with open_output(tmp_path / "file", False) as file:
        remove_partial_files(tmp_path)
        with pytest.raises(ValueError, match="other work is writing"), open_output(tmp_path / "file", False):
            pytest.fail("two wrote at once")
        file.write(b"whole")
    assert (tmp_path / "file").read_text() == "whole"
    with pytest.raises(ValueError, match="file system without locks"), locked(tmp_path, "run"):
        pytest.fail("it took the folder")
