"""Runs the integration tests that need an environment of their own: `make test-integrations`.

Each environment is built once, under `.venv-integrations/`, and again when its requirements change.
Interpreters are found on PATH, or named by variables such as PYTHON_3_13.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
TESTED = (ROOT / "constraints.txt").read_text().split("\n")


class Environment(NamedTuple):
    requirements: list[str]
    tests: list[str]
    """Patterns of files under tests/integrations/."""
    extras: str = ""
    python: str = "3.11"
    own_kernels: bool = False
    """Another numba would overwrite the kernels that the other environments share."""


def tested(*names):
    return [line for line in TESTED if line.partition("==")[0] in names]


def floors(*extras):
    """The oldest version that pyproject.toml allows of everything but torch, whose old builds are huge."""
    declared = PROJECT["dependencies"] + [
        r for extra in extras for r in PROJECT["optional-dependencies"][extra]
    ]
    return [line.replace(">=", "==") for line in declared if not line.startswith("torch")]


TORCH_AND_NUMBA = tested("torch", "numba")
BASE_TESTS = ["test_pettingzoo.py", "test_gymnasium.py", "test_workers.py"]
ENVIRONMENTS = {
    "rllib": Environment(
        ["ray[rllib]==2.61.0", *TORCH_AND_NUMBA], ["test_rllib.py", "test_ray_*.py"], "train"
    ),
    "tianshou": Environment(["tianshou==2.1.0", *TORCH_AND_NUMBA], ["test_tianshou.py"]),
    "torchrl": Environment(["torchrl==0.15.0", *TORCH_AND_NUMBA], ["test_torchrl.py"]),
    "oldest": Environment(
        [*floors("train", "openspiel"), *tested("torch")],
        [*BASE_TESTS, "test_sb3.py", "test_openspiel.py", "test_own_code.py"],
        own_kernels=True,
    ),
    "python3.13": Environment(tested("numba", "gymnasium", "pettingzoo"), BASE_TESTS, python="3.13"),
    "installs": Environment(tested("numba"), ["fresh_installs.py"]),
}


def interpreter(version):
    variable = f"PYTHON_{version.replace('.', '_')}"
    path = shutil.which(os.environ.get(variable, f"python{version}"))
    if path is None or subprocess.run([path, "--version"], capture_output=True).returncode:
        raise FileNotFoundError(f"no working python{version} is on PATH; name one in {variable}")
    return path


def build(name, environment):
    """The environment's Python."""
    folder = ROOT / ".venv-integrations" / name
    python, stamp = folder / "bin" / "python", folder / "requirements.txt"
    project = f".[{environment.extras}]" if environment.extras else "."
    requirements = [*environment.requirements, *tested("pytest", "hypothesis")]
    declared = PROJECT["dependencies"] + PROJECT["optional-dependencies"].get(environment.extras, [])
    wanted = "\n".join(requirements + declared)
    if not python.exists():
        subprocess.run([interpreter(environment.python), "-m", "venv", folder], check=True)
    if not stamp.exists() or stamp.read_text() != wanted:
        install = [python, "-m", "pip", "install", "--quiet", "--no-compile", "--editable", project]
        subprocess.run([*install, *requirements], cwd=ROOT, check=True)
        stamp.write_text(wanted)
    return python


def passes(name, build_only):
    environment = ENVIRONMENTS[name]
    print(f"== {name}", flush=True)
    try:
        python = build(name, environment)
    except (FileNotFoundError, subprocess.CalledProcessError) as error:
        print(f"cannot build the environment: {error}", flush=True)
        return False
    files = [file for pattern in environment.tests for file in Path(__file__).parent.glob(pattern)]
    kernels = {"NUMBA_CACHE_DIR": str(python.parents[1] / "kernels")} if environment.own_kernels else {}
    pytest = [python, "-m", "pytest", "-q", "-rs", *files]
    return build_only or subprocess.run(pytest, cwd=ROOT, env=os.environ | kernels).returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(ENVIRONMENTS)}; by default all")
    parser.add_argument("--build-only", action="store_true", help="install, and run no tests")
    arguments = parser.parse_args()
    for name in set(arguments.names) - ENVIRONMENTS.keys():
        parser.error(f"unknown environment {name!r}; choose from {', '.join(ENVIRONMENTS)}")
    failed = [name for name in arguments.names or ENVIRONMENTS if not passes(name, arguments.build_only)]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
