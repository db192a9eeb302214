"""Many copies of the Gymnasium environment on one `BatchEnv`, for `gymnasium.make_vec`."""

import copy
import warnings
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from cabriola.agents.gym.encodings import learner_batch
from cabriola.agents.gym.env import installed_render_modes
from cabriola.agents.gym.learner import SETTINGS, Opponents, game_against
from cabriola.agents.gym.settings import LearnerSettings, refuse_if_ignored
from cabriola.agents.gym.spaces import learner_spaces
from cabriola.envs import Game
from cabriola.envs.checks import one_of, unknown
from cabriola.envs.drawing.renderer import RENDER_FPS, Renderer
from cabriola.envs.jit import Array
from cabriola.envs.starting import state_option
from cabriola.envs.views import IndependentCopies


class LearnerVectorEnv(IndependentCopies, LearnerSettings, VectorEnv):
    """Many games with one learner each. It takes the arguments of `LearnerEnv`, but opens no window.

    Args:
        num_envs: The number of games.
        threads: How many threads share a step.
        max_episode_steps: The number of the learner's decisions after which a game is truncated.
        autoreset_mode: `"NextStep"` restarts an ended game in the next step, which ignores its action.
            `"SameStep"` restarts it in the step that ends it.
    """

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
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.game = game_against(LearnerVectorEnv, game, options, opponent)
        self.render_mode = one_of(
            "a vector environment's render_mode", render_mode, (None, "ansi", "rgb_array")
        )
        self._renderer = Renderer(self.game, render_mode)
        mode = autoreset_mode.value if isinstance(autoreset_mode, AutoresetMode) else autoreset_mode
        self._mode = AutoresetMode(one_of("autoreset_mode", mode, ("NextStep", "SameStep")))
        modes = [mode for mode in installed_render_modes(self.game) if mode != "human"]
        self.metadata = {"autoreset_mode": self._mode, "render_modes": modes, "render_fps": RENDER_FPS}
        self._games = learner_batch(encoding)(
            self.game, num_envs, opponent, seat, reward, illegal, threads, max_episode_steps
        )
        self.num_envs = self._games.num_envs
        self.single_observation_space, self.single_action_space = learner_spaces(self.game, encoding)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._due_to_restart = np.zeros(self.num_envs, np.bool_)

    def action_masks(self) -> Array:
        """The learner's int8 mask in each game. Where the game is over, it allows only action 0."""
        return self._never_empty(self._games.action_masks())

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Deal every game, and play up to the learner's first decisions.

        `seed` is a number k, which stands for k, k + 1 and so on, or a list with a number or `None` a game.
        `options["state"]` is a `State` for all games to start from, or a list with one or `None` a game.
        """
        states = state_option(self.game, options)
        if options and "reset_mask" in options:
            raise ValueError("reset_mask is not supported: games restart by themselves")
        self._games.reset(seed, states=states)
        super().reset(seed=next((int(each) for each in np.ravel(seed) if each is not None), None))
        self._due_to_restart[:] = False
        return self._games.observations(), self._info()

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Play `actions`, one a game, and the opponents' moves up to the learner's next decisions."""
        games, ending = self._games, {}
        rewards, terminated, truncated = games.step(actions, ~self._due_to_restart)
        ended = terminated | truncated
        if self._mode == AutoresetMode.NEXT_STEP:
            restart, self._due_to_restart = self._due_to_restart, ended
        else:
            restart, ending = ended, self._ending(ended) if ended.any() else {}
        if restart.any():
            games.reset(where=restart)
        return games.observations(), rewards, terminated, truncated, self._info() | ending

    def render(self) -> tuple[Any, ...] | None:
        """Each game's table as the learner sees it."""
        if self.render_mode is None:
            warnings.warn("render() does nothing, because render_mode is None", stacklevel=2)
            return None
        return tuple(self._games.render(self._renderer))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """The attribute `name` of each game, such as its `opponent`."""
        return tuple(self._games.setting(name) if name in SETTINGS else [getattr(self, name)] * self.num_envs)

    def set_attr(self, name: str, values: Any) -> None:
        """Set `opponent`, `seat`, `reward` or `illegal`.

        As in Gymnasium's own vectors, a list or tuple of `values` has one for each game.
        """
        refuse_if_ignored(self, name)
        if name not in SETTINGS:
            raise unknown("setting", name, SETTINGS)
        if not isinstance(values, list | tuple):
            values = [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(f"a list needs one value for each of {self.num_envs} games, not {len(values)}")
        self._games.change(name, dict(enumerate(values)))

    def _never_empty(self, masks: Array) -> Array:
        """Give each ended game one action. A policy can sample it, and gets no gradient from it."""
        masks[~self._games.waiting, 0] = 1
        return masks

    def _info(self, where: Array | None = None) -> dict[str, Any]:
        """In Gymnasium's layout, where `_key` marks the games that have a `key`."""
        info, present = self._games.info(), np.ones(self.num_envs, np.bool_) if where is None else where
        if where is None:
            info["action_mask"] = self._never_empty(info["action_mask"])
        else:
            for values in info.values():
                values[~present] = 0
        return info | {f"_{key}": present.copy() for key in info}

    def _ending(self, ended: Array) -> dict[str, Any]:
        last_seen, observations = np.full(self.num_envs, None), self._games.observations()
        for row in np.flatnonzero(ended):
            last_seen[row] = copy.copy(observations[row])
        ending = {"final_obs": last_seen, "final_info": self._info(ended)}
        return ending | {f"_{key}": ended.copy() for key in ending}
