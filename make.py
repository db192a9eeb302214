"""Install Cabriola into a virtual environment, and run a task in it. The Makefile calls this script."""

# Only the standard library, and no new syntax: a Python that is too old must get as far as being told so.
import argparse
import contextlib
import os
import platform
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PINS = ROOT / "constraints.txt"
BIN = "Scripts" if os.name == "nt" else "bin"
OLDEST_PYTHON = (3, 11)
EXTRAS = {
    "quickstart": "train",
    "test": "test",
    "test-slow": "test",
    "lint": "lint,test",
    "docs": "docs",
    "bench": "bench",
}
PACKAGES = ("agents", "envs", "scripts", "storage", "training")
MANUAL = ("README.md", "CHANGELOG.md", "CONTRIBUTING.md", "CITATION.cff", "docs")
LINKED_FROM_MANUAL = ("configs", "envs", "examples", "tests/own_games", "tests/reference")


def run(*command: object, cwd: Path = ROOT) -> None:
    """Wait for the command even after Ctrl-C, where `subprocess.run` would kill a run that is saving."""
    child = subprocess.Popen([str(word) for word in command], cwd=cwd)
    earlier = signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    while child.returncode is None:
        with contextlib.suppress(KeyboardInterrupt):  # The terminal sends it to the child too.
            child.wait()
    signal.signal(signal.SIGTERM, earlier)
    if child.returncode:
        sys.exit(child.returncode if child.returncode > 0 else 128 - child.returncode)


def install(venv: Path, extras: str) -> None:
    """Install the project with these extras, unless `venv` has them from today's requirements."""
    if not (venv / "pyvenv.cfg").exists() and any(venv.glob("*")):
        raise FileExistsError(f"{venv} is not a virtual environment. Name another with VENV= or --venv.")
    if not (venv / BIN / "activate").exists():  # venv writes it last, so a failed attempt is made again.
        run(sys.executable, "-m", "venv", venv)
    requirements = os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes() + PINS.read_bytes()
    stamps = [venv / f".has-{extra}" for extra in extras.split(",")]
    if all(stamp.exists() and stamp.read_bytes() == requirements for stamp in stamps):
        return
    print(f"Installing cabriola[{extras}] into {venv}.", flush=True)
    pip = [str(venv / BIN / "python"), "-m", "pip", "install", "--quiet"]
    (torch,) = (pin for pin in PINS.read_text(encoding="utf-8").split() if pin.startswith("torch=="))
    has_torch = any(venv.glob(f"lib/*/site-packages/{torch.replace('==', '-')}*"))
    if platform.system() == "Linux" and not shutil.which("nvidia-smi") and not has_torch:
        cpu_build = [*pip, "--no-deps", "--no-input", "--retries=0", "--timeout=10", f"{torch}+cpu"]
        index = os.environ.get("CABRIOLA_TORCH_INDEX", "https://download.pytorch.org/whl/cpu")
        attempts = cpu_build, [*cpu_build, "--index-url", index]  # pip's own sources may have it.
        if all(subprocess.run(attempt, capture_output=True).returncode for attempt in attempts):
            print("torch's CPU build could not be had. The default one is several gigabytes.", flush=True)
    pins_fit = platform.system() != "Darwin" or int(platform.mac_ver()[0].partition(".")[0]) >= 14
    run(*pip, f"--constraint={PINS}" if pins_fit else "--prefer-binary", "--editable", f".[{extras}]")
    for stamp in stamps:
        stamp.write_bytes(requirements)


def copy(names: "tuple[str, ...]", folder: Path) -> Path:
    """Fill `folder` afresh with these files and folders of the project."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name in names:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder)
    return folder


def installed_layout() -> Path:
    """A folder with a copy of the package, since mypy and griffe cannot follow pyproject.toml's mapping."""
    return copy(PACKAGES, ROOT / "build" / "package" / "cabriola").parent


def lint(venv: Path) -> None:
    """Run ruff, the import contracts and mypy."""
    run(venv / BIN / "ruff", "check", ".")
    run(venv / BIN / "ruff", "format", "--check", ".")
    run(venv / BIN / "lint-imports", "--no-cache")
    settings = ROOT / "pyproject.toml"
    run(venv / BIN / "mypy", "--config-file", settings, "-p", "cabriola", cwd=installed_layout())


def docs(venv: Path) -> None:
    """Build the manual, and fail on a broken link or an undocumented public name."""
    run(venv / BIN / "python", "docs/check_api.py", installed_layout())
    copy(MANUAL + LINKED_FROM_MANUAL, ROOT / "build" / "manual")
    run(venv / BIN / "zensical", "build", "--clean", "--strict")
    print("To read and search the manual, run: python -m http.server --bind 127.0.0.1 -d build/site")


def do(task: str, venv: Path, recipe: str) -> None:
    """Install what the task needs, and run it."""
    install(venv, EXTRAS[task])
    if task == "quickstart":
        cabriola, folder = venv / BIN / "cabriola", Path("runs", recipe)
        run(cabriola, "train", recipe, "--out", folder, "--resume")
        run(cabriola, "evaluate", recipe.partition("-")[0], folder / "final.safetensors", "greedy")
    elif task == "lint":
        lint(venv)
    elif task == "docs":
        docs(venv)
    elif task == "bench":
        run(venv / BIN / "python", "benchmarks/run.py")
    else:
        marks = "slow" if task == "test-slow" else "not slow"
        run(venv / BIN / "pytest", "-n", "2", "--dist", "worksteal", "-m", marks)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=EXTRAS)
    parser.add_argument("--venv", type=Path, default=ROOT / ".venv", help="its folder (default .venv)")
    parser.add_argument("--recipe", default="animouv-quick", help="what quickstart trains (%(default)s)")
    arguments = parser.parse_args()
    if sys.version_info < OLDEST_PYTHON:
        parser.error("Cabriola needs Python 3.11 or newer. Name one, as in `make test PYTHON=python3.12`.")
    try:
        do(arguments.task, arguments.venv.absolute(), arguments.recipe)
    except OSError as error:
        parser.exit(2, f"{error}\n")
    except KeyboardInterrupt:
        parser.exit(130)
