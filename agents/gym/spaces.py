"""One learner's spaces. A model is shown nothing else of its environment, so they say which game it is."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from gymnasium import spaces

from cabriola.envs import Game
from cabriola.envs.registry import game_class
from cabriola.envs.spaces import spaces_for
from cabriola.envs.text.spaces import text_spaces
from cabriola.envs.views import game_for_view

Label: TypeAlias = tuple[str, dict[str, Any]]
"""A game's name, and its options that differ from the defaults.

It is plain data on a plain `Box`, so that a stock model's zip opens without Cabriola.
"""

_LABEL, _ENCODING = "cabriola_game", "cabriola_encoding"


def learner_spaces(game: Game, encoding: str = "actions") -> tuple[Any, Any]:
    """The observation space, with its label, and the action space of one learner in `game`."""
    observations, actions = text_spaces(game) if encoding == "text" else spaces_for(game, encoding)
    vars(observations).update({_LABEL: label_for(game), _ENCODING: encoding})
    return observations, actions


def encoding_of(space: object) -> str:
    """The encoding that an observation space names. One from a wrapper names none, and gets the default."""
    return getattr(space, _ENCODING, "actions")


def label_for(game: Game) -> Label:
    """What the observation space of `game` is labelled with."""
    defaults = game.with_defaults({})
    return game.name, {key: value for key, value in game.get_parameters().items() if value != defaults[key]}


def label_of(space: object) -> Label | None:
    """The label of an observation space. One from a wrapper, or from the first two releases, has none."""
    return getattr(space, _LABEL, None)


def label_text(label: Label) -> str:
    """A label for a message."""
    name, options = label
    return f"{name} with {', '.join(f'{key}={value!r}' for key, value in options.items()) or 'its defaults'}"


def game_for_model(
    view: Callable[..., Any], game: Game | str, options: Mapping[str, Any], label: Label | None
) -> Game:
    """Like `game_for_view`, but a game that is given by name takes its unstated options from `label`."""
    if label is not None and not isinstance(game, Game) and game_class(game).name == label[0]:
        options = {**label[1], **options}
    return game_for_view(view, game, options)


class PinnedSpace(spaces.Box):
    """An observation space that differs from any with another label, whatever their shapes."""

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) and label_of(other) in (None, label_of(self))

    def __repr__(self) -> str:
        return f"{super().__repr__()} of {label_text(getattr(self, _LABEL))} and no other options"


def pin(space: spaces.Space, game: Game) -> None:
    """Make `space` a `PinnedSpace` of `game`, so that an SB3 model refuses an environment of other options.

    It changes in place: the model keeps the very object that it gave its policy, saves it, and compares it
    with the space of each environment that it is given later.
    """
    if type(space) is spaces.Box:
        setattr(space, _LABEL, label_for(game))
        space.__class__ = PinnedSpace
