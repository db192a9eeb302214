"""Importing this registers every game with OpenSpiel, as `cabriola_` and its name.

OpenSpiel's parameters cannot be lists, so a list is one string with `/` between the items, and a
list inside it has `+` between its own.
"""

from collections.abc import Callable
from typing import Any, NoReturn

from cabriola.envs.checks import require_extra
from cabriola.envs.definition import Options
from cabriola.envs.game import Game
from cabriola.envs.openspiel_types import Observer, to_options, to_parameters
from cabriola.envs.registry import for_every_game, game_class

require_extra("openspiel", "pyspiel")

import pyspiel  # noqa: E402


class SpielGame(pyspiel.Game):
    """The registered game `name` as one of OpenSpiel's. `game` is the Cabriola game behind it.

    Its methods, and those of its states, hand each call to the method of the same name on ours.
    """

    def __init__(self, name: str, parameters: Options | None = None) -> None:
        registered = game_class(name)
        self.game = game = registered(**to_options(parameters or {}, registered.defaults))
        info = pyspiel.GameInfo(
            num_distinct_actions=game.num_distinct_actions(),
            max_chance_outcomes=game.max_chance_outcomes(),
            num_players=game.num_players(),
            min_utility=game.min_utility(),
            max_utility=game.max_utility(),
            utility_sum=game.utility_sum(),
            max_game_length=game.max_game_length(),
        )
        super().__init__(game.get_type(), info, to_parameters(game.get_parameters()))

    def new_initial_state(self) -> "SpielState":
        return SpielState(self)

    def make_py_observer(self, iig_obs_type: Any = None, params: Options | None = None) -> Observer | None:
        return self.game.make_py_observer(iig_obs_type, params)

    def action_to_string(self, player: int, action: int) -> str:
        return self.game.action_to_string(player, action)

    def max_chance_nodes_in_history(self) -> int:
        return self.game.max_chance_nodes_in_history()

    def information_state_tensor_shape(self) -> NoReturn:
        self.game.information_state_tensor_shape()

    information_state_tensor_size = information_state_tensor_layout = information_state_tensor_shape

    def __reduce__(self) -> tuple[Any, ...]:
        # OpenSpiel's own pickling would drop `game`.
        return SpielGame, (self.game.name, self.get_parameters())


class SpielState(pyspiel.State):
    """A state of a `SpielGame`. `game_state` is the live Cabriola state behind it, which our agents take."""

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

    def information_state_tensor(self, player: int | None = None) -> NoReturn:
        self.game_state.information_state_tensor(player)

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "SpielState":
        return _replay(self.get_game(), self.game_state.resample_from_infostate(player, sampler).history())

    def _legal_actions(self, player: int) -> list[int]:
        return self.game_state.legal_actions()

    def _apply_action(self, action: int) -> None:
        self.game_state.apply_action(action)

    def _action_to_string(self, player: int, action: int) -> str:
        return self.game_state.action_to_string(player, action)

    def __reduce__(self) -> tuple[Any, ...]:
        return _replay, (self.get_game(), self.history())

    def __str__(self) -> str:
        return str(self.game_state)


def _replay(game: SpielGame, history: list[int]) -> SpielState:
    """OpenSpiel keeps a history of its own, which only `apply_action` writes."""
    state = game.new_initial_state()
    for action in history:
        state.apply_action(action)
    return state


def _register(registered: type[Game]) -> None:
    # A class, because OpenSpiel would free a function after Python has shut down, which aborts the process.
    class NamedGame(SpielGame):
        def __init__(self, parameters: Options | None = None) -> None:
            super().__init__(registered.name, parameters)

    pyspiel.register_game(registered().get_type(), NamedGame)


for_every_game(_register)
