"""A tournament's unit of work: two agents on a block of deals."""

from typing import Any

import numpy as np

from cabriola.agents import Agent
from cabriola.envs import Game
from cabriola.envs.jit import Array
from cabriola.training.evaluation.games import play_games
from cabriola.training.evaluation.seeding import SeededAgent


def lineups(players: int) -> Array:
    """The seatings of one deal for `players` seats, a row a game: 0 for the first agent, 1 for the second.

    Each agent plays alone from every seat, against a table of the other. The first agent's games come first.
    """
    alone = np.eye(players, dtype=np.int64)
    return 1 - alone if players == 2 else np.vstack([1 - alone, alone])


def play_block(game: Game, pair: list[Agent], deals: Array, seeds: Array, record: bool) -> dict[str, Any]:
    """Play every lineup of `pair` on each of `deals`, and return JSON lists with one entry a game.

    `seeds` has a seed for each of the two agents, and `record` adds the final states. The result depends on
    the arguments alone, wherever the job runs.
    """
    seeded = [SeededAgent(agent, int(seed)) for agent, seed in zip(pair, seeds, strict=True)]
    seats = lineups(game.num_players())
    finals = play_games(game, seeded, np.repeat(deals, len(seats)), np.tile(seats, (len(deals), 1)))
    return {
        "returns": [state.returns() for state in finals],
        "scores": [state.scores() for state in finals],
        "endings": [game.ending(state.record[0]) for state in finals],
        "states": [state.serialize() for state in finals] if record else [],
    }
