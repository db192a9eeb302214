"""Installs as a user makes them: in a new virtual environment, in a project with our folders' names."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from installing import ROOT, build_wheel, copy_source, make_user_project, run


def wheel_url(source):
    return build_wheel(source).as_uri()


def git_url(source):
    git = ["git", "-C", source, "-c", "user.name=Cabriola", "-c", "user.email=tests@cabriola.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "The working tree"]):
        run(*git, *command)
    return f"git+file://localhost{source}"  # Older pips want a host.


@pytest.mark.parametrize(("url_of", "recipe"), [(wheel_url, "animouv-quick"), (git_url, "goat_n_goat-quick")])
def test_the_base_install_plays_and_the_train_extra_trains(url_of, recipe, tmp_path):
    url, project = url_of(copy_source(tmp_path / "source")), make_user_project(tmp_path / "project")
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    python, cabriola = tmp_path / "venv/bin/python", tmp_path / "venv/bin/cabriola"
    install = [python, "-m", "pip", "install", "--no-compile", "--constraint", ROOT / "constraints.txt"]
    train = [cabriola, "train", recipe, "--out=run", "--set=total_steps=1", "--set=evaluation.games=2"]

    run(*install, f"cabriola @ {url}")
    assert "torch" not in run(python, "-m", "pip", "list")
    assert Path(run(python, "main.py", cwd=project, NUMBA_DISABLE_JIT="1").strip()).is_relative_to(
        tmp_path / "venv"
    )
    refusal = subprocess.run(train, cwd=project, capture_output=True, text=True)
    assert refusal.returncode == 2 and "[train]" in refusal.stderr and "Traceback" not in refusal.stderr

    run(*install, f"cabriola[train] @ {url}")
    run(*train, cwd=project)
    match = [recipe.removesuffix("-quick"), "run/final.safetensors", "random", "--games", "2", "--json"]
    assert json.loads(run(cabriola, "evaluate", *match, cwd=project))["games"] == 2
