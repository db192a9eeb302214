"""A user's function as an agent."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cabriola.agents.base import Agent
from cabriola.envs import BatchEnv, Game, State
from cabriola.envs.checks import brief, whole_number
from cabriola.envs.jit import Array


class FunctionAgent(Agent):
    """Plays a function's choice. The function gets the mover's view alone, so it is fair.

    Args:
        choose: Takes an observation and an action mask, and returns a legal action.
        game: The `Game` that the agent is for, or `None` for any.
    """

    def __init__(self, choose: Callable[[Array, Array], Any], game: Game | None = None) -> None:
        if not callable(choose):
            raise ValueError(
                f"FunctionAgent takes a function of an observation and a mask, not {brief(choose)}"
            )
        super().__init__(game)
        self.choose = choose
        self.name = getattr(choose, "__name__", type(choose).__name__)

    def act(self, state: State) -> int:
        """The function's action for the mover in `state`."""
        self.check_state(state)
        action = self._ask(state.observation_tensor(), state.legal_actions_mask())
        if action not in state.legal_actions():
            raise ValueError(f"the agent {self.name} chose an {state.refusal(action)}")
        return action

    def act_batch(self, batch: BatchEnv, games: Array | None = None) -> Array:
        """The function's action in each game of `batch`, or in those that `games` lists."""
        self.check_game(batch.game)
        games, step = batch.check_games(games), batch.current
        return np.array(list(map(self._ask, step.observation[games], step.action_mask[games])), np.int64)

    def _ask(self, observation: Array, mask: Array) -> int:
        action = self.choose(observation, mask)
        return whole_number(f"the action of the agent {self.name}", action, 0, len(mask) - 1)
