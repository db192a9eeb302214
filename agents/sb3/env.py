"""One learner against fixed opponents, as an SB3 `VecEnv` on one `BatchEnv`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from cabriola.agents.gym.encodings import learner_batch
from cabriola.agents.gym.learner import SETTINGS, Opponents, game_against
from cabriola.agents.gym.settings import LearnerSettings
from cabriola.agents.sb3.base import BatchVecEnv
from cabriola.envs import Game, State
from cabriola.envs.checks import MAX_SEED, one_of, whole_number
from cabriola.envs.drawing.renderer import RENDER_FPS, Renderer
from cabriola.envs.jit import Array
from cabriola.envs.spaces import ENCODINGS
from cabriola.envs.starting import start_list, state_option
from cabriola.envs.views import IndependentCopies


class LearnerVecEnv(IndependentCopies, LearnerSettings, BatchVecEnv):
    """Many games with one learner each. A step runs from one of its decisions to the next.

    Args:
        game: A `Game`, or its name.
        num_envs: The number of games.
        encoding: `"actions"`, or `"choices"` for a short list of the legal moves with their features.
        opponent: Anything that `load_agent` takes, or a list with one for each seat after the learner's.
        seat: The learner's seat, or `None` for a random one in every game.
        reward: `"outcome"`, `"score"` or `"shaped"`.
        illegal: What a masked-out action does: `"forfeit"` loses the game, and `"raise"` raises.
        threads: How many threads share a step.
        max_episode_steps: The number of the learner's decisions after which a game is truncated.
        render_mode: `None`, `"ansi"` or `"rgb_array"`.
        options: The game's options.
    """

    _starts: list[State | None] | None = None

    def __init__(
        self,
        game: Game | str,
        num_envs: int,
        *,
        encoding: str = "actions",
        opponent: Opponents = "random",
        seat: int | None = None,
        reward: str = "outcome",
        illegal: str = "forfeit",
        threads: int = 1,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        game = game_against(LearnerVecEnv, game, options, opponent)
        self.render_mode = one_of(
            "a vector environment's render_mode", render_mode, (None, "ansi", "rgb_array")
        )
        self._renderer = Renderer(game, render_mode)
        self._games = learner_batch(one_of("encoding", encoding, ENCODINGS))(
            game, num_envs, opponent, seat, reward, illegal, threads, max_episode_steps
        )
        super().__init__(game, self._games.num_envs, encoding)
        self.metadata = {**self.metadata, "render_fps": RENDER_FPS}  # type: ignore[dict-item]
        self._seeds = [None] * self.num_envs

    def action_masks(self) -> Array:
        """The learner's int8 mask in each game."""
        return self._games.action_masks()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next `reset`: the games get `seed`, `seed` + 1 and so on."""
        if seed is not None:
            seed = whole_number("seed", seed, 0, MAX_SEED - self.num_envs + 1)
        self._seeds = list(super().seed(seed))
        return self._seeds

    def set_options(self, options: list[dict] | dict | None = None) -> None:
        """Have the next `reset` start from `options["state"]`. A list has the options of each game."""
        if isinstance(options, list):
            states = [state_option(self.game, each) for each in options]
        else:
            states = state_option(self.game, options)
        self._starts = [state and state.clone() for state in start_list(self.game, states, self.num_envs)]

    def reset(self) -> Array:
        """Start every game, and play up to the learner's first decisions."""
        self._games.reset(self._seeds, states=self._starts)
        self._seeds, self._starts, self.reset_infos = [None] * self.num_envs, None, self._games.infos()
        return self._games.observations()

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        """Play the actions and the replies. A game that ends restarts, but its info is that of its end."""
        games = self._games
        rewards, terminated, truncated = games.step(self._actions)
        ended, infos = terminated | truncated, games.infos()
        for info, cut_short in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            info["TimeLimit.truncated"] = cut_short
        if ended.any():
            last_seen, rows = games.observations(), np.flatnonzero(ended)
            games.reset(where=ended)
            for row, first_info in zip(rows.tolist(), games.infos(rows), strict=True):
                infos[row]["terminal_observation"], self.reset_infos[row] = last_seen[row].copy(), first_info
        return games.observations(), rewards, ended, infos

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """The attribute `attr_name`, such as `opponent`, of all games or those that `indices` lists."""
        if attr_name not in SETTINGS:
            return super().get_attr(attr_name, indices)
        values = self._games.setting(attr_name)
        return [values[row] for row in self._selected_games(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set `opponent`, `seat`, `reward` or `illegal`, in all games or those that `indices` lists."""
        if attr_name in SETTINGS:
            self._games.change(attr_name, dict.fromkeys(self._selected_games(indices), value))
        else:
            super().set_attr(attr_name, value, indices)

    def get_images(self) -> list[Any]:
        """Each game's table as the learner sees it, in the `render_mode`."""
        if self.render_mode is None:
            raise ValueError("there is nothing to show, because render_mode is None")
        return self._games.render(self._renderer)

    def render(self, mode: str | None = None) -> Any:
        """All the tables, as one text or one picture. `mode` is as in Stable-Baselines3."""
        if self.render_mode == "ansi" and mode in (None, "ansi"):
            return "\n\n".join(self.get_images())
        return super().render(mode)
