"""The built-in networks. Each is written once, from primitives that torch and the kernels both supply.

Whatever depends on a weight passes through primitives alone, so that the kernels can take its gradient.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

from cabriola.envs import Game
from cabriola.envs.checks import brief, whole_number
from cabriola.envs.kernels import FIRST_FEATURES
from cabriola.envs.moves import features_of

MAX_LAYERS = 16
MAX_WIDTH = 8192
MAX_CARDS = 24
"""A float32 holds a set of so many exactly."""

LOWEST_LOG_ODDS = -30
"""Below this a move never gets played, and its gradients would be slow subnormal numbers."""
LEAST_FORGETTING = 1e-4
"""Keeps a square root's gradient finite."""
CARDS_A_GROUP = 6
"""A set's chance is a sum over a few groups of cards, each looked up among that group's subsets."""

_RECURRENT_FEATURES = "events"
_CARD_MEMORY, _POSITION_MEMORY = 8, 32
_BELIEF_WIDTHS, _PUBLIC_BELIEF_WIDTHS = (16,), (64, 32)

Rows: TypeAlias = Any
"""A tensor or an array, with one row a position or one row a move."""


class Layer(NamedTuple):
    """A dense layer. Its first weights have a deviation of `gain` over the root of its inputs."""

    name: str
    inputs: int
    outputs: int
    gain: float = 2**0.5
    relu: bool = True
    biases: tuple[float, ...] | None = None
    """Its first biases, if they are not zeros."""


Stack: TypeAlias = tuple[Layer, ...]


class Outputs(NamedTuple):
    """What a network makes of some positions."""

    log_probabilities: Rows
    """One for each legal move."""
    values: Rows
    """One for each position: the discounted reward that its mover expects."""
    latent: Rows = None
    """The position's last hidden layer, for heads that exist in training alone."""
    belief: Rows = None
    """Logits by position, card and seat in turn order from the mover, if the network forms a belief."""


class Primitives(Protocol):
    """The operations on one list of positions and their legal moves."""

    def dense(self, stack: Stack, rows: Rows, plus: Rows = None) -> Rows:
        """Pass rows through layers. `plus` has a row a position, which the first layer adds to its moves."""

    def join(self, *parts: Rows) -> Rows:
        """Concatenate along the last axis. A flat part first takes the other axes of the first."""

    def legal(self, logits: Rows) -> Rows:
        """From one logit for each position and action, to a column of one for each legal move."""

    def policy(self, scores: Rows, values: Rows) -> tuple[Rows, Rows]:
        """Each move's log-probability among its position's moves, and each position's value.

        A move's first score is its logit. A second is its outlook, whose mean adds to the column `values`.
        """

    def pool(self, blocks: Rows) -> Rows:
        """Sum over the second axis."""

    def weigh_cards(self, belief: Rows, cards: Rows, features: Rows, sets: int) -> tuple[Rows, Rows]:
        """By the belief about each seat: the mean of a position's cards, and the moves' features.

        The last `sets` of those are sets of cards, and each gives way to its chance for every seat.
        """

    def cell(self, gates: Rows, memory: Rows, follows: Any) -> Rows:
        """The recurrent cell. The first half of the gates' last axis forgets, and the second half writes.

        With f as the sigmoid of the first, the new memory is (1 - f) * old + sqrt(f) * written. Where
        `follows` is true, the old memory is the new one of the row before, and elsewhere `memory`'s.
        The result is flat, as `memory` is.
        """


