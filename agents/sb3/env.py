"""One learner against fixed opponents, as an SB3 `VecEnv` on one `BatchEnv`."""

from typing import Any

import numpy as np

from cabriola.agents.gym.learner import LearnerBatch, Opponents
from cabriola.agents.sb3.base import BatchVecEnv
from cabriola.envs import Game
from cabriola.envs.jit import Array
from cabriola.envs.registry import as_game


class LearnerVecEnv(BatchVecEnv):
    """It takes the arguments of the Gymnasium environment, and does not render."""

    def __init__(
        self,
        game: Game | str,
        num_envs: int,
        *,
        opponent: Opponents = "random",
        seat: int | None = None,
        reward: str = "outcome",
        illegal: str = "forfeit",
        threads: int = 1,
        **options: Any,
    ) -> None:
        self._games = LearnerBatch(
            as_game(game, **options), num_envs, opponent, seat, reward, illegal, threads
        )
        super().__init__(self._games.game, self._games.num_envs)

    def action_masks(self) -> Array:
        return self._games.action_masks()

    def reset(self) -> Array:
        self._games.reset(self._seeds[0])
        self._reset_seeds()
        return self._games.observations()

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        games = self._games
        rewards, ended = games.step(self._actions)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if ended.any():
            last_seen, outcomes = games.observations(), games.outcomes().tolist()
            for row in np.flatnonzero(ended):
                infos[row] = {
                    "terminal_observation": last_seen[row].copy(),
                    "TimeLimit.truncated": False,
                    "seat": int(games.seats[row]),
                    "outcome": outcomes[row],
                    "is_success": outcomes[row] > 0,  # SB3 logs its mean as the success rate.
                }
            games.reset(where=ended)
        return games.observations(), rewards, ended, infos
