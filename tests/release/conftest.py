import json
from pathlib import Path

import pytest

from release.probes import TINY_TRAINING


def pytest_make_parametrize_id(val):
    """A release's folder shows as its name."""
    return val.name if isinstance(val, Path) else None


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def config(tmp_path):
    """The file of a run that takes a moment."""
    path = tmp_path / "tiny.json"
    path.write_text(json.dumps({**TINY_TRAINING, "game": "goat_n_goat", "total_steps": 100}))
    return path
