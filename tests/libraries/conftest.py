import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(params=["animouv", "goat_n_goat"])
def name(request):
    return request.param


@pytest.fixture
def example(tmp_path, monkeypatch):
    """Loads a file of examples/ by its stem, to be run in a temporary folder."""
    monkeypatch.chdir(tmp_path)
    return lambda stem: runpy.run_path(str(EXAMPLES / f"{stem}.py"))
