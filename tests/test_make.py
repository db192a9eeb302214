"""make.py, on imagined systems. Commands are recorded rather than run, and no index is ever asked."""

import importlib
import os
import signal
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parents[1]
OURS = "{}.{}".format(*sys.version_info)
(PIN,) = (line for line in (ROOT / "constraints.txt").read_text().split() if line.startswith("torch=="))


@pytest.fixture
def make(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return importlib.import_module("make")


@pytest.fixture
def computer(make, monkeypatch, tmp_path):
    """Linux with no GPU, until a test says otherwise. `cpu_torch` is where the CPU build can be had."""
    it = SimpleNamespace(system="Linux", machine="x86_64", macos="", gpu=False, python=OURS, torch=None)
    it.cpu_torch, it.failing, it.commands, it.attempts, it.venv = "index", None, [], [], tmp_path / "venv"

    def run(*command, cwd=None):
        it.commands.append(line := " ".join(map(str, command)))
        if "-m venv" in line:
            it.venv.mkdir(exist_ok=True)
            (it.venv / "pyvenv.cfg").touch()
        if it.failing and it.failing in line:
            raise SystemExit(1)

    def output(*command):
        if command[1] == "-c":
            return it.torch if "torch" in command[2] else it.python
        it.attempts.append(command)
        return "" if it.cpu_torch == ("index" if "--index-url" in command else "pip's own") else None

    def do(*words):
        it.commands.clear()
        try:
            make.main([*words, "--venv", str(it.venv)])
        except SystemExit as stop:
            return stop.code
        return 0

    platform = SimpleNamespace(
        system=lambda: it.system,
        machine=lambda: it.machine,
        mac_ver=lambda: (it.macos,),
        python_version=lambda: OURS,
    )
    monkeypatch.setattr(make, "run", run)
    monkeypatch.setattr(make, "output", output)
    monkeypatch.setattr(make, "platform", platform)
    monkeypatch.setattr(make.shutil, "which", lambda name: it.gpu and name == "nvidia-smi")
    monkeypatch.delenv("CABRIOLA_TORCH_INDEX", raising=False)
    it.do = do
    return it


def test_quickstart_installs_once_then_trains_and_evaluates(computer):
    assert computer.do("quickstart", "--recipe", "goat_n_goat-quick") == 0
    create, install, train, evaluate = computer.commands
    assert "-m venv" in create and install.endswith("constraints.txt --editable .[train]")
    assert "train goat_n_goat-quick" in train and "evaluate goat_n_goat runs" in evaluate
    assert computer.do("quickstart", "--recipe", "goat_n_goat-quick") == 0
    assert computer.commands == [train, evaluate]


def test_new_pins_and_a_failed_install_are_installed_again(computer, make, monkeypatch, tmp_path):
    computer.failing = "pip install"
    assert computer.do("test") == 1 and "pip install" in computer.commands[-1]
    computer.failing = None
    assert computer.do("test") == 0 and "pip install" in computer.commands[0]
    monkeypatch.setattr(make, "PINS", tmp_path / "pins.txt")
    make.PINS.write_text(PIN)
    assert computer.do("test") == 0 and "pip install" in computer.commands[0]


@pytest.mark.parametrize(("task", "marks"), [("test", "not slow"), ("test-slow", "slow")])
def test_the_two_test_tasks_share_the_tests_out_and_pass_a_failure_on(computer, task, marks):
    computer.failing = "worksteal"
    assert computer.do(task) == 1 and computer.commands[-1].endswith(f"-m {marks}")


@pytest.mark.parametrize(("source", "attempts"), [("pip's own", 1), ("index", 2), (None, 2)])
def test_the_cpu_build_is_tried_briefly_and_is_not_needed(computer, make, capsys, source, attempts):
    computer.cpu_torch = source
    assert computer.do("test") == 0 and len(computer.attempts) == attempts
    assert all({"--retries=0", "--timeout=10", f"{PIN}+cpu"} <= set(each) for each in computer.attempts)
    assert (make.TORCH_CPU_INDEX in computer.attempts[-1]) == (attempts == 2)
    assert ("several gigabytes" in capsys.readouterr().out) == (source is None)


def test_a_mirror_replaces_pytorchs_index(computer, monkeypatch):
    monkeypatch.setenv("CABRIOLA_TORCH_INDEX", "file:///mirror")
    assert computer.do("test") == 0 and computer.attempts[-1][-2] == "file:///mirror"


@pytest.mark.parametrize(
    "attributes",
    [
        {"gpu": True},
        {"torch": PIN.removeprefix("torch==") + "+rocm7"},
        {"system": "Windows"},
        {"system": "Darwin", "machine": "arm64", "macos": "14.0"},
    ],
)
def test_other_computers_keep_the_pinned_torch_that_pip_gives_them(computer, attributes):
    vars(computer).update(attributes)
    assert computer.do("test") == 0 and not computer.attempts and "--constraint" in computer.commands[1]


def test_windows_has_its_programs_elsewhere(computer):
    computer.system = "Windows"
    assert computer.do("quickstart") == 0
    assert computer.commands[-1].startswith(str(computer.venv / "Scripts" / "cabriola.exe"))


def test_macos_13_goes_without_the_pins_and_an_intel_mac_is_told_why_not(computer, capsys):
    vars(computer).update(system="Darwin", macos="13.6")
    assert computer.do("quickstart") == 2 and not computer.commands
    assert "Intel Macs" in capsys.readouterr().err
    computer.machine = "arm64"
    assert computer.do("quickstart") == 0 and "need macOS 14" in capsys.readouterr().out
    assert "--constraint" not in computer.commands[1] and "--prefer-binary" in computer.commands[1]


@pytest.mark.parametrize(
    ("file", "python", "message"),
    [
        ("notes.txt", OURS, "not a virtual environment"),
        ("pyvenv.cfg", "3.9", f"has Python 3.9, not {OURS}"),
        ("pyvenv.cfg", None, "does not run"),
    ],
)
def test_a_folder_that_will_not_do_is_refused_and_kept(computer, capsys, file, python, message):
    computer.python = python
    computer.venv.mkdir()
    (computer.venv / file).write_text("mine")
    assert computer.do("test") == 2 and message in capsys.readouterr().err and not computer.commands
    assert {path.name: path.read_text() for path in computer.venv.iterdir()} == {file: "mine"}


def test_a_finished_install_with_another_python_is_used_with_a_word(computer, capsys):
    assert computer.do("test") == 0
    computer.python = "3.99"
    assert computer.do("test") == 0 and "with Python 3.99" in capsys.readouterr().out


def test_an_old_python_or_a_failure_leaves_no_environment_behind(computer, make, monkeypatch, capsys):
    computer.failing = "-m venv"
    assert computer.do("test") == 1 and not computer.venv.exists()
    monkeypatch.setattr(make, "OLDEST_PYTHON", (4, 0))
    assert computer.do("test") == 2 and "or newer" in capsys.readouterr().err and not computer.commands


def test_it_agrees_with_the_projects_metadata(make):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["requires-python"] == ">={}.{}".format(*make.OLDEST_PYTHON)
    assert set(",".join(make.EXTRAS.values()).split(",")) <= project["optional-dependencies"].keys()


@pytest.mark.skipif(os.name != "posix", reason="it sends signals")
@pytest.mark.parametrize(("send", "number"), [("killpg", signal.SIGINT), ("kill", signal.SIGTERM)])
def test_an_interrupted_command_gets_the_time_to_save(send, number):
    saving = (
        "import signal, sys, time\n"
        f"signal.signal({number}, lambda *_: (time.sleep(0.5), sys.exit(7)))\n"
        "time.sleep(0.2); print(flush=True); time.sleep(60)"
    )
    script = (
        "import make, signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"make.run(sys.executable, '-c', {saving!r})"
    )
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, start_new_session=True) as process:
        process.stdout.readline()
        getattr(os, send)(process.pid, number)
        assert process.wait() == 7
