"""Many copies of the Gymnasium environment on one `BatchEnv`, for `gymnasium.make_vec`."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from cabriola.agents.gym.env import installed_render_modes, learner_spaces
from cabriola.agents.gym.learner import LearnerBatch, Opponents
from cabriola.envs import Game
from cabriola.envs.checks import one_of
from cabriola.envs.drawing.renderer import RENDER_FPS, Renderer
from cabriola.envs.jit import Array
from cabriola.envs.registry import as_game


class LearnerVectorEnv(VectorEnv):
    """It takes the arguments of `LearnerEnv`, but opens no window.

    By default a game restarts in the step that ends it, so no mask is ever empty.
    """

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
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.game = as_game(game, **options)
        self.render_mode = one_of(
            "a vector environment's render_mode", render_mode, (None, "ansi", "rgb_array")
        )
        self._renderer = Renderer(self.game, render_mode)
        mode = autoreset_mode.value if isinstance(autoreset_mode, AutoresetMode) else autoreset_mode
        self._mode = AutoresetMode(one_of("autoreset_mode", mode, ("SameStep", "NextStep")))
        modes = [mode for mode in installed_render_modes(self.game) if mode != "human"]
        self.metadata = {"autoreset_mode": self._mode, "render_modes": modes, "render_fps": RENDER_FPS}
        self._games = LearnerBatch(self.game, num_envs, opponent, seat, reward, illegal, threads)
        self.num_envs = self._games.num_envs
        self.single_observation_space, self.single_action_space = learner_spaces(self.game)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._due_to_restart = np.zeros(self.num_envs, np.bool_)

    def action_masks(self) -> Array:
        return self._games.action_masks()

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """`seed` is one number k, which stands for k, k + 1 and so on, or a list with one a game."""
        if options and "reset_mask" in options:
            raise ValueError("reset_mask is not supported: games restart by themselves")
        self._games.reset(seed)
        super().reset(seed=None if seed is None else int(np.ravel(seed)[0]))
        self._due_to_restart[:] = False
        return self._games.observations(), self._info()

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        games, ending = self._games, {}
        rewards, ended = games.step(actions, ~self._due_to_restart)
        if self._mode == AutoresetMode.NEXT_STEP:
            restart, self._due_to_restart = self._due_to_restart, ended.copy()
        else:
            restart, ending = ended, self._ending(ended) if ended.any() else {}
        if restart.any():
            games.reset(where=restart)
        return games.observations(), rewards, ended, np.zeros_like(ended), self._info() | ending

    def render(self) -> tuple[Any, ...] | None:
        """Each game's whole table, hidden cards included."""
        if self.render_mode is None:
            return None
        return tuple(self._renderer.render(self._games.state(row)) for row in range(self.num_envs))

    def _info(self, where: Array | None = None) -> dict[str, Any]:
        """In Gymnasium's layout, where `_key` marks the games that have a `key`."""
        games, present = self._games, np.ones(self.num_envs, np.bool_) if where is None else where
        info = {"action_mask": games.action_masks(), "seat": games.seats.copy(), "outcome": games.outcomes()}
        for values in info.values():
            values[~present] = 0
        return info | {f"_{key}": present.copy() for key in info}

    def _ending(self, ended: Array) -> dict[str, Any]:
        last_seen, observations = np.full(self.num_envs, None), self._games.observations()
        for row in np.flatnonzero(ended):
            last_seen[row] = observations[row].copy()
        ending = {"final_obs": last_seen, "final_info": self._info(ended)}
        return ending | {f"_{key}": ended.copy() for key in ending}
