import re
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from installing import FOLDERS, ROOT, build_wheel, copy_source, make_user_project, run


def modules_of_extras():
    """What an install without extras lacks, but for torch, which must stay unloaded even where it is."""

    def plain(requirement):
        return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")

    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    names = {plain(line) for lines in extras.values() for line in lines} - {"cabriola", "pettingzoo", "torch"}
    return [module for module, owners in packages_distributions().items() if plain(owners[0]) in names]


@pytest.mark.slow
def test_the_wheel_holds_every_file_and_runs_in_a_users_project(tmp_path):
    source, site = copy_source(tmp_path / "source"), tmp_path / "site"
    files = [file for folder in FOLDERS for file in (source / folder).rglob("*") if file.is_file()]
    with zipfile.ZipFile(build_wheel(source, "--no-build-isolation", "--no-index")) as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
        wheel.extractall(site)
    assert shipped == {f"cabriola/{file.relative_to(source).as_posix()}" for file in files}

    project = make_user_project(tmp_path / "project")
    absent = modules_of_extras()
    assert "stable_baselines3" in absent
    printed = run(
        sys.executable, "main.py", *absent, cwd=project, PYTHONPATH=str(site), NUMBA_DISABLE_JIT="1"
    )
    assert Path(printed.strip()).is_relative_to(site)
