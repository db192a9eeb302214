import sys
import zipfile
from pathlib import Path

import pytest

from libraries.installing import FOLDERS, build_wheel, copy_source, make_user_project, run


@pytest.mark.slow
def test_the_wheel_holds_every_file_and_runs_in_a_users_project(tmp_path):
    source, site = copy_source(tmp_path / "source"), tmp_path / "site"
    files = [file for folder in FOLDERS for file in (source / folder).rglob("*") if file.is_file()]
    with zipfile.ZipFile(build_wheel(source, "--no-build-isolation", "--no-index")) as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
        wheel.extractall(site)
    assert shipped == {f"cabriola/{file.relative_to(source).as_posix()}" for file in files}

    project = make_user_project(tmp_path / "project")
    printed = run(sys.executable, "main.py", cwd=project, PYTHONPATH=str(site), NUMBA_DISABLE_JIT="1")
    assert Path(printed.strip()).is_relative_to(site)
