"""An agent of your own, under a name that every command and config takes.

cabriola tournament animouv lookahead greedy random --import examples/own_agent.py
"""

import numpy as np

from cabriola.agents import Agent, register_agent
from cabriola.envs import State


class Lookahead(Agent):
    """Plays the move that scores most at once. The hidden cards in `state` are only a guess."""

    def act(self, state: State) -> int:
        seat, actions = state.current_player(), state.legal_actions()
        scores = np.array([state.child(action).scores()[seat] for action in actions])
        return actions[self.rng.choice(np.flatnonzero(scores == scores.max()))]


register_agent("lookahead", Lookahead)
