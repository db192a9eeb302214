"""The part of SB3's `VecEnv` that is the same for every view of a batch."""

from collections.abc import Iterable, Sequence
from typing import Any

from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from cabriola.agents.gym.settings import refuse_if_ignored
from cabriola.agents.gym.spaces import learner_spaces
from cabriola.envs import Game
from cabriola.envs.checks import whole_number
from cabriola.envs.jit import Array


class BatchVecEnv(VecEnv):
    """`num_envs` games of `game`. SB3 expects one object a game behind a `VecEnv`; here they share this one.

    Wherever a method takes `indices`, that is one game's number, a list of them, or `None` for all.
    """

    render_mode: str | None = None

    def __init__(self, game: Game, num_envs: int, encoding: str = "actions") -> None:
        super().__init__(num_envs, *learner_spaces(game, encoding))
        self.game = game

    def action_masks(self) -> Array:
        """The int8 mask in each game."""
        raise NotImplementedError

    def step_async(self, actions: Array) -> None:
        """Keep `actions`, one a game, for `step_wait` to play."""
        self._actions = actions

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """The attribute `attr_name`, once for each game."""
        return [getattr(self, attr_name) for _ in self._selected_games(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set an attribute of your own, which all games share. Raise where that would have no effect."""
        refuse_if_ignored(self, attr_name)
        if len(set(self._selected_games(indices))) < self.num_envs:
            raise ValueError(f"{attr_name} is the same in all games of a batch, so set it for all at once")
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call `action_masks`, `get_wrapper_attr` or `set_wrapper_attr` for each game, with `args`."""
        rows = self._selected_games(indices)
        if method_name == "action_masks":
            masks = self.action_masks()
            return [masks[row] for row in rows]
        if method_name == "get_wrapper_attr":
            return self.get_attr(args[0], rows)
        if method_name == "set_wrapper_attr":
            self.set_attr(args[0], args[1], rows)
            return [True] * len(rows)
        raise AttributeError(f"the games of a batch have no method {method_name!r} of their own")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """False for each game, whatever the `wrapper_class`."""
        return [False for _ in self._selected_games(indices)]

    def close(self) -> None:
        """There is nothing to release."""

    def _selected_games(self, indices: VecEnvIndices) -> Sequence[int]:
        rows = range(self.num_envs)
        if indices is None:
            return rows
        listed = indices if isinstance(indices, Iterable) else [indices]
        return [rows[whole_number("a game's index", index, -len(rows), len(rows) - 1)] for index in listed]
