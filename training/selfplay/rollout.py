"""What the collector hands to the learner."""

import dataclasses
from typing import NamedTuple

import numpy as np
from torch import Tensor

from cabriola.agents.networks.modules import Inputs
from cabriola.envs.jit import Array
from cabriola.envs.moves import Moves
from cabriola.training.selfplay.advantages import NO_DECISION, generalised_advantages


@dataclasses.dataclass(frozen=True)
class Rollout:
    """The learner's decisions in order of play, as arrays with one row each."""

    moves: Moves
    """Each `position`, and the `features` and `action` of its moves, from `starts[row]` to the next start."""
    log_probabilities: Array
    """One for each legal move, under the policy that played."""
    chosen: Array
    """The index, among all the moves, of the one that was played."""
    game: Array
    """The game's index in the batch."""
    seat: Array
    """The seat that decided."""
    value: Array
    """The network's value estimate when it played."""
    reward: Array
    """What the seat was paid up to its next decision, whoever moved."""
    done: Array
    """Whether the game ended before the seat's next decision."""
    following: Array
    """The row of the seat's next decision, or -1."""
    episode_start: Array
    """Whether this is the seat's first decision of its game."""
    memory: Array
    """What the seat remembered before it saw the position. It has no columns for a network without memory."""
    hidden_cards: Array | None = None
    """How many of each card every rival held, by rival in turn order. It needs `needs_hidden_cards`."""
    own_cards: Array | None = None
    """The same for the mover."""

    def __len__(self) -> int:
        return len(self.chosen)

    @property
    def known(self) -> Array:
        """Where the outcome is known. A seat's last decision in a game that is still going has none yet."""
        return self.done | (self.following != NO_DECISION)

    def advantages(self, gamma: float, gae_lambda: float, values: Array | None = None) -> Array:
        """Generalised advantage estimates by seat, from `values` or else `value`; 0 where not known."""
        values = self.value if values is None else np.ascontiguousarray(values, np.float32)
        if values.shape != self.value.shape:
            raise ValueError(f"values must have the shape {self.value.shape}, not {values.shape}")
        return generalised_advantages(self.reward, values, self.following, self.known, gamma, gae_lambda)

    def shuffled(self, rng: np.random.Generator) -> Array:
        """The known rows in a random order. With a memory, each seat's rows stay together and in order."""
        rows = np.flatnonzero(self.known)
        if not self.memory.shape[1]:
            return rows[rng.permutation(len(rows))]
        tracks, track = np.unique((self.game * (self.seat.max() + 1) + self.seat)[rows], return_inverse=True)
        return rows[np.argsort(rng.permutation(len(tracks))[track], kind="stable")]


class Minibatch(NamedTuple):
    """Some of a rollout's decisions, as tensors on the learner's device."""

    inputs: Inputs
    """`position` has a row a position. `features`, `action` and `owner`, its position, have one a move."""
    old_log_probabilities: Tensor
    """One for each legal move, under the policy that played."""
    chosen: Tensor
    """For each position, the index of the move that was played."""
    old_values: Tensor
    """The value estimates when the moves were played."""
    advantages: Tensor
    """One for each position. They are not normalised."""
    returns: Tensor
    """The targets of the value estimates."""
    hidden_cards: Tensor | None
    """As in the rollout."""
    memory: Tensor | None
    rows: Array
    """The decisions' rows in the rollout, for its other columns."""
    moves: Moves
    """`inputs` as arrays."""
    follows: Array
    """Where a decision is its seat's next after the one in the row before."""
    own_cards: Tensor | None
