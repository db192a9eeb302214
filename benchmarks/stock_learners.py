"""What other libraries' learners reach under each encoding. docs/results.md gives the method.

python benchmarks/stock_learners.py ppo      20 minutes, on two cores
python benchmarks/stock_learners.py speed
.venv-integrations/tianshou/bin/python benchmarks/stock_learners.py dqn      after make test-integrations
"""

import argparse
import multiprocessing
import runpy
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import tables
import torch
from tables import Row, percent
from timing import TITLES, Work, on_cores, race

from cabriola.agents import Agent, FunctionAgent
from cabriola.envs.spaces import ENCODINGS
from cabriola.training import evaluate

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
MINUTES, SEED, MATCH_SEED, GAMES, NUM_ENVS = 10, 11, 20_272, 1000, 64
"""The choices were designed on other seeds."""


def row(name: str, player: str, steps: int | None, agent: Agent, opponents: tuple[str, ...]) -> Row:
    results = {each: evaluate(name, [agent, each], GAMES, MATCH_SEED).agents[0] for each in opponents}
    shares = {f"Against `{each}`, %": percent(own.win_share, own.ci95) for each, own in results.items()}
    return {"Game": TITLES[name], "Player": player, "Steps": steps} | shares


def untrained(name: str, opponents: tuple[str, ...]) -> list[Row]:
    """What the order of the slots is worth by itself."""
    rng = np.random.default_rng(SEED)
    players = {
        "any live choice, at random": lambda _, mask: rng.choice(np.flatnonzero(mask)),
        "always the first slot": lambda _, mask: 0,
    }
    return [
        row(name, title, None, FunctionAgent(choose, encoding="choices"), opponents)
        for title, choose in players.items()
    ]


def ppo(name: str, encoding: str, minutes: float = MINUTES) -> Row:
    from sb3_contrib import MaskablePPO

    from cabriola.agents.sb3 import LearnerVecEnv, SB3Agent

    torch.set_num_threads(1)
    env = LearnerVecEnv(name, NUM_ENVS, encoding=encoding, opponent="greedy", reward="score")
    model = MaskablePPO("MlpPolicy", env, n_steps=64, batch_size=512, n_epochs=4, seed=SEED)
    deadline = time.perf_counter() + 60 * minutes
    model.learn(10**12, callback=lambda *_: time.perf_counter() < deadline)
    return row(name, f'`"{encoding}"`', model.num_timesteps, SB3Agent(model, name), ("greedy", "expert"))


def dqn(name: str, encoding: str, steps: int = 60_000) -> Row:
    torch.set_num_threads(1)
    agent = runpy.run_path(str(EXAMPLES / "tianshou_dqn.py"))["train"](name, steps, encoding, SEED)
    return row(name, f'`"{encoding}"`', steps, agent, ("random", "greedy"))


def learned(learner: Callable[[str, str], Row], names: list[str], opponents: tuple[str, ...]) -> list[Row]:
    """Two runs at a time, each with a core of its own."""
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        runs = {(name, each): pool.submit(learner, name, each) for each in ENCODINGS for name in names}
    return [
        each
        for name in names
        for each in [*(runs[name, encoding].result() for encoding in ENCODINGS), *untrained(name, opponents)]
    ]


def random_play(name: str, encoding: str) -> Work:
    """A step of random actions, which counts the whole moves among them."""
    from cabriola.agents.sb3 import LearnerVecEnv

    env, rng = LearnerVecEnv(name, NUM_ENVS, encoding=encoding, opponent="greedy"), np.random.default_rng(0)
    next_page = env.game.choices.slots if encoding == "choices" else -1
    env.seed(0)
    env.reset()

    def step() -> int:
        rows, allowed = np.divmod(np.flatnonzero(masks := env.action_masks().view(np.bool_)), masks.shape[1])
        counts = np.bincount(rows)
        actions = allowed[counts.cumsum() - 1 - rng.integers(counts)]
        env.step(actions)
        return int((actions != next_page).sum())

    return step


def speed(name: str, effort: float = 1) -> Row:
    with on_cores(1):
        rates = race({encoding: random_play(name, encoding) for encoding in ENCODINGS}, effort)
    columns = {f'`"{encoding}"`, moves a second': rate for encoding, rate in rates.items()}
    return {"Game": TITLES[name], **columns, "Ratio": rates["choices"] / rates["actions"]}


def main() -> None:
    measures = {
        "ppo": lambda: learned(ppo, list(TITLES), ("greedy", "expert")),
        "dqn": lambda: learned(dqn, ["animouv"], ("random", "greedy")),
        "speed": lambda: [speed(name) for name in TITLES],
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", choices=measures)
    table = parser.parse_args().table
    tables.write(f"encodings_{table}", measures[table]())


if __name__ == "__main__":
    main()
