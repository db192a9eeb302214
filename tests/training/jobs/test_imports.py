"""`--import`, and a user's code in other processes."""

import functools
import json
import os
import pickle
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from unittest import mock

import cloudpickle
import pytest
import typer

from cabriola.agents import load_agent, register_agent
from cabriola.agents.networks.registry import USER_NETWORKS
from cabriola.agents.registry import USER_AGENTS
from cabriola.envs import registry
from cabriola.scripts.main import app
from cabriola.training import tournament
from cabriola.training.config.learners import USER_LEARNERS, user_learner
from cabriola.training.jobs import imports
from cabriola.training.jobs.own_code import pack_own_code
from cabriola.training.jobs.runner import job_runner

pytestmark = pytest.mark.usefixtures("in_empty_folder")

ROOT = Path(__file__).parents[3]
AGENT = """\
from cabriola.agents import Agent, register_agent
print("running")

class Picker(Agent):
    def act(self, state):
        return state.legal_actions()[{place}]

register_agent({name!r}, Picker)
"""


@pytest.fixture(autouse=True)
def _forget_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(imports, "_IMPORTED", {})
    monkeypatch.setattr(imports, "_FOLDERS", [])
    monkeypatch.setattr(registry, "_LISTENERS", [])  # Other libraries' registries cannot be put back.
    with mock.patch.dict(USER_AGENTS), mock.patch.dict(USER_NETWORKS), mock.patch.dict(registry._GAMES):
        yield
    for name in imports.current_imports().sources:
        del sys.modules[name]


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name


def flags(*targets):
    return [f"--import={target}" for target in targets]


def test_every_command_has_the_option():
    commands = typer.main.get_command(app).commands.values()
    assert len(commands) >= 8
    assert all(any("--import" in option.opts for option in command.params) for command in commands)


def test_a_file_runs_once_however_it_is_named(cabriola):
    write("lab/__init__.py", "")
    write("lab/picker.py", AGENT.format(name="picker", place=0))
    write("lab/all.py", "from . import picker")
    targets = flags("lab/picker.py", "lab.picker", "./lab/../lab/picker.py", "lab/all.py", "lab/__init__.py")
    status, output, error = cabriola(
        "evaluate", "goat_n_goat", "picker", "random", "--games=2", "--json", *targets
    )
    assert (status, error.count("running")) == (0, 1)
    assert json.loads(output)["agents"][0]["name"] == "picker"


def test_files_may_share_a_name_with_each_other_or_with_a_library():
    files = ["a/picker.py", "b/picker.py", "random.py", "my picker.v2.py"]
    for number, file in enumerate(files):
        imports.import_code(write(file, AGENT.format(name=f"picker{number}", place=0)))
    classes = dict(USER_AGENTS)
    for file in files:
        imports.import_code(file)
    assert classes == USER_AGENTS
    assert all(pickle.loads(pickle.dumps(classes[f"picker{n}"])) is classes[f"picker{n}"] for n in range(4))
    assert hasattr(sys.modules["random"], "shuffle")


@pytest.mark.parametrize(
    ("target", "text", "cause"),
    [
        ("mine.py", "\nnonsense", "mine.py, line 2: NameError: name 'nonsense' is not defined"),
        ("json.py", "\n\n1 / 0", "json.py, line 3: ZeroDivisionError"),
        ("mine.py", "\ndef (", "mine.py, line 2: SyntaxError"),
        ("mine.py", "import json\njson.loads('')", "mine.py, line 2: json.decoder.JSONDecodeError"),
        ("mine.py", "raise SystemExit(0)", "mine.py, line 1: SystemExit"),
        ("mine.py", None, "there is none at mine.py"),
        ("my-notes.txt", "", "takes a .py file"),
        ("absent.module", None, "No module named 'absent'"),
        ("", None, "a path is needed"),
    ],
)
def test_a_failed_import_gives_one_line(cabriola, target, text, cause):
    if text is not None:
        write(target, text)
    status, output, error = cabriola("evaluate", "goat_n_goat", "random", "random", *flags(target))
    assert (status, output, error.count("\n")) == (2, "", 1)
    assert cause in error


def test_a_later_error_names_its_line_in_the_users_file(cabriola):
    write("mine.py", AGENT.format(name="picker", place="int('x')"))
    status, _, error = cabriola("evaluate", "goat_n_goat", "picker", "random", "--games=2", *flags("mine"))
    assert status == 2 and "mine.py, line 6" in error


