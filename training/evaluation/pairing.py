"""A tournament's unit of work: two agents on a block of deals."""

from typing import Any

import numpy as np

from cabriola.agents import Agent
from cabriola.envs import Game
from cabriola.envs.jit import Array
from cabriola.training.evaluation.games import play_games


def lineups(players: int) -> Array:
    """One row for each game of a deal: 0 where the pair's first agent sits, and 1 for the second.

    Each agent plays alone from every seat, against a table of the other. The first agent's games come first.
    """
    alone = np.eye(players, dtype=np.int64)
    return 1 - alone if players == 2 else np.vstack([1 - alone, alone])


def play_block(game: Game, pair: list[Agent], deals: Array, seeds: Array, record: bool) -> dict[str, Any]:
    """JSON lists with one entry a game. They depend on the arguments alone, wherever the job runs."""
    for agent, seed in zip(pair, seeds, strict=True):
        agent.reseed(int(seed))
    seats = lineups(game.num_players())
    finals = play_games(game, pair, np.repeat(deals, len(seats)), np.tile(seats, (len(deals), 1)))
    return {
        "returns": [state.returns() for state in finals],
        "scores": [state.scores() for state in finals],
        "endings": [game.ending(state.record[0]) for state in finals],
        "states": [state.serialize() for state in finals] if record else [],
    }
