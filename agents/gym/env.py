"""Any game as a Gymnasium environment: one learner against fixed opponents."""

import contextlib
import warnings
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from cabriola.agents.gym.learner import LearnerBatch, Opponents
from cabriola.envs import Game, State
from cabriola.envs.checks import MissingExtraError, whole_number
from cabriola.envs.drawing.renderer import RENDER_FPS, Renderer, render_modes
from cabriola.envs.jit import Array
from cabriola.envs.registry import as_game


def register_with_gymnasium(game_class: type[Game]) -> None:
    gymnasium.register(
        f"cabriola/{game_class.name.title().replace('_', '')}-v{game_class.env_version}",
        entry_point="cabriola.agents.gym.env:LearnerEnv",
        vector_entry_point="cabriola.agents.gym.vector:LearnerVectorEnv",
        kwargs={"game": game_class.name},
    )


def learner_spaces(game: Game) -> tuple[spaces.Box, spaces.Discrete]:
    observations = spaces.Box(0, 1, (game.observation_layout.size,), np.float32)
    return observations, spaces.Discrete(game.num_distinct_actions())


def installed_render_modes(game: Game) -> list[str]:
    """Gymnasium's checker tries every declared mode, so those whose packages are missing stay undeclared."""
    modes = []
    for mode in render_modes(game):
        with contextlib.suppress(MissingExtraError):
            Renderer(game, mode)
            modes.append(mode)
    return modes


class LearnerEnv(gymnasium.Env):
    """A step runs from one decision of the learner to its next, and pays all that it earned on the way.

    `opponent` is anything that `load_agent` takes, or a list with one for each seat after the learner's.
    Without a `seat`, the learner gets a random one in every game. Other keywords are the game's options.
    """

    # `gymnasium.make` reads this before there is a game to ask.
    metadata = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        game: Game | str,
        *,
        opponent: Opponents = "random",
        seat: int | None = None,
        reward: str = "outcome",
        illegal: str = "forfeit",
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.game = as_game(game, **options)
        self._renderer, self.render_mode = Renderer(self.game, render_mode), render_mode
        self.metadata = {**self.metadata, "render_modes": installed_render_modes(self.game)}
        self.observation_space, self.action_space = learner_spaces(self.game)
        self._games = LearnerBatch(self.game, 1, opponent, seat, reward, illegal)

    @property
    def game_state(self) -> State:
        """A copy of the state, hidden cards included."""
        return self._games.state(0)

    def action_masks(self) -> Array:
        """The learner's int8 mask. sb3-contrib looks for this name."""
        return self._games.action_masks()[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        self._games.reset(seed)
        super().reset(seed=None if seed is None else int(seed))
        if self.render_mode == "human":
            self.render()
        return self._games.observations()[0], self._info()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        action = whole_number("an action", action, 0, self.game.num_distinct_actions() - 1)
        rewards, ended = self._games.step([action])
        if self.render_mode == "human":
            self.render()
        return self._games.observations()[0], float(rewards[0]), bool(ended[0]), False, self._info()

    def render(self) -> Any:
        """The whole table, hidden cards included."""
        if self.render_mode is None:
            warnings.warn("render() does nothing, because render_mode is None", stacklevel=2)
            return None
        return self._renderer.render(self.game_state)

    def close(self) -> None:
        self._renderer.close()

    def _info(self) -> dict[str, Any]:
        seat, outcome = int(self._games.seats[0]), float(self._games.outcomes()[0])
        return {"action_mask": self.action_masks(), "seat": seat, "outcome": outcome}
