"""A user's function as an agent."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cabriola.agents.base import Agent
from cabriola.envs import BatchEnv, Game, State
from cabriola.envs.checks import brief, one_of, whole_number
from cabriola.envs.choices import ChoiceEncoding, dead_slot
from cabriola.envs.jit import Array
from cabriola.envs.spaces import ENCODINGS


class FunctionAgent(Agent):
    """Plays a function's choice. The function gets the mover's view alone, so it is fair.

    Args:
        choose: Takes an observation and an action mask, and returns a legal action.
        game: The `Game` that the agent is for, or `None` for any.
        encoding: That of the function's observations and actions. With `"choices"`, it is asked again
            whenever it turns the page.
    """

    encoding = "actions"

    def __init__(
        self, choose: Callable[[Array, Array], Any], game: Game | None = None, *, encoding: str = "actions"
    ) -> None:
        if not callable(choose):
            raise ValueError(
                f"FunctionAgent takes a function of an observation and a mask, not {brief(choose)}"
            )
        super().__init__(game)
        self.choose, self.encoding = choose, one_of("encoding", encoding, ENCODINGS)
        self.name = getattr(choose, "__name__", type(choose).__name__)

    def act(self, state: State) -> int:
        """The function's action for the mover in `state`."""
        self.check_state(state)
        seen = state.observation_tensor()[None], state.legal_actions_mask()[None]
        action = int(self._moves(state.game, *seen)[0])
        if action not in state.legal_actions():
            raise ValueError(f"the agent {self.name} chose an {state.refusal(action)}")
        return action

    def act_batch(self, batch: BatchEnv, games: Array | None = None) -> Array:
        """The function's action in each game of `batch`, or in those that `games` lists."""
        self.check_game(batch.game)
        games, step = batch.check_games(games), batch.current
        return self._moves(batch.game, step.observation[games], step.action_mask[games])

    def _moves(self, game: Game, observations: Array, masks: Array) -> Array:
        if self.encoding == "choices":
            return ChoiceEncoding(game).policy(observations, masks, self._mark_choices).argmax(axis=1)
        return np.array(list(map(self._ask, observations, masks)), np.int64)

    def _mark_choices(self, observations: Array, masks: Array) -> Array:
        """A 1 for the function's action on each page."""
        marks = np.zeros(masks.shape)
        for row, (observation, mask) in enumerate(zip(observations, masks, strict=True)):
            if not mask[action := self._ask(observation, mask.copy())]:
                raise ValueError(f"the agent {self.name} chose an {dead_slot(action, mask)}")
            marks[row, action] = 1
        return marks

    def _ask(self, observation: Array, mask: Array) -> int:
        action = self.choose(observation, mask)
        return whole_number(f"the action of the agent {self.name}", action, 0, len(mask) - 1)
