"""OpenSpiel's Python ISMCTS bot against one of Cabriola's agents.

python examples/openspiel_ismcts.py goat_n_goat greedy
"""

import sys

import numpy as np
import pyspiel
from open_spiel.python.algorithms import evaluate_bots, ismcts, mcts

from cabriola.agents.openspiel import as_bot  # This also registers our games with OpenSpiel.


class Searcher(ismcts.ISMCTSBot):
    def restart_at(self, state: pyspiel.State) -> None:
        """`evaluate_bots` calls this, and OpenSpiel's bot lacks it. It searches afresh at every move."""


def play(name: str, opponent: str, simulations: int = 50, **options) -> pyspiel.State:
    game, rng = pyspiel.load_game(f"cabriola_{name}", options), np.random.RandomState(0)
    searcher = Searcher(game, mcts.RandomRolloutEvaluator(1, rng), 1.0, simulations, random_state=rng)
    others = [as_bot(opponent, game, seed=seat) for seat in range(1, game.num_players())]
    state = game.new_initial_state()
    evaluate_bots.evaluate_bots(state, [searcher, *others], rng)
    return state


if __name__ == "__main__":
    print("Scores, the bot's first:", play(sys.argv[1], sys.argv[2]).game_state.scores())
