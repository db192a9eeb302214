"""Every command and flag of the first release. `play --web` is tested beside `serve`."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image

from cabriola.training.records import read_record, read_records
from release.probes import FIXTURES


@pytest.fixture
def run(cabriola, config):
    """Runs a command line that must succeed, beside tiny.json and small.safetensors, and gives its output."""
    shutil.copy(FIXTURES / "goat_n_goat.safetensors", "small.safetensors")

    def run(line, typed=()):
        status, out, err = cabriola(*shlex.split(line), typed=typed)
        assert status == 0, err
        return json.loads(out) if "--json" in line else out

    return run


def test_train(run):
    assert run("train tiny.json").strip() == str(Path("runs/tiny/final.safetensors"))
    run("train tiny.json --out mine --set players=3 --set 'network.hidden=[2, 2]' --set opponents.greedy=0.5")
    run("train mine/config.yaml --resume --set total_steps=2e2")
    config = json.loads(Path("mine/run.json").read_text())["config"]
    assert (config["players"], config["network"]["hidden"], config["total_steps"]) == (3, [2, 2], 200)
    assert config["opponents"] == {"self": 1, "greedy": 0.5}


def test_evaluate(run):
    line = "evaluate goat_n_goat small.safetensors greedy --games 4 --seed 2"
    line += " --option claim_margin=0 --record g.jsonl"
    assert "greedy" in run(line)
    result = run(f"{line} --json")  # It replaces its own earlier records.
    assert (result["games"], result["seed"], result["options"]["claim_margin"]) == (4, 2, 0)
    assert len(list(read_records("g.jsonl"))) == 4


@pytest.mark.slow
def test_tournament(run):
    run("train tiny.json --out run --set players=3 --set checkpoint_every=1")
    line = "tournament goat_n_goat random run --players 3 --seed 2 --option claim_margin=0 --anchor random"
    line += " --checkpoints 1 --out out --record g.jsonl --workers 1"
    assert "random" in run(f"{line} --games 6")
    result = run(f"{line} --games 12 --resume --json")
    assert (result["games"], result["seed"], result["anchor"], len(result["agents"])) == (12, 2, "random", 2)
    assert (result["options"]["players"], result["options"]["claim_margin"]) == (3, 0)
    assert len(list(read_records("g.jsonl"))) == 12


def test_exploit(run):
    line = "exploit greedy --game goat_n_goat --players 2 --option claim_margin=0 --config tiny.json"
    line += " --set ppo.gamma=0.9 --start small.safetensors --steps 20 --games 2 --seed 2 --out out"
    assert "greedy" in run(line)
    result = run(f"{line} --resume --json")
    assert (result["games"], result["seed"], result["options"]["claim_margin"]) == (2, 2, 0)
    assert [response["start"] for response in result["responses"]] == [None, "small.safetensors"]
    run("exploit random --config tiny.json --minutes 0.0001 --games 2")
    assert Path("runs/exploit-random/results.json").exists()


@pytest.mark.slow
def test_sweep(run):
    line = "sweep tiny.json --grid 'network.hidden=[1],[2,2]' --grid reward=outcome --set total_steps=20"
    line += " --out out --workers 1"
    assert "outcome" in run(f"{line} --seeds 1")
    variants = run(f"{line} --seeds 2 --resume --json")["variants"]
    assert [(v["settings"]["network.hidden"], len(v["runs"])) for v in variants] == [([1], 2), ([2, 2], 2)]


@pytest.mark.parametrize("command", ["tournament goat_n_goat random greedy", "sweep tiny.json"])
def test_ray(command, cabriola, config, monkeypatch):
    """tests/own_venvs has a cluster. Here the flag gets as far as asking for Ray."""
    monkeypatch.setitem(sys.modules, "ray", None)
    status, _, err = cabriola(*command.split(), "--ray", "auto")
    assert status == 2 and "[ray]" in err


@pytest.mark.parametrize("flag", ["--save", "--record"])
def test_play(flag, run):
    typed = ["moves", "moves b2", "hint", "b2-b1", "table", "log", "undo", "save", "save copy.jsonl", "quit"]
    line = f"play animouv --players 3 --option stall_limit=9 {flag} game.jsonl --hint greedy --seed 2"
    assert "b2-b1" in run(line, typed)
    record = read_record("copy.jsonl")
    assert (list(record.agents), record.moves) == (["human", "expert", "expert"], 0)
    assert record.state.game.get_parameters()["stall_limit"] == 9
    run("play --resume copy.jsonl", ["b2-b1"])
    assert read_record("copy.jsonl").moves == 3
    run("play animouv human greedy random --resume copy.jsonl", ["resign"])
    assert read_record("copy.jsonl").resigned == 0


def test_replay_and_analyse(run):
    run("evaluate goat_n_goat greedy random --games 2 --record g.jsonl")
    states, actions = zip(*read_record("g.jsonl", 2).decisions(), strict=True)
    shown = run("replay g.jsonl --number 2 --seat 1 --first 2 --last 3")
    assert [states[move].observation_string(1) in shown for move in range(1, 5)] == [False, True, True, False]
    for milliseconds in (300, 500):  # It replaces its own earlier picture.
        run(f"replay g.jsonl --gif game.gif --last 1 --milliseconds {milliseconds}")
        with Image.open("game.gif") as gif:
            assert (gif.n_frames, gif.info["duration"]) == (2, milliseconds)

    (opinion,) = run("analyse g.jsonl small.safetensors --number 2 --move 3 --seed 1 --json")["opinions"]
    assert (opinion["move"], opinion["played"]) == (3, states[2].action_to_string(actions[2]))
    assert [o["seat"] for o in run("analyse g.jsonl expert --seat 1 --top 2 --json")["opinions"]] == [1, 1]
    assert "ppo" in run("analyse g.jsonl")
