"""A tournament's unit of work: two agents on a block of deals."""

from typing import Any

import numpy as np

from cabriola.agents import Agent
from cabriola.envs import Game
from cabriola.envs.jit import Array
from cabriola.training.evaluation.games import Deals, Roster, play_games
from cabriola.training.evaluation.seeding import SeededAgent
from cabriola.training.evaluation.turns import sole_use_of


def lineups(players: int) -> Array:
    """The seatings of one deal for `players` seats, a row a game: 0 for the first agent, 1 for the second.

    Each agent plays alone from every seat, against a table of the other. The first agent's games come first.
    """
    alone = np.eye(players, dtype=np.int64)
    return 1 - alone if players == 2 else np.vstack([1 - alone, alone])


def play_block(
    game: Game, pair: list[Agent], deals: Deals, seeds: Array, recorded_as: Roster | None
) -> dict[str, Any]:
    """Play every lineup of `pair` on each of `deals`, and return JSON lists with one entry a game.

    `seeds` has a seed for each of the two agents, and `recorded_as` adds the final states. The result
    depends on the arguments alone, wherever the job runs.
    """
    lineup = lineups(game.num_players())
    seats = np.tile(lineup, (len(deals.seeds), 1))
    with sole_use_of(pair):
        seeded = [SeededAgent(agent, int(seed)) for agent, seed in zip(pair, seeds, strict=True)]
        finals = play_games(game, seeded, deals, seats, recorded_as)
    return {
        "returns": [state.returns() for state in finals],
        "scores": [state.scores() for state in finals],
        "endings": [game.ending(state.record[0]) for state in finals],
        "replies": [each.reply_counts and vars(each.reply_counts) for each in seeded],
        "states": [state.serialize() for state in finals] if recorded_as else [],
    }
