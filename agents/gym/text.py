"""One learner's games under `encoding="text"`."""

from typing import Any

import numpy as np

from cabriola.agents.gym.learner import LearnerBatch
from cabriola.envs import Game
from cabriola.envs.checks import brief
from cabriola.envs.jit import Array
from cabriola.envs.text import ReplyError, prompt, read_move


class TextBatch(LearnerBatch):
    """An observation is a prompt, and an action is a reply. One that cannot be read is an illegal move."""

    encoding = "text"

    def __init__(self, game: Game, *arguments: Any) -> None:
        super().__init__(game, *arguments)
        self._reasons = np.full(self.num_envs, "", object)

    def step(self, actions: Any, where: Array | None = None) -> tuple[Array, Array, Array]:
        active = self._in_progress(where)
        if not isinstance(actions, list | tuple | np.ndarray) or len(actions) != self.num_envs:
            raise ValueError(f"actions must be {self.num_envs} replies, one a game, not {brief(actions)}")
        moves, legal = np.zeros(self.num_envs, np.int64), active.copy()
        for row in np.flatnonzero(active).tolist():
            try:
                moves[row] = read_move(self.state(row), actions[row])
            except ReplyError as refusal:
                legal[row], self._reasons[row] = False, str(refusal)
        self._forfeit(np.flatnonzero(active & ~legal), moves)
        return self._move(moves, active, legal)

    def step_one(self, action: Any) -> tuple[Array, Array, Array]:
        return self.step([action])

    def observations(self) -> Any:
        return tuple(prompt(self.state(row), seat) for row, seat in enumerate(self.seats.tolist()))

    def info(self) -> dict[str, Array]:
        info = super().info()
        return info | {"reason": np.where(info["forfeit"], self._reasons, "")}

    def infos(self, rows: Array | slice = slice(None)) -> list[dict[str, Any]]:
        reasons = self.info()["reason"][rows]
        return [info | {"reason": reason} for info, reason in zip(super().infos(rows), reasons, strict=True)]

    def _refusal(self, row: int, action: int) -> ValueError:
        return ReplyError(self._reasons[row])