class Architecture(ABC):
    """A network's layers, and how they are wired. It holds no weights."""

    feature_set: str | None = None
    """The move features that it reads, or `None` for the observation."""
    memory_size = 0
    stacks: list[Stack]
    _gates: Stack

    @property
    def layers(self) -> list[Layer]:
        """In the order of a checkpoint's `state_dict`."""
        return [layer for stack in self.stacks for layer in stack]

    @abstractmethod
    def outputs(self, ops: Primitives, position: Rows, features: Rows, memory: Rows) -> Outputs:
        """The policy and the values. `memory` has already taken in these positions."""

    def belief(self, ops: Primitives, position: Rows, memory: Rows) -> Rows:
        """`Outputs.belief` alone."""
        return None

    def remember(self, ops: Primitives, position: Rows, memory: Rows, follows: Any) -> Rows:
        """Each seat's memory once it has taken in a position; see `Primitives.cell`."""
        return ops.cell(ops.dense(self._gates, position), memory, follows)


class MoveScorer(Architecture):
    """Scores every legal move with the same small network, from one of the game's sets of move features."""

    def __init__(
        self, game: Game, hidden: Sequence[int] = (64, 64), features: str = FIRST_FEATURES, memory: int = 0
    ) -> None:
        spec, hidden, players = features_of(game, features), _checked_widths(hidden), game.num_players()
        self.feature_set, self._card_size = features, spec.card_size
        self._cards = game.max_chance_outcomes() if spec.card_size else 0
        whole_number("the number of cards that move features describe", self._cards, 0, MAX_CARDS)
        self._own_size = spec.position_size - self._cards * spec.card_size
        self._sets, self._suits = spec.card_sets, spec.suits
        self._move_size = spec.move_size - spec.card_sets - spec.suits * spec.suit_size
        self.memory_size = memory * max(self._cards, 1)
        extra, pooled = players * spec.card_size if self._cards else memory, 0
        if spec.suits:  # The first layer reads one suit, and the rest read its sum over the suits.
            if len(hidden) < 2:
                raise ValueError(f"hidden must have at least two layers for the features {features!r}")
            pooled, *hidden = hidden
        context = max(64, *hidden)

        self._position = _stack("position", self._own_size + extra, context, context)
        self._value = (Layer("position_value", context, 1, gain=1, relu=False),)
        self._bias = (Layer("position_bias", context, hidden[0], gain=0.5, relu=False),)
        self._move = (
            Layer("move", self._move_size + players * spec.card_sets + pooled, hidden[0]),
            *_stack("body", *hidden),
            Layer("head", hidden[-1], 2, gain=0.01, relu=False),
        )
        self._suit = (Layer("suit", spec.suit_size, pooled, gain=1),)
        widths = _PUBLIC_BELIEF_WIDTHS if spec.public_cards else _BELIEF_WIDTHS
        self._belief = (
            *_stack("belief", spec.card_size + memory, *widths),
            Layer("belief_head", widths[-1], players, gain=0.5, relu=False),
        )
        self._gates = _gates(spec.card_size or self._own_size, memory)
        self.stacks = [self._position, self._value, self._bias, self._move]
        if self._cards:
            self.stacks.append(self._belief)
        if memory:
            self.stacks.append(self._gates)
        if spec.suits:
            self.stacks.append(self._suit)

    def outputs(self, ops: Primitives, position: Rows, features: Rows, memory: Rows) -> Outputs:
        belief = None
        if self._suits:
            blocks = features[:, self._move_size :].reshape(features.shape[0], self._suits, -1)
            features = ops.join(features[:, : self._move_size], ops.pool(ops.dense(self._suit, blocks)))
        if self._cards:
            cards = self._cards_in(position)
            belief = self._believe(ops, cards, memory)
            likely_cards, features = ops.weigh_cards(belief, cards, features, self._sets)
            position = ops.join(position[:, : self._own_size], likely_cards)
        elif memory is not None:
            position = ops.join(position, memory)
        context = ops.dense(self._position, position)
        scores = ops.dense(self._move, features, plus=ops.dense(self._bias, context))
        # A position is worth what its likely moves lead to.
        return Outputs(*ops.policy(scores, ops.dense(self._value, context)), context, belief)

    def remember(self, ops: Primitives, position: Rows, memory: Rows, follows: Any) -> Rows:
        """Where the features describe cards, each card has a memory of its own, and all share the weights."""
        return super().remember(ops, self._cards_in(position) if self._cards else position, memory, follows)

    def belief(self, ops: Primitives, position: Rows, memory: Rows) -> Rows:
        return self._believe(ops, self._cards_in(position), memory) if self._cards else None

    def _believe(self, ops: Primitives, cards: Rows, memory: Rows) -> Rows:
        return ops.dense(self._belief, cards if memory is None else ops.join(cards, memory))

    def _cards_in(self, position: Rows) -> Rows:
        return position[:, self._own_size :].reshape(-1, self._cards, self._card_size)


