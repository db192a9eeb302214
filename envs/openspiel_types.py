"""A game in OpenSpiel's terms, for `Game`, `State` and the bridge alike. pyspiel is imported on first use."""

import contextlib
import functools
import importlib
import re
import urllib.parse
from typing import Any

import numpy as np

from cabriola.envs.checks import brief, require_extra, whole_number
from cabriola.envs.definition import GameDefinition, Options
from cabriola.envs.kernels import CHANCE, TERMINAL

PREFIX = "cabriola_"
_MOST_PLAYERS = 16


def import_pyspiel() -> Any:
    """The `pyspiel` module, or an error that names the extra to install."""
    require_extra("openspiel", "pyspiel")
    return importlib.import_module("pyspiel")


def player_id(game: GameDefinition, player: Any) -> int:
    """Check `player`: a seat, -1 for chance or -4 for the end, as a number or a `pyspiel.PlayerId`."""
    if type(player).__name__ == "PlayerId":
        player = int(player)
    if isinstance(player, int | np.integer) and player in (CHANCE, TERMINAL):
        return int(player)
    return whole_number("player", player, 0, game.num_players() - 1)


def no_information_state_tensor(game: GameDefinition) -> NotImplementedError:
    """The error for any call about that tensor. An empty one would let Deep CFR train a blind policy."""
    return NotImplementedError(
        f"{game.title} has no information-state tensor. Use observation_tensor() for a network's input, "
        "or information_state_string() for the key of a table"
    )


def to_parameters(options: Options) -> Options:
    """Options as OpenSpiel's parameters, in which a list is one string with `/` between the items.

    A list inside a list has `+` between its own. In an item, what would end it is escaped as in a URL.
    """

    def spelled(item: Any, reserved: str = "%/,=()") -> str:
        if isinstance(item, list):
            return "+".join(spelled(part, reserved + "+") for part in item)
        return re.sub(f"[{reserved}]", lambda found: urllib.parse.quote(found[0], safe=""), str(item))

    def joined(items: list[Any]) -> str:
        # Without the slash, OpenSpiel would read a lone number back as a number.
        return "/".join(map(spelled, items)) + ("/" if len(items) == 1 else "")

    return {key: joined(value) if isinstance(value, list) else value for key, value in options.items()}


def to_options(parameters: Options, defaults: Options) -> Options:
    """The reverse of `to_parameters`. The game's `defaults` show which options are lists, and of what."""
    options = dict(parameters)
    for key, parameter in parameters.items():
        if isinstance(default := defaults.get(key), list):
            try:
                options[key] = [
                    _read_item(item, default[0]) for item in parameter.removesuffix("/").split("/")
                ]
            except ValueError:
                example = to_parameters(defaults)[key]
                raise ValueError(f"{key} must look like {example!r}, not {brief(parameter)}") from None
    return options


def _read_item(text: str, example: Any) -> Any:
    if not isinstance(example, list):
        return type(example)(urllib.parse.unquote(text))
    parts = []
    for part in text.split("+"):
        try:
            parts.append(_read_item(part, example[0]))
        except ValueError:  # It may be a name for a number, which the game checks.
            parts.append(urllib.parse.unquote(part))
    return parts


def game_string(game: GameDefinition) -> str:
    """The game and all of its options, as `pyspiel.load_game` takes them."""
    parameters = sorted(to_parameters(game.get_parameters()).items())
    return f"{PREFIX}{game.name}({','.join(f'{key}={value}' for key, value in parameters)})"


def game_type(game: GameDefinition) -> Any:
    """The game's `pyspiel.GameType`."""
    return _game_type(type(game), game.utility_sum())


@functools.cache
def _game_type(game_class: type[GameDefinition], utility_sum: float | None) -> Any:
    kinds, player_counts = import_pyspiel().GameType, []
    for players in range(2, _MOST_PLAYERS + 1):
        with contextlib.suppress(ValueError):
            player_counts.append(game_class(players=players).num_players())
    utilities: dict[float | None, Any] = {0: kinds.Utility.ZERO_SUM, None: kinds.Utility.GENERAL_SUM}
    return kinds(
        short_name=PREFIX + game_class.name,
        long_name=game_class.title,
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kinds.Information.IMPERFECT_INFORMATION,
        utility=utilities.get(utility_sum, kinds.Utility.CONSTANT_SUM),
        reward_model=kinds.RewardModel.TERMINAL,
        max_num_players=max(player_counts),
        min_num_players=min(player_counts),
        provides_information_state_string=True,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=to_parameters(game_class().get_parameters()),
    )


class Observer:
    """A seat's view, as OpenSpiel's observers give it. With `perfect_recall` it has a string but no tensor.

    Its methods take one of our states, or one of the bridge's.
    """

    def __init__(self, game: GameDefinition, perfect_recall: bool) -> None:
        layout = game.observation_layout
        self.tensor = None if perfect_recall else np.zeros(layout.size, np.float32)
        self.dict = {} if self.tensor is None else layout.split(self.tensor)

    def set_from(self, state: Any, player: int) -> None:
        """Write what the seat `player` sees into `tensor`, whose named parts are in `dict`."""
        if self.tensor is not None:
            self.tensor[:] = getattr(state, "game_state", state).observation_tensor(player)

    def string_from(self, state: Any, player: int) -> str:
        """What the seat `player` sees, or with perfect recall all that it has seen."""
        ours = getattr(state, "game_state", state)
        return (
            ours.information_state_string(player) if self.tensor is None else ours.observation_string(player)
        )


def make_observer(game: GameDefinition, kind: Any, params: Options | None) -> Observer | None:
    """An observer for the `IIGObservationType` `kind`, or `None`, OpenSpiel's sign of an unsupported one."""
    if params:
        raise ValueError(f"observations take no parameters, but got {brief(params)}")
    if not kind:
        return Observer(game, perfect_recall=False)
    if kind.public_info and kind.private_info == import_pyspiel().PrivateInfoType.SINGLE_PLAYER:
        return Observer(game, kind.perfect_recall)
    return None
