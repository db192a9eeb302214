import shutil
import sys

import pytest
from tiny_runs import train_tiny

from cabriola.scripts.main import main


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    """The folder of a finished tiny run, only to be read."""
    return train_tiny(tmp_path_factory.mktemp("unbroken")).parent


@pytest.fixture
def finished(unbroken, tmp_path):
    return shutil.copytree(unbroken, tmp_path / "finished")


@pytest.fixture
def cabriola(monkeypatch, capsys):
    """Runs the command in this process, and gives its status, stdout and stderr."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["cabriola", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code, *capsys.readouterr()

    return run
