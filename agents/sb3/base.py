"""The part of SB3's `VecEnv` that is the same for every view of a batch."""

from typing import Any

from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from cabriola.agents.gym.env import learner_spaces
from cabriola.envs import Game
from cabriola.envs.jit import Array


class BatchVecEnv(VecEnv):
    """SB3 expects one object a game behind a `VecEnv`. Here the games share this one."""

    render_mode = None

    def __init__(self, game: Game, num_envs: int) -> None:
        super().__init__(num_envs, *learner_spaces(game))
        self.game = game

    def action_masks(self) -> Array:
        raise NotImplementedError

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name != "action_masks":
            raise AttributeError(f"the games of a batch have no method {method_name!r} of their own")
        masks = self.action_masks()
        return [masks[index] for index in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""
