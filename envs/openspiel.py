"""Importing this registers every game with OpenSpiel, as `cabriola_` and its name.

OpenSpiel's parameters cannot be lists, so a list is one string with `/` between the items.
"""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from cabriola.envs.checks import brief, require_extra, whole_number
from cabriola.envs.game import Game, Options
from cabriola.envs.kernels import CHANCE
from cabriola.envs.registry import for_every_game, game_class

require_extra("openspiel", "pyspiel")

import pyspiel  # noqa: E402

_PREFIX = "cabriola_"
_MOST_PLAYERS = 16


class SpielGame(pyspiel.Game):
    """`game` is the Cabriola game behind it."""

    def __init__(self, name: str, parameters: Options | None = None) -> None:
        registered = game_class(name)
        options = {key: _to_option(key, value, registered) for key, value in (parameters or {}).items()}
        self.game = game = registered(**options)
        info = pyspiel.GameInfo(
            num_distinct_actions=game.num_distinct_actions(),
            max_chance_outcomes=game.max_chance_outcomes(),
            num_players=game.num_players(),
            min_utility=-1 / (game.num_players() - 1),
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=game.max_game_length(),
        )
        super().__init__(_game_type(registered), info, _to_parameters(game.get_parameters()))

    def new_initial_state(self) -> "SpielState":
        return SpielState(self)

    def make_py_observer(self, iig_obs_type: Any = None, params: Options | None = None) -> "_Observer":
        if params:
            raise ValueError(f"observations take no parameters, but got {brief(params)}")
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        if not kind.public_info or kind.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER:
            raise ValueError("an observation always holds the public information and one seat's own cards")
        return _Observer(self.game, kind.perfect_recall)

    def __reduce__(self) -> tuple[Any, ...]:
        # OpenSpiel's own pickling would drop `game`.
        return SpielGame, (self.game.name, self.get_parameters())


class SpielState(pyspiel.State):
    """`game_state` is the live Cabriola state behind it, which our agents take."""

    def __init__(self, game: SpielGame) -> None:
        super().__init__(game)
        self.game_state = game.game.new_initial_state()

    def current_player(self) -> int:
        return self.game_state.current_player()

    def is_terminal(self) -> bool:
        return self.game_state.is_terminal()

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return self.game_state.chance_outcomes()

    def returns(self) -> list[float]:
        return self.game_state.returns()

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "SpielState":
        return _replay(self.get_game(), self.game_state.resample_from_infostate(player, sampler).history())

    def _legal_actions(self, player: int) -> list[int]:
        return self.game_state.legal_actions()

    def _apply_action(self, action: int) -> None:
        self.game_state.apply_action(action)

    def _action_to_string(self, player: int, action: int) -> str:
        game = self.game_state.game
        if player == CHANCE:
            outcome = whole_number("a chance outcome", action, 0, game.max_chance_outcomes() - 1)
            return game.outcome_text(outcome, len(self.game_state.events))
        return game.action_text(whole_number("an action", action, 0, game.num_distinct_actions() - 1))

    def __reduce__(self) -> tuple[Any, ...]:
        return _replay, (self.get_game(), self.history())

    def __str__(self) -> str:
        return str(self.game_state)


class _Observer:
    """With perfect recall it gives a string alone, since a whole history has no useful fixed size."""

    def __init__(self, game: Game, perfect_recall: bool) -> None:
        layout = game.observation_layout
        self.tensor = None if perfect_recall else np.zeros(layout.size, np.float32)
        self.dict = {} if self.tensor is None else layout.split(self.tensor)

    def set_from(self, state: SpielState, player: int) -> None:
        if self.tensor is not None:
            self.tensor[:] = state.game_state.observation_tensor(player)

    def string_from(self, state: SpielState, player: int) -> str:
        if self.tensor is None:
            return state.game_state.information_state_string(player)
        return state.game_state.observation_string(player)


def _replay(game: SpielGame, history: list[int]) -> SpielState:
    """OpenSpiel keeps a history of its own, which only `apply_action` writes."""
    state = game.new_initial_state()
    for action in history:
        state.apply_action(action)
    return state


def _to_parameters(options: Options) -> Options:
    def joined(items: list[Any]) -> str:
        # Without the slash, OpenSpiel would read a lone number back as a number.
        return "/".join(map(str, items)) + "/" * (len(items) == 1)

    return {key: joined(value) if isinstance(value, list) else value for key, value in options.items()}


def _to_option(key: str, parameter: Any, registered: type[Game]) -> Any:
    default = registered.defaults.get(key)
    if not isinstance(default, list):
        return parameter
    try:
        return [type(default[0])(item) for item in parameter.removesuffix("/").split("/")]
    except ValueError:
        example = _to_parameters(registered.defaults)[key]
        raise ValueError(f"{key} must look like {example!r}, not {brief(parameter)}") from None


@functools.cache
def _game_type(registered: type[Game]) -> pyspiel.GameType:
    player_counts = []
    for players in range(2, _MOST_PLAYERS + 1):
        with contextlib.suppress(ValueError):
            player_counts.append(registered(players=players).num_players())
    return pyspiel.GameType(
        short_name=_PREFIX + registered.name,
        long_name=registered.title,
        dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
        chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
        information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
        utility=pyspiel.GameType.Utility.ZERO_SUM,
        reward_model=pyspiel.GameType.RewardModel.TERMINAL,
        max_num_players=max(player_counts),
        min_num_players=min(player_counts),
        provides_information_state_string=True,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_to_parameters(registered().get_parameters()),
    )


def _register(registered: type[Game]) -> None:
    # A class, because OpenSpiel would free a function after Python has shut down, which aborts the process.
    class NamedGame(SpielGame):
        def __init__(self, parameters: Options | None = None) -> None:
            super().__init__(registered.name, parameters)

    pyspiel.register_game(_game_type(registered), NamedGame)


for_every_game(_register)
