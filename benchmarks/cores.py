"""What a second thread gives a two-line config, for docs/results.md.

python benchmarks/cores.py
"""

import argparse

import tables
from tables import Row
from timing import CASES, Work, case, race

from cabriola.agents.networks.torch_threads import torch_threads
from cabriola.training.config.loading import load_config
from cabriola.training.selfplay.trainer import Trainer

TURNS = 9


def iteration(name: str, players: int, threads: int) -> Work:
    trainer = Trainer(load_config({"game": name, "players": players, "threads": threads})[0])
    callback = trainer.learner.attach(None)

    def work() -> int:
        before = trainer.learner.num_timesteps
        with torch_threads(threads):
            trainer.iterate(callback)
        return trainer.learner.num_timesteps - before

    return work


def row(name: str, players: int) -> Row:
    """The threads do not change the weights, so both do the very same work."""
    one, two = race({threads: iteration(name, players, threads) for threads in (1, 2)}, 1, TURNS).values()
    return case(name, players) | {"One thread, steps a second": one, "Two threads": two, "Ratio": two / one}


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_args()
    tables.write("cores", [row(*each) for each in CASES])
