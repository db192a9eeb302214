"""Install Cabriola into a virtual environment, and run a task in it. The Makefile calls this script.

python make.py quickstart   train an agent, and evaluate it
python make.py test         the tests, but for the slow ones
python make.py test-slow    the slow ones
python make.py lint         ruff, the import contracts and mypy
python make.py bench        the speed benchmarks

CABRIOLA_TORCH_INDEX names a mirror of PyTorch's index of CPU builds.
"""

# Only the standard library, and no new syntax: a Python that is too old must get as far as being told so.
from __future__ import annotations

import argparse
import contextlib
import hashlib
import os
import platform
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PINS = ROOT / "constraints.txt"
OLDEST_PYTHON = (3, 11)
OLDEST_PINNED_MACOS = 14
TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"
EXTRAS = {"quickstart": "train", "test": "test", "test-slow": "test", "lint": "lint,test", "bench": "bench"}


class CannotRunError(Exception):
    """Its message tells the user what to do."""


def run(*command: str | Path, cwd: Path = ROOT) -> None:
    """Wait for the command even after Ctrl-C, where `subprocess.run` would kill a run that is saving."""
    child = subprocess.Popen([str(word) for word in command], cwd=cwd)
    earlier = signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    while child.returncode is None:
        with contextlib.suppress(KeyboardInterrupt):  # The terminal sends it to the child too.
            child.wait()
    signal.signal(signal.SIGTERM, earlier)
    if child.returncode:
        raise SystemExit(child.returncode if child.returncode > 0 else 128 - child.returncode)


def output(*command: str | Path) -> str | None:
    """What a command prints, or `None` if it fails."""
    try:
        result = subprocess.run([str(word) for word in command], capture_output=True, errors="replace")
    except OSError:
        return None
    return None if result.returncode else result.stdout.strip()


def program(venv: Path, name: str) -> Path:
    return venv / "Scripts" / f"{name}.exe" if platform.system() == "Windows" else venv / "bin" / name


def create(venv: Path) -> None:
    if sys.version_info[:2] < OLDEST_PYTHON:
        raise CannotRunError(
            f"Cabriola needs Python 3.11 or newer, and this is {platform.python_version()}. "
            "Name another, as in `make quickstart PYTHON=python3.12` or `py -3.12 make.py quickstart`."
        )
    try:
        run(sys.executable, "-m", "venv", venv)
    except SystemExit:
        shutil.rmtree(venv, ignore_errors=True)  # It was missing or empty, and half of one would be refused.
        raise


def check(venv: Path) -> None:
    """Refuse a folder that an install would fail in. It may hold the user's work, so it is never deleted."""
    elsewhere = "name another folder with VENV=FOLDER (--venv FOLDER without make)"
    if not (venv / "pyvenv.cfg").is_file():
        raise CannotRunError(f"{venv} is not a virtual environment. To leave it as it is, {elsewhere}.")
    ours = "{}.{}".format(*sys.version_info)
    theirs = output(program(venv, "python"), "-c", "import pip, sys; print('%d.%d' % sys.version_info[:2])")
    if theirs is None:
        raise CannotRunError(f"The Python or pip in {venv} does not run. Delete the folder, or {elsewhere}.")
    if theirs != ours:
        if not any(venv.glob(".has-*")):
            raise CannotRunError(f"{venv} has Python {theirs}, not {ours}. Delete it, or {elsewhere}.")
        print(f"Cabriola is installed in {venv} with Python {theirs}. To use {ours}, delete that folder.")


def pin_options() -> list[str | Path]:
    """Tell pip to take the tested versions, on the systems that they have wheels for."""
    if platform.system() == "Darwin":
        if platform.machine() == "x86_64":
            raise CannotRunError(
                "This needs torch 2.4 or newer, which has no build for Intel Macs. On Apple silicon, use an "
                "arm64 Python. Otherwise, `pip install --prefer-binary .` gives all that needs no torch."
            )
        if int(platform.mac_ver()[0].partition(".")[0]) < OLDEST_PINNED_MACOS:
            print(f"The tested versions need macOS {OLDEST_PINNED_MACOS}. Taking the newest that fit.")
            return ["--prefer-binary"]
    return ["--constraint", PINS]


