import shutil

import pytest
from tiny_runs import train_tiny


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    """The folder of a finished tiny run, only to be read."""
    return train_tiny(tmp_path_factory.mktemp("unbroken")).parent


@pytest.fixture
def finished(unbroken, tmp_path):
    return shutil.copytree(unbroken, tmp_path / "finished")
