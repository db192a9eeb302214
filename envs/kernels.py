"""What a game supplies to the generic engine, agents and search.

Every kernel takes the game's state, `s`: one record with the options and the position. Generic code reads
three of its fields: `players`, `player` (a seat, `CHANCE` or `TERMINAL`) and `score` (one number a seat).
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

from cabriola.envs.jit import Array, Record, kernel

CHANCE = -1
TERMINAL = -4

MAX_ACTIONS = 2**15
"""The most actions or chance outcomes, since a batch stores histories in 16 bits."""

MAX_CHANCE_RUN = 64
"""The most chance nodes that may follow one another."""


@kernel
def _no_shaping(s: Record, action: int) -> float:
    return 0.0


@kernel
def _no_deal(s: Record, seat: int, odds: Array, rng: Record) -> None:
    pass


class Rules(NamedTuple):
    """A game's rules. Games build this by position, so a new field goes last, with a default."""

    max_actions: int
    """The number of distinct actions under the options that have most."""
    mark_legal: Callable[[Record, Array], None]
    """`(s, legal)`: add the mover's legal actions to an empty set, with the kernels of `action_sets`."""
    apply_action: Callable[[Record, int], None]
    """`(s, action)`: make a legal decision."""
    chance_weights: Callable[[Record, Array], None]
    """`(s, out)`: write a whole-number weight for every chance outcome, 0 if it is impossible."""
    apply_chance: Callable[[Record, int], None]
    """`(s, outcome)`: resolve a chance node."""
    observe: Callable[[Record, int, Array], None]
    """`(s, seat, out)`: write what the seat sees into an array of zeros."""
    shaping: Callable[[Record, int], float] = _no_shaping
    """`(s, action)`: the mover's extra reward under `reward="shaped"`, before the action is applied."""
    redeal: Callable[[Record, int, Record], None] | None = None
    """`(s, seat, rng)`: deal afresh what the seat cannot see, by its probability given what it has seen."""
    payoffs: Callable[[Record, Array], None] | None = None
    """`(s, out)`: write each seat's return for an ended game into zeros. By default the best score wins."""
    deal_by_belief: Callable[[Record, int, Array, Record], None] = _no_deal
    """`(s, seat, odds, rng)`: like `redeal`, with a network's odds by seat, from that one on, and by card.

    Only a game with `MoveFeatures.public_cards` needs it.
    """


MoveRater = Callable[[Record, Record, Array, Array], None]
"""`(s, trial, actions, out)`: rate the legal actions from what the mover sees; the highest get played.

`trial` is a copy of `s` to scribble on.
"""


FIRST_FEATURES = "v0"
"""The name of the set in `Game.move_features`. A network that names no other reads this one."""


class MoveFeatures(NamedTuple):
    """A set of inputs for the move scorer. They come from an observation, never from the state.

    A set may also describe each card, that is each chance outcome, of up to 24. The network then forms a
    belief about every seat's cards, and weighs by it the sets of cards that each move bears on.
    """

    position_size: int
    """The number of features that describe a position."""
    move_size: int
    """The number that describe each move."""
    read_observation: Callable[[Array, Record], None]
    """`(observation, s)`: fill an undealt state with what the observer sees, seated at seat 0.

    Any finite observation must give a state that is safe to run kernels on.
    """
    describe: Callable[[Record, Record, Array, Array, Array], None]
    """`(s, trial, actions, position, moves)`: write the position's features, and a row for each action."""
    card_size: int = 0
    """A position's features end with so many for each card in turn."""
    card_sets: int = 0
    """A move's features end with this many sets of cards, each a number with one bit a card."""
    public_cards: bool = False
    """Whether the cards' features keep the observer's cards secret, so that it can learn what it shows."""
    suits: int = 0
    """Or else a move's features end with a block for each of so many suits, whose order means nothing."""
    suit_size: int = 0
    any_players: bool = False
    """Whether the set is the same for every number of seats, so that one checkpoint can play them all."""
    position_names: tuple[str, ...] = ()
    """The name of each of a position's features, in order. A set that is built from plain sizes has none."""
    move_names: tuple[str, ...] = ()
    """The name of each of a move's features."""

    @classmethod
    def named(cls, position: Iterable[str], move: Iterable[str], *kernels: Any, **fields: Any) -> Self:
        """A set with the names of its features in place of the two sizes, which follow from them."""
        position, move = tuple(position), tuple(move)
        sized = cls(len(position), len(move), *kernels, **fields)
        return sized._replace(position_names=position, move_names=move)


class Choices(NamedTuple):
    """How `encoding="choices"` lists the legal moves. The names are those of `Game.move_features`."""

    slots: int = 8
    """The moves on a page."""
    order: tuple[str, ...] = ()
    """The features to sort by, highest first, or lowest first after a `-`. Ties go by action number."""
    position: tuple[str, ...] | None = None
    """The position's features to show. By default, all."""
    move: tuple[str, ...] | None = None
    """The features of each move to show. By default, all."""


class SearchHeuristics(NamedTuple):
    """What a search needs, since random play-outs say little about these games."""

    guide: MoveRater
    """Which moves to try first. Its ratings are used as log-odds."""
    estimate: Callable[[Record, int], float]
    """`(s, seat)`: guess the seat's final score, give or take an amount that is the same for every seat."""
    spread: Callable[[Record], float]
    """`(s)`: the lead, in points, that makes a seat about e times as likely to win as its rival."""
    guess_hidden: Callable[[Record, int, Record], None]
    """`(s, seat, rng)`: like `Rules.redeal`, but it may favour the cards that the others' moves suggest."""