@pytest.mark.parametrize(
    "arguments",
    [
        ["train", "game.yaml"],
        ["train", "agent.yaml"],
        ["evaluate", "goat_n_goat", "mine", "random"],
        ["replay", "game.jsonl"],
    ],
)
def test_a_file_that_names_unregistered_code_imports_nothing_and_says_how(cabriola, arguments):
    write("mine.py", "open('ran', 'w')")
    write("game.yaml", "game: mine")
    write("agent.yaml", "game: goat_n_goat\nopponents: mine")
    cabriola("evaluate", "goat_n_goat", "random", "random", "--games=2", "--record=game.jsonl")
    write("game.jsonl", Path("game.jsonl").read_text().replace("goat_n_goat", "mine"))
    status, _, error = cabriola(*arguments)
    assert status == 2 and "--import" in error
    assert not Path("ran").exists()


def test_the_example_agent_beats_random(cabriola):
    own = flags(ROOT / "examples/own_agent.py")
    result = json.loads(
        cabriola("evaluate", "animouv", "lookahead", "random", "--games=20", "--json", *own)[1]
    )
    assert result["agents"][0]["ci95"][0] > 0.5


@pytest.mark.slow
def test_imported_code_reaches_a_machine_that_has_none_of_its_files():
    write("lab/rules/__init__.py", "")
    rules = (ROOT / "tests/own_games/tricks.py").read_text()
    write("lab/rules/tricks.py", rules.replace('name = "tricks"', 'name = "sent"'))
    imports.import_code(write("lab/main.py", "import rules.tricks\n" + AGENT.format(name="first", place=0)))
    imports.import_code(write("other/main.py", AGENT.format(name="last", place=-1)))
    job = functools.partial(tournament, "sent", [load_agent("first", "sent"), "last"], 20, workers=1)
    sent, expected = pickle.dumps((pack_own_code(), cloudpickle.dumps(job))), job()
    shutil.rmtree("lab")
    shutil.rmtree("other")
    node = (
        "import pickle, sys; from cabriola.training.jobs.own_code import run_with_own_code as run;"
        "sys.stdout.buffer.write(pickle.dumps(run(*pickle.load(sys.stdin.buffer))))"
    )
    answer = subprocess.run([sys.executable, "-c", node], input=sent, stdout=subprocess.PIPE, check=True)
    assert pickle.loads(answer.stdout) == expected


@pytest.mark.slow
def test_workers_get_imported_code_for_a_tournament_and_a_sweep(cabriola, tiny):
    own = flags(ROOT / "examples/own_agent.py", ROOT / "examples/own_network.py")
    match = ["tournament", "goat_n_goat", "lookahead", "random", "--games=70", "--json", *own]  # Two jobs.
    result = json.loads(cabriola(*match, "--workers=2")[1])
    assert result == json.loads(cabriola(*match, "--workers=1")[1])
    assert {agent["name"] for agent in result["agents"]} == {"lookahead", "random"}

    config = tiny | {"total_steps": 256, "network": "residual", "opponents": "lookahead"}
    status, output, _ = cabriola(
        "sweep", write("c.json", json.dumps(config)), "--seeds=2", "--workers=2", "--json", *own
    )
    assert status == 0
    folders = [run["folder"] for run in json.loads(output)["variants"][0]["runs"]]
    modules = [load_agent(folder, "goat_n_goat").network.module for folder in folders]
    assert [type(module).__name__ for module in modules] == ["Residual", "Residual"]


@pytest.mark.slow
def test_workers_get_a_scripts_registrations_and_name_one_that_cannot_travel(monkeypatch):
    lock = threading.Lock()
    register_agent("portable", lambda game, seed: load_agent("greedy", game, seed))
    register_agent("locked", lambda game, seed: lock and load_agent("greedy", game, seed))

    def jobs(name):
        return dict.fromkeys("ab", lambda: (os.getpid(), load_agent(name, "goat_n_goat").name))

    with job_runner(2, None) as run:
        processes, names = zip(*dict(run(jobs("portable"))).values(), strict=True)
        assert names == ("portable", "portable") and os.getpid() not in processes
        monkeypatch.setitem(USER_LEARNERS, "mine", type("Mine", (), {}))
        assert dict(run(dict.fromkeys("ab", lambda: user_learner("mine").__name__)))["a"] == "Mine"
        with pytest.raises(ValueError, match=r"the agent 'locked' cannot be sent.*cannot pickle"):
            dict(run(jobs("locked")))
