"""An agent of your own, under a name that every command and config takes.

cabriola tournament animouv lookahead greedy random --import examples/own_agent.py
"""

import numpy as np

from cabriola.agents import Agent, register_agent
from cabriola.envs import State


class Lookahead(Agent):
    """Plays the move that scores most at once, in one guess at the hidden cards."""

    def act(self, state: State) -> int:
        seat, actions = state.current_player(), state.legal_actions()
        guess = state.resample_from_infostate(seat, self.rng.random)  # `state` knows every card.
        scores = np.array([score_after(guess, action, seat) for action in actions])
        return actions[self.rng.choice(np.flatnonzero(scores == scores.max()))]


def score_after(state: State, action: int, seat: int) -> float:
    after = state.clone()
    after.apply_action(action)
    return after.scores()[seat]


register_agent("lookahead", Lookahead)
