"""OpenSpiel's Python ISMCTS bot against one of Cabriola's agents.

python examples/openspiel_ismcts.py goat_n_goat greedy
"""

import sys

import numpy as np
import pyspiel
from open_spiel.python.algorithms import ismcts, mcts

import cabriola.envs.openspiel  # noqa: F401 - registers the games
from cabriola.agents import load_agent


def play(name: str, opponent: str, simulations: int = 50, **options) -> pyspiel.State:
    game, rng = pyspiel.load_game(f"cabriola_{name}", options), np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), 1.0, simulations, random_state=rng)
    agent = load_agent(opponent, game.game)
    state = game.new_initial_state()
    while not state.is_terminal():
        if state.is_chance_node():
            outcomes, probabilities = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(rng.choice(outcomes, p=probabilities))
        elif state.current_player() == 0:
            state.apply_action(bot.step(state))
        else:
            state.apply_action(agent.act(state.game_state))
    return state


if __name__ == "__main__":
    print("Scores, the bot's first:", play(sys.argv[1], sys.argv[2]).game_state.scores())
