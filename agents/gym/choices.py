"""One learner's games under `encoding="choices"`."""

from typing import Any

import numpy as np

from cabriola.agents.gym.learner import LearnerBatch
from cabriola.envs import Game
from cabriola.envs.checks import numbers_in_range
from cabriola.envs.choices import ChoiceEncoding, Pages, dead_slot
from cabriola.envs.jit import Array


class ChoicesBatch(LearnerBatch):
    """An action is a slot on the learner's page. Turning the page pays nothing, and counts as no decision."""

    encoding = "choices"

    def __init__(self, game: Game, *arguments: Any) -> None:
        super().__init__(game, *arguments)
        self._choices, self._page = ChoiceEncoding(game), np.zeros(self.num_envs, np.int64)
        self._pages = Pages(
            np.zeros((self.num_envs, self._choices.layout.size), np.float32),
            np.zeros((self.num_envs, self._choices.next_page + 1), np.int8),
            np.zeros((self.num_envs, self._choices.next_page), np.int64),
        )

    def reset(self, seed: Any = None, where: Array | None = None, states: Any = None) -> None:
        super().reset(seed, where, states)
        rows = self._rows if where is None else np.flatnonzero(where)
        self._page[rows] = 0
        self._show(rows)

    def step(self, actions: Any, where: Array | None = None) -> tuple[Array, Array, Array]:
        active, next_page = self._in_progress(where), self._choices.next_page
        actions = numbers_in_range("actions", actions, self.num_envs, 0, next_page)
        live = self._pages.action_mask[self._rows, actions] != 0
        turning = active & live & (actions == next_page)
        moves = self._pages.move[self._rows, actions % next_page]
        self._forfeit(np.flatnonzero(active & ~live), actions)
        results = self._move(moves, active & ~turning, live)
        self._page[active & ~turning] = 0
        self._page += turning
        self._show(np.flatnonzero(active))
        return results

    def observations(self) -> Array:
        return self._pages.observation.copy()

    def action_masks(self) -> Array:
        return self._pages.action_mask.copy()

    def _refusal(self, row: int, action: int) -> ValueError:
        return dead_slot(action, self._pages.action_mask[row])

    def _show(self, rows: Array) -> None:
        seen = self._observations_in(rows), self._masks_in(rows)
        for kept, new in zip(self._pages, self._choices.show(*seen, self._page[rows]), strict=True):
            kept[rows] = new