class Mlp(Architecture):
    """Maps the observation to a logit for every action."""

    def __init__(self, game: Game, hidden: Sequence[int] = (256, 256), memory: int = 0) -> None:
        hidden, size, self.memory_size = _checked_widths(hidden), game.observation_layout.size, memory
        self._body = _stack("module.body", size + memory, *hidden)
        self._logits = (
            Layer("module.logits", hidden[-1], game.num_distinct_actions(), gain=0.01, relu=False),
        )
        self._value = (Layer("module.value", hidden[-1], 1, gain=1, relu=False),)
        self._gates = _gates(size, memory)
        self.stacks = [self._body, self._logits, self._value]
        if memory:
            self.stacks.append(self._gates)

    def outputs(self, ops: Primitives, position: Rows, features: Rows, memory: Rows) -> Outputs:
        latent = ops.dense(self._body, position if memory is None else ops.join(position, memory))
        logits = ops.legal(ops.dense(self._logits, latent))
        return Outputs(*ops.policy(logits, ops.dense(self._value, latent)), latent)


def move_scorer(game: Game, hidden: Sequence[int] = (64, 64), features: str = FIRST_FEATURES) -> Architecture:
    """The move scorer, with layers of the widths in `hidden`, on the named set of move features."""
    return MoveScorer(game, hidden, features)


def mlp(game: Game, hidden: Sequence[int] = (256, 256)) -> Architecture:
    """The dense network, with layers of the widths in `hidden`."""
    return Mlp(game, hidden)


def recurrent(
    game: Game, hidden: Sequence[int] = (64, 64), features: str | None = None, memory: int | None = None
) -> Architecture:
    """The move scorer with a memory of so many values, or the dense network where a game has no features."""
    if features is None and game.feature_sets:
        features = _RECURRENT_FEATURES if _RECURRENT_FEATURES in game.feature_sets else FIRST_FEATURES
    if memory is None:
        memory = _CARD_MEMORY if features and features_of(game, features).card_size else _POSITION_MEMORY
    memory = whole_number("memory", memory, 1, MAX_WIDTH)
    if features is None:
        return Mlp(game, hidden, memory)
    return MoveScorer(game, hidden, features, memory)


def _stack(name: str, *widths: int) -> Stack:
    """The layers are numbered as in a `torch.nn.Sequential` with a ReLU after each."""
    return tuple(Layer(f"{name}.{2 * i}", *pair) for i, pair in enumerate(itertools.pairwise(widths)))


def _gates(inputs: int, memory: int) -> Stack:
    """At first, the values of a memory last for between 2 and 20 decisions."""
    forgetting = tuple(-3 * i / max(memory - 1, 1) for i in range(memory))
    return (Layer("gates", inputs, 2 * memory, gain=0.5, relu=False, biases=forgetting + (0.0,) * memory),)


def _checked_widths(hidden: Any) -> list[int]:
    if not isinstance(hidden, list | tuple) or not 1 <= len(hidden) <= MAX_LAYERS:
        raise ValueError(f"hidden must be a list of 1 to {MAX_LAYERS} layer widths, not {brief(hidden)}")
    return [whole_number("each width in hidden", width, 1, MAX_WIDTH) for width in hidden]
