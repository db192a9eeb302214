"""What agents, the search and the collector need of a network, whether torch or the kernels run it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np

from cabriola.agents.networks.architectures import LOWEST_LOG_ODDS
from cabriola.envs import Game
from cabriola.envs.jit import Array
from cabriola.envs.jit.threads import in_parallel
from cabriola.envs.moves import Moves, list_moves, move_features, position_features

T = TypeVar("T")

_POSITIONS_WORTH_A_THREAD = 48


def odds_by_seat(logits: Array) -> Array:
    """From a belief's logits by position, card and seat, to odds by position, seat and card."""
    by_seat = np.ascontiguousarray(logits.swapaxes(1, 2))
    return np.exp(np.maximum(by_seat - by_seat.max(axis=2, keepdims=True), LOWEST_LOG_ODDS))


class Model(ABC):
    """A network with its weights. These methods take and give arrays, and keep no gradients."""

    game: Game
    """The game with the observation that the network reads."""
    spec: dict[str, Any]
    """The name and options that build it again."""
    reward = "score"
    """The reward that its values are in."""
    feature_set: str | None = None
    """The move features that it reads, or `None` for the observation."""
    memory_size = 0
    is_thread_safe = False
    """Whether several threads may run it at once, with results that do not depend on how rows are shared."""

    def in_shares(self, work: Callable[[slice, int], T], positions: int, threads: int) -> list[T]:
        """The results of `work(share, threads for its features)`, on shares that cover so many positions."""
        if not self.is_thread_safe:
            return [work(slice(None), threads)]
        threads = min(threads, positions // _POSITIONS_WORTH_A_THREAD)
        return in_parallel(lambda start, stop: work(slice(start, stop), 1), positions, threads)

    def list_moves(
        self, observation: Array, mask: Array, rows: Array | None = None, threads: int = 1
    ) -> Moves:
        """The network's inputs for a batch of observations and masks, or for the listed `rows` of it."""
        if self.feature_set is None:
            return list_moves(self.game, observation, mask, rows)
        return move_features(self.game, observation, mask, rows, self.feature_set, threads)

    def list_positions(self, observation: Array) -> Array:
        """The `position` of `list_moves` alone, which is all that a memory takes in."""
        if self.feature_set is None:
            return observation
        return position_features(self.game, observation, self.feature_set)

    def under(self, game: Game) -> Self:
        """The same weights, reading positions by the rules of `game`, which must have the same encoding."""
        if game == self.game:
            return self
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), game=game)
        return twin

    @abstractmethod
    def infer(self, moves: Moves, memory: Array | None = None) -> tuple[Array, Array]:
        """Each move's log-probability and each position's value.

        `memory` is what `next_memory` gave for these positions. Without it, each is its seat's first.
        """

    @property
    def has_belief(self) -> bool:
        """Whether it works out from public evidence who holds each card."""
        return self.feature_set is not None and self.game.feature_sets[self.feature_set].public_cards

    def card_odds(self, position: Array, memory: Array | None) -> Array:
        """That belief, as odds by position, seat from the mover on, and card. It rules no card out."""
        return odds_by_seat(self._belief_logits(position, memory))

    def _belief_logits(self, position: Array, memory: Array | None) -> Array:
        raise NotImplementedError

    @abstractmethod
    def next_memory(self, position: Array, memory: Array, follows: Array | None = None) -> Array:
        """Each row of `memory` after it has taken in that row of `position`.

        A row that `follows` marks goes on from the result of the row before it instead.
        """

    @abstractmethod
    def weights(self) -> dict[str, Array]:
        """The `state_dict`, in its order, as arrays only to be read."""
