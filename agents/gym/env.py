"""Any game as a Gymnasium environment: one learner against fixed opponents."""

import contextlib
import warnings
from typing import Any

import gymnasium

from cabriola.agents.gym.encodings import learner_batch
from cabriola.agents.gym.learner import Opponents, game_against
from cabriola.agents.gym.settings import LearnerSettings, refuse_if_ignored
from cabriola.agents.gym.spaces import learner_spaces
from cabriola.envs import Game, State
from cabriola.envs.checks import MAX_SEED, MissingExtraError, whole_number
from cabriola.envs.drawing.renderer import RENDER_FPS, Renderer, render_modes
from cabriola.envs.jit import Array
from cabriola.envs.starting import state_option
from cabriola.envs.views import IndependentCopies


def register_with_gymnasium(game_class: type[Game]) -> None:
    """Give a game its id, such as `cabriola/GoatNGoat-v0`, for `gymnasium.make` and `make_vec`."""
    gymnasium.register(
        f"cabriola/{game_class.name.title().replace('_', '')}-v{game_class.env_version}",
        entry_point="cabriola.agents.gym.env:LearnerEnv",
        vector_entry_point="cabriola.agents.gym.vector:LearnerVectorEnv",
        kwargs={"game": game_class.name},
        # The environment makes these checks itself. A wrapper would swallow `env.opponent = ...`, and share
        # the game with its `copy.copy`.
        order_enforce=False,
        disable_env_checker=True,
    )


def installed_render_modes(game: Game) -> list[str]:
    """The render modes of `game` whose packages are installed. Gymnasium's checker tries every one."""
    modes = []
    for mode in render_modes(game):
        with contextlib.suppress(MissingExtraError):
            Renderer(game, mode)
            modes.append(mode)
    return modes


# SB3's `make_vec_env` asks for "rgb_array" unbidden, and does without it only after a `TypeError`.
class _MissingExtraError(MissingExtraError, TypeError):
    """The render mode needs packages that are not installed."""


class _RenderModeError(ValueError, TypeError):
    """The game has no such render mode."""


class LearnerEnv(IndependentCopies, LearnerSettings, gymnasium.Env):
    """A step runs from one decision of the learner to its next, and pays all that it earned on the way.

    Args:
        game: A `Game`, or its name.
        encoding: `"actions"`, `"choices"` for a short list of moves with their features, or `"text"`.
        opponent: Anything that `load_agent` takes, or a list with one for each seat after the learner's.
        seat: The learner's seat, or `None` for a random one in every game.
        reward: `"outcome"`, `"score"` or `"shaped"`.
        illegal: What a masked-out action does: `"forfeit"` loses the game, and `"raise"` raises.
        render_mode: `None`, `"ansi"`, `"rgb_array"` or `"human"`.
        options: The game's options.

    `opponent`, `seat`, `reward` and `illegal` are also attributes, which may be set at any time.
    """

    # `gymnasium.make` reads this before there is a game to ask.
    metadata = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        game: Game | str,
        *,
        encoding: str = "actions",
        opponent: Opponents = "random",
        seat: int | None = None,
        reward: str = "outcome",
        illegal: str = "forfeit",
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.game = game_against(LearnerEnv, game, options, opponent)
        try:
            self._renderer, self.render_mode = Renderer(self.game, render_mode), render_mode
        except MissingExtraError as error:
            raise _MissingExtraError(str(error)) from None
        except ValueError as error:
            raise _RenderModeError(str(error)) from None
        self.metadata = {**self.metadata, "render_modes": installed_render_modes(self.game)}
        self._games = learner_batch(encoding)(self.game, 1, opponent, seat, reward, illegal)
        self.observation_space, self.action_space = learner_spaces(self.game, encoding)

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
        """Deal, or start from `options["state"]`, and play up to the learner's first decision.

        `seed` decides the deal, the seat and the opponents' choices.
        """
        state = state_option(self.game, options)
        seed = None if seed is None else whole_number("seed", seed, 0, MAX_SEED)
        self._games.reset(seed, states=[state])
        super().reset(seed=seed)
        if self.render_mode == "human":
            self.render()
        return self._games.observations()[0], self._games.infos()[0]

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Play the learner's `action`, and the opponents' moves up to its next decision."""
        rewards, ended, _ = self._games.step_one(action)
        if self.render_mode == "human":
            self.render()
        return self._games.observations()[0], float(rewards[0]), bool(ended[0]), False, self._games.infos()[0]

    def render(self) -> Any:
        """The table as the learner sees it."""
        if self.render_mode is None:
            warnings.warn("render() does nothing, because render_mode is None", stacklevel=2)
            return None
        return self._games.render(self._renderer)[0]

    def close(self) -> None:
        """Close the window, if there is one."""
        self._renderer.close()

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Set the attribute `name` as Gymnasium does, but raise where that would have no effect."""
        refuse_if_ignored(self, name)
        return super().set_wrapper_attr(name, value, force=force)
