"""What the wheel check and the fresh installs share."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDERS = ["agents", "checkpoints", "configs", "envs", "scripts", "storage", "training"]

USER_SCRIPT = """
import sys

sys.modules.update(dict.fromkeys(sys.argv[1:]))  # These cannot be imported.

import envs, gymnasium, training

import cabriola.envs
from cabriola.training import evaluate

assert envs.OWNER == training.OWNER == "user"
for name, title in [("animouv", "Animouv"), ("goat_n_goat", "GoatNGoat")]:
    env = gymnasium.make(f"cabriola.agents:cabriola/{title}-v0", opponent="greedy", illegal="raise")
    env.step(env.reset(seed=0)[1]["action_mask"].argmax())
assert evaluate("goat_n_goat", ["ppo", "random"], games=2).agents[0].win_share == 1
assert evaluate("goat_n_goat", ["ppo-v0", "random"], games=2).shipped == {"ppo-v0": "ppo-v0"}
assert sys.modules.get("torch") is None
print(cabriola.envs.__file__)
"""


def run(*command, cwd=None, **variables):
    result = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def copy_source(target):
    """A build in the checkout would pick up whatever an earlier one left in build/."""
    litter = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "runs")
    return shutil.copytree(ROOT, target, ignore=litter)


def build_wheel(source, *options):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", *options, "--wheel-dir", source / "dist", source)
    (wheel,) = (source / "dist").glob("*.whl")
    return wheel


def make_user_project(folder):
    """It has packages with the names of our top-level folders, and `main.py`, which prints where we are."""
    for name in FOLDERS:
        (folder / name).mkdir(parents=True)
        (folder / name / "__init__.py").write_text('OWNER = "user"\n')
    (folder / "main.py").write_text(USER_SCRIPT)
    return folder
