"""make.py, on imagined systems. Commands are recorded rather than run, and no index is ever asked."""

import importlib
import os
import runpy
import signal
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parents[2]
(PIN,) = (line for line in (ROOT / "constraints.txt").read_text().split() if line.startswith("torch=="))


@pytest.fixture
def make(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return importlib.import_module("make")


@pytest.fixture
def computer(make, monkeypatch, tmp_path):
    """Linux with no GPU, until a test says otherwise. `cpu_torch` is where the CPU build can be had."""
    it = SimpleNamespace(system="Linux", macos="", gpu=False, cpu_torch="index", failing=None)
    it.commands, it.attempts, it.venv = [], [], tmp_path / "venv"

    def run(*command, cwd=None):
        it.commands.append(line := " ".join(map(str, command)))
        if "-m venv" in line:
            (it.venv / make.BIN).mkdir(parents=True, exist_ok=True)
            (it.venv / "pyvenv.cfg").touch()
        if it.failing and it.failing in line:
            raise SystemExit(1)
        if "-m venv" in line:
            (it.venv / make.BIN / "activate").touch()

    def attempt(command, capture_output):
        it.attempts.append(command)
        source = "index" if "--index-url" in command else "pip's own"
        return SimpleNamespace(returncode=int(it.cpu_torch != source))

    def do(task, recipe="animouv-quick"):
        it.commands.clear()
        try:
            make.do(task, it.venv, recipe)
        except SystemExit as stop:
            return stop.code
        return 0

    platform = SimpleNamespace(system=lambda: it.system, mac_ver=lambda: (it.macos,))
    monkeypatch.setattr(make, "run", run)
    monkeypatch.setattr(make, "subprocess", SimpleNamespace(run=attempt))
    monkeypatch.setattr(make, "platform", platform)
    monkeypatch.setattr(make.shutil, "which", lambda name: it.gpu and name == "nvidia-smi")
    monkeypatch.delenv("CABRIOLA_TORCH_INDEX", raising=False)
    it.do = do
    return it


def test_quickstart_installs_once_then_trains_and_evaluates(computer):
    assert computer.do("quickstart", "goat_n_goat-quick") == 0
    create, install, train, evaluate = computer.commands
    assert "-m venv" in create and install.endswith("constraints.txt --editable .[train]")
    assert "train goat_n_goat-quick" in train and "evaluate goat_n_goat runs" in evaluate
    assert computer.do("quickstart", "goat_n_goat-quick") == 0
    assert computer.commands == [train, evaluate]


@pytest.mark.parametrize("step", ["-m venv", "pip install"])
def test_a_step_that_failed_is_taken_again(computer, step):
    computer.failing = step
    assert computer.do("test") == 1 and step in computer.commands[-1]
    computer.failing = None
    assert computer.do("test") == 0 and step in computer.commands[0]


def test_new_pins_are_installed(computer, make, monkeypatch, tmp_path):
    assert computer.do("test") == 0
    monkeypatch.setattr(make, "PINS", tmp_path / "pins.txt")
    make.PINS.write_text(PIN)
    assert computer.do("test") == 0 and "pip install" in computer.commands[0]


@pytest.mark.parametrize(("task", "marks"), [("test", "not slow"), ("test-slow", "slow")])
def test_the_two_test_tasks_share_the_tests_out_and_pass_a_failure_on(computer, task, marks):
    computer.failing = "worksteal"
    assert computer.do(task) == 1 and computer.commands[-1].endswith(f"-m {marks}")


@pytest.mark.parametrize(("source", "attempts"), [("pip's own", 1), ("index", 2), (None, 2)])
def test_the_cpu_build_is_tried_briefly_and_is_not_needed(computer, capsys, source, attempts):
    computer.cpu_torch = source
    assert computer.do("quickstart") == 0 and len(computer.attempts) == attempts
    assert all({"--retries=0", "--timeout=10", f"{PIN}+cpu"} <= set(each) for each in computer.attempts)
    assert ("https://download.pytorch.org/whl/cpu" in computer.attempts[-1]) == (attempts == 2)
    assert ("several gigabytes" in capsys.readouterr().out) == (source is None)


def test_a_mirror_replaces_pytorchs_index(computer, monkeypatch):
    monkeypatch.setenv("CABRIOLA_TORCH_INDEX", "file:///mirror")
    assert computer.do("test") == 0 and computer.attempts[-1][-1] == "file:///mirror"


@pytest.mark.parametrize(
    "attributes", [{"gpu": True}, {"system": "Windows"}, {"system": "Darwin", "macos": "14.0"}]
)
def test_other_computers_keep_the_pinned_torch_that_pip_gives_them(computer, attributes):
    vars(computer).update(attributes)
    assert computer.do("test") == 0 and not computer.attempts and "--constraint" in computer.commands[1]


def test_the_users_own_build_of_the_pinned_torch_stays(computer):
    packages = computer.venv / "lib" / "python3.11" / "site-packages"
    (packages / f"{PIN.replace('==', '-')}+rocm7.dist-info").mkdir(parents=True)
    (computer.venv / "pyvenv.cfg").touch()
    assert computer.do("test") == 0 and not computer.attempts


def test_macos_13_goes_without_the_pins(computer):
    vars(computer).update(system="Darwin", macos="13.6")
    assert computer.do("quickstart") == 0
    assert "--constraint" not in computer.commands[1] and "--prefer-binary" in computer.commands[1]


@pytest.mark.parametrize("name", ["notes.txt", ".notes"])
def test_a_folder_that_is_no_environment_is_refused_and_kept(computer, name):
    computer.venv.mkdir()
    (computer.venv / name).write_text("mine")
    with pytest.raises(FileExistsError, match="not a virtual environment"):
        computer.do("test")
    assert not computer.commands
    assert {path.name: path.read_text() for path in computer.venv.iterdir()} == {name: "mine"}


@pytest.mark.parametrize(("version", "message"), [((3, 10), "3.11 or newer"), ((3, 11), "not a virtual")])
def test_a_refusal_is_one_message_and_status_2(tmp_path, monkeypatch, capsys, version, message):
    (tmp_path / "notes.txt").touch()
    monkeypatch.setattr(subprocess, "Popen", None)
    monkeypatch.setattr(sys, "argv", ["make.py", "test", "--venv", str(tmp_path)])
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="2"):
        patch.setattr(sys, "version_info", version)
        runpy.run_path(str(ROOT / "make.py"), run_name="__main__")
    assert message in capsys.readouterr().err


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
