"""What the scripts that make each release's fixtures share. It must run under every one of those releases."""

import base64
import contextlib
import gzip
import itertools
import json
import os
import pickle
import random
import signal
import sys
import tempfile
import zipfile
from pathlib import Path
from unittest import mock

from cabriola.agents import load_agent
from cabriola.agents.sb3 import LearnerVecEnv
from cabriola.envs import load_game
from release import probes

WIDE_BOARD = ["#.#.#.#", ".#...#.", "...#...", ".#.#.#.", "#.....#"]
HOUSE_RULES = {"claim_margin": 0, "final_round": True, "mountains": [3, 3, 5]}


def store(name, content):
    lines = (
        f"{json.dumps(key)}:{json.dumps(value, separators=(',', ':'))}" for key, value in content.items()
    )
    Path(f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def store_pickle(name, content):
    Path("pickles", f"{name}.pickle.gz").write_bytes(gzip.compress(pickle.dumps(content), mtime=0))


@contextlib.contextmanager
def stopped_in_update(trainer, number):
    """Send SIGTERM in that call of the class's `iterate`, counted from 1 over all the runs in the block."""
    iterate, count = trainer.iterate, itertools.count(1)

    def iterate_and_stop(*arguments):
        if next(count) == number:
            signal.raise_signal(signal.SIGTERM)
        return iterate(*arguments)

    with mock.patch.object(trainer, "iterate", iterate_and_stop), contextlib.suppress(KeyboardInterrupt):
        yield
        raise AssertionError("the work finished before it could be stopped")


@contextlib.contextmanager
def stopped_at_last_entrant():
    with mock.patch.object(probes.LastMove, "act", side_effect=KeyboardInterrupt):  # noqa: SIM117
        with contextlib.suppress(KeyboardInterrupt):
            yield


def pickle_in_mid_game(envs):
    Path("pickles").mkdir()
    for name, env in envs.items():
        if isinstance(env, LearnerVecEnv):
            env.seed(5)
            env.reset()
        else:
            env.reset(seed=5)
        probes.play_on(name, env, steps=7)
        store_pickle(name, env)


def play_game(name, options, seed):
    """Mostly good moves, so that cards are won and mountains claimed."""
    game, rng = load_game(name, **options), random.Random(seed)
    state, agents = game.new_initial_state(), [load_agent(a, game, seed) for a in ("greedy", "random")]
    while not state.is_terminal():
        if state.is_chance_node():
            state.apply_action(rng.choices(*zip(*state.chance_outcomes(), strict=True))[0])
        else:
            state.apply_action(rng.choices(agents, [4, 1])[0].act(state))
    return {"game": name, "options": options, "history": state.history()}


def contents(path):
    """A file's bytes, and those of the pickles inside an SB3 zip."""
    yield gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    if path.suffix == ".zip":
        for value in json.loads(zipfile.ZipFile(path).read("data")).values():
            if isinstance(value, dict) and ":serialized:" in value:
                yield base64.b64decode(value[":serialized:"])


def check_for_paths(fixtures, *folders):
    for path in filter(Path.is_file, fixtures.rglob("*")):
        for content, folder in itertools.product(contents(path), folders):
            assert os.fsencode(folder) not in content, f"{path} names {folder}"


@contextlib.contextmanager
def writing(fixtures, release):
    """Work in the new folder `fixtures`, with a scratch folder. At the end it may name no machine's path."""
    fixtures.mkdir()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(fixtures):
        yield Path(scratch)
    for lock in fixtures.rglob(".lock"):
        lock.unlink()
    check_for_paths(fixtures, tempfile.gettempdir() + os.sep, sys.prefix, release, fixtures)
