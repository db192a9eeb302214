"""Runs the integration tests that need an environment of their own: `make test-integrations`.

Each environment is built once, under `.venv-integrations/`, and again when its requirements change.
Interpreters are found on PATH or through pyenv, or named by variables such as PYTHON_3_13.
"""

import argparse
import contextlib
import os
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
    """Files under tests/."""
    extras: str = ""
    python: str = "3.11"
    own_kernels: bool = False
    """Another numba would overwrite the kernels that the other environments share."""


def tested(*names):
    return [line for line in TESTED if line.partition("==")[0] in names]


def declared(*extras):
    optional = PROJECT["optional-dependencies"]
    return PROJECT["dependencies"] + [line for extra in extras for line in optional[extra]]


def floors(*extras):
    """The oldest version that pyproject.toml allows of each dependency."""
    return [line.replace(">=", "==") for line in declared(*extras)]


TORCH_AND_NUMBA = tested("torch", "numba")
VERSION_TESTS = [
    "own_venvs/test_versions.py",
    "envs/test_aec.py",
    "envs/test_aec_choices.py",
    "agents/gym/test_env.py",
    "agents/gym/test_choices.py",
    "envs/test_worker_processes.py",
    "agents/sb3/test_sb3.py",
    "training/test_own_code.py",
]
ENVIRONMENTS = {
    "rllib": Environment(
        ["ray[rllib]==2.61.0", *TORCH_AND_NUMBA],
        ["own_venvs/test_rllib.py", "own_venvs/test_ray_cluster.py"],
        "train",
    ),
    "tianshou": Environment(["tianshou==2.1.0", *TORCH_AND_NUMBA], ["own_venvs/test_tianshou.py"]),
    "torchrl": Environment(["torchrl==0.15.0", *TORCH_AND_NUMBA], ["own_venvs/test_torchrl.py"]),
    "jax": Environment(["jax==0.10.2", *tested("numba")], ["own_venvs/test_jax.py"]),
    "language_models": Environment(
        ["trl==1.21.0", "transformers==5.27.1", *TORCH_AND_NUMBA], ["own_venvs/test_language_models.py"]
    ),
    "oldest": Environment(
        floors("train", "openspiel", "render"),
        [*VERSION_TESTS, "envs/test_openspiel.py"],
        own_kernels=True,
    ),
    "newest": Environment([], VERSION_TESTS, "train,render", python="3.13", own_kernels=True),
    "installs": Environment([], ["own_venvs/test_installs.py"]),
}


def interpreter(version):
    variable = f"PYTHON_{version.replace('.', '_')}"
    command = [os.environ.get(variable, f"python{version}"), "-c", "import sys; print(sys.executable)"]
    for hint in ({}, {"PYENV_VERSION": version}):
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            return subprocess.check_output(
                command, env=os.environ | hint, stderr=subprocess.DEVNULL, text=True
            ).strip()
    raise FileNotFoundError(f"found no working python{version}; name one in {variable}")


def build(name, environment):
    """The environment's Python."""
    folder = ROOT / ".venv-integrations" / name
    python, stamp = folder / "bin" / "python", folder / "requirements.txt"
    project = f".[{environment.extras}]" if environment.extras else "."
    requirements = [*environment.requirements, *tested("pytest", "hypothesis")]
    wanted = "\n".join(requirements + declared(*filter(None, environment.extras.split(","))))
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
    files = [ROOT / "tests" / file for file in environment.tests]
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
