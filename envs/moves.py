"""The legal moves of a batch of observations, as one flat list, with or without their features."""

from typing import NamedTuple

import numpy as np

from cabriola.envs.checks import unknown
from cabriola.envs.engine.features import build_feature_kernels, count_moves, sample_moves, write_moves
from cabriola.envs.game import Game
from cabriola.envs.jit import Array, copied, read_only
from cabriola.envs.jit.threads import in_parallel
from cabriola.envs.kernels import FIRST_FEATURES, MoveFeatures


class Moves(NamedTuple):
    """The moves of position `i` are the entries from `starts[i]` up to `starts[i + 1]`."""

    position: Array
    """One row a position: its features, or the observation itself."""
    features: Array
    """One row a move. It has no columns where features were not asked for."""
    action: Array
    """Each move's action, in rising order within a position."""
    starts: Array

    @property
    def owner(self) -> Array:
        """For each move, the index of its position."""
        return np.arange(len(self.position)).repeat(self.starts[1:] - self.starts[:-1])

    def select(self, positions: Array) -> tuple["Moves", Array]:
        """The listed positions with their moves, and the index that each of those moves has here."""
        counts = self.starts[positions + 1] - self.starts[positions]
        starts = np.concatenate([[0], np.cumsum(counts)])
        moves = np.arange(starts[-1]) + np.repeat(self.starts[positions] - starts[:-1], counts)
        position, features = self.position.take(positions, axis=0), self.features.take(moves, axis=0)
        return Moves(position, features, self.action[moves], starts), moves

    def part(self, positions: slice) -> "Moves":
        """A view of some consecutive positions with their moves."""
        starts = self.starts[positions.start : positions.stop + 1]
        moves = slice(starts[0], starts[-1])
        return Moves(self.position[positions], self.features[moves], self.action[moves], starts - starts[0])

    def tempered(self, log_probabilities: Array, temperature: float) -> Array:
        """Odds for each move, in proportion to its probability to the power of 1 / `temperature`.

        At a temperature of 0, a position's likeliest moves have equal odds, and the others none.
        """
        if temperature == 1:
            return np.exp(log_probabilities)
        gaps = log_probabilities - np.maximum.reduceat(log_probabilities, self.starts[:-1])[self.owner]
        return np.exp(gaps.astype(np.float64) / max(temperature, 1e-300))

    def sample(self, probabilities: Array, draws: Array) -> Array:
        """The index of one move a position, picked by a draw from 0 to 1 in proportion to the numbers."""
        chosen = np.empty(len(self.position), np.int64)
        sample_moves(probabilities, self.starts, draws, chosen)
        return chosen


def list_moves(game: Game, observation: Array, mask: Array, rows: Array | None = None) -> Moves:
    """The moves that each mask allows, beside the observations. `rows` picks some of them."""
    observation, rows, action, starts = _listed(game, observation, mask, rows)
    return Moves(observation.take(rows, axis=0), np.empty((len(action), 0), np.float32), action, starts)


def move_features(
    game: Game,
    observation: Array,
    mask: Array,
    rows: Array | None = None,
    feature_set: str = FIRST_FEATURES,
    threads: int = 1,
    movers_only: bool = True,
) -> Moves:
    """Like `list_moves`, with the features of the moves and their positions from one of the game's sets.

    Without `movers_only`, a mask may be empty.
    """
    return _described(game, feature_set, *_listed(game, observation, mask, rows, movers_only), threads)


def position_features(game: Game, observation: Array, feature_set: str) -> Array:
    """The `position` of `move_features` alone, for float32 observations that the game itself wrote."""
    rows, starts = np.arange(len(observation)), np.zeros(len(observation) + 1, np.int64)
    return _described(game, feature_set, read_only(observation), rows, starts[:0], starts, 1).position


def implied_masks(game: Game, observation: Array) -> Array:
    """The mover's masks, worked out from its observations alone."""
    spec = features_of(game, FIRST_FEATURES)
    masks = np.zeros((len(observation), game.num_distinct_actions()), np.int8)
    checked = list_moves(game, observation, np.ones_like(masks)).position
    kernels = build_feature_kernels(game.name, game.engine, spec.read_observation, spec.describe)
    kernels.imply(copied(game.undealt, 2), checked, masks, game.new_scratch())
    return masks


def features_of(game: Game, feature_set: str) -> MoveFeatures:
    """The game's set of move features with this name."""
    if not game.feature_sets:
        raise ValueError(f"{game.title} has no move features: use the network 'mlp'")
    if not isinstance(feature_set, str) or feature_set not in game.feature_sets:
        raise unknown("set of move features", feature_set, game.feature_sets)
    return game.feature_sets[feature_set]


def _listed(
    game: Game, observation: Array, mask: Array, rows: Array | None, movers_only: bool = True
) -> tuple[Array, Array, Array, Array]:
    """The checked observations and rows, and the actions and starts of their moves."""
    observation, mask = np.asarray(observation, np.float32, order="C"), np.asarray(mask)
    size, actions = game.observation_layout.size, game.num_distinct_actions()
    if observation.ndim != 2 or observation.shape[1] != size or mask.shape != (len(observation), actions):
        raise ValueError(
            f"{game!r} has observations of {size} values and masks of {actions}, "
            f"but these have the shapes {observation.shape} and {mask.shape}"
        )
    observation = read_only(observation)  # One type of array, so one compiled kernel.
    mask = read_only(np.asarray(mask if mask.dtype == np.int8 else mask != 0, np.int8, order="C"))
    rows = np.arange(len(observation)) if rows is None else rows
    starts = np.empty(len(rows) + 1, np.int64)
    finite, playable = count_moves(observation, mask, rows, starts)
    if not finite:
        raise ValueError("an observation holds NaN or infinity")
    if movers_only and not playable:
        raise ValueError("an action mask allows no action: the game is over, or it is another seat's turn")
    action = np.empty(starts[-1], np.int64)
    write_moves(mask, rows, action)
    return observation, rows, action, starts


def _described(
    game: Game, feature_set: str, observation: Array, rows: Array, action: Array, starts: Array, threads: int
) -> Moves:
    spec = features_of(game, feature_set)
    position = np.empty((len(rows), spec.position_size), np.float32)
    moves = Moves(position, np.empty((len(action), spec.move_size), np.float32), action, starts)
    describe = build_feature_kernels(game.name, game.engine, spec.read_observation, spec.describe).describe

    def describe_share(start: int, stop: int) -> bool:
        return describe(copied(game.undealt, 3), observation, rows, *moves, game.new_scratch(), start, stop)

    if not all(in_parallel(describe_share, len(rows), threads)):
        raise ValueError("an action mask allows a move that is not legal in its observation")
    return moves