def install_cpu_torch(python: Path) -> None:
    """On Linux, PyPI's torch brings gigabytes of CUDA. Without a GPU, try for the CPU build first."""
    if platform.system() != "Linux" or shutil.which("nvidia-smi"):
        return
    (pin,) = (line for line in PINS.read_text(encoding="utf-8").splitlines() if line.startswith("torch=="))
    installed = output(python, "-c", "from importlib.metadata import version; print(version('torch'))")
    if installed and f"torch=={installed.partition('+')[0]}" == pin:
        return
    print("There is no NVIDIA GPU, so looking for torch's CPU build.")
    attempt = [python, "-m", "pip", "install", "--no-deps", "--no-input", "--retries=0", "--timeout=10"]
    # The sources that pip is set up with come first: a mirror or a folder of wheels may have it.
    for source in ([], ["--index-url", os.environ.get("CABRIOLA_TORCH_INDEX", TORCH_CPU_INDEX)]):
        if output(*attempt, *source, f"{pin}+cpu") is not None:
            return
    print("It could not be had. Taking the default build, which works as well but is several gigabytes.")


def install(venv: Path, extras: str) -> None:
    """Install the project with these extras, unless `venv` has them from today's requirements."""
    options = pin_options()
    if not venv.exists() or (venv.is_dir() and not any(venv.iterdir())):
        create(venv)
    check(venv)
    inputs = os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes() + PINS.read_bytes()
    digest, stamps = hashlib.sha256(inputs).hexdigest(), [venv / f".has-{each}" for each in extras.split(",")]
    if all(stamp.exists() and stamp.read_text() == digest for stamp in stamps):
        return
    python = program(venv, "python")
    install_cpu_torch(python)
    print(f"Installing cabriola[{extras}] into {venv}.")
    run(python, "-m", "pip", "install", "--quiet", *options, "--editable", f".[{extras}]")
    for stamp in stamps:
        stamp.write_text(digest)


def quickstart(venv: Path, recipe: str) -> None:
    cabriola, folder = program(venv, "cabriola"), Path("runs", recipe)
    run(cabriola, "train", recipe, "--out", folder, "--resume")
    run(cabriola, "evaluate", recipe.partition("-")[0], folder / "final.safetensors", "greedy")


def test(venv: Path, marks: str) -> None:
    run(program(venv, "pytest"), "-n", "2", "--dist", "worksteal", "-m", marks)


def lint(venv: Path) -> None:
    run(program(venv, "ruff"), "check", ".")
    run(program(venv, "ruff"), "format", "--check", ".")
    run(program(venv, "lint-imports"), "--no-cache")
    # mypy cannot follow the package mapping in pyproject.toml, so it reads a copy in the installed layout.
    package = ROOT / "build" / "typing" / "cabriola"
    shutil.rmtree(package, ignore_errors=True)
    for folder in ("agents", "envs", "scripts", "storage", "training"):
        shutil.copytree(ROOT / folder, package / folder, ignore=shutil.ignore_patterns("__pycache__"))
    run(program(venv, "mypy"), "--config-file", ROOT / "pyproject.toml", "-p", "cabriola", cwd=package.parent)


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=EXTRAS)
    parser.add_argument("--venv", type=Path, default=ROOT / ".venv", help="its folder (default .venv)")
    parser.add_argument("--recipe", default="animouv-quick", help="what quickstart trains (%(default)s)")
    arguments = parser.parse_args(words)
    venv = arguments.venv.absolute()
    tasks = {
        "quickstart": lambda: quickstart(venv, arguments.recipe),
        "test": lambda: test(venv, "not slow"),
        "test-slow": lambda: test(venv, "slow"),
        "lint": lambda: lint(venv),
        "bench": lambda: run(program(venv, "python"), "benchmarks/run.py"),
    }
    try:
        install(venv, EXTRAS[arguments.task])
        tasks[arguments.task]()
    except (CannotRunError, OSError) as error:
        parser.exit(2, f"{error}\n")
    except KeyboardInterrupt:
        parser.exit(130)


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)  # In a log too, our lines come before those of the commands.
    main()
