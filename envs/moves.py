"""The legal moves of a batch of observations, as one flat list, with or without their features."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cabriola.envs.engine.single import Engine
from cabriola.envs.game import Game
from cabriola.envs.jit import Array, copied, entry_kernel
from cabriola.envs.jit.threads import in_parallel
from cabriola.envs.kernels import MoveFeatures


class Moves(NamedTuple):
    """The moves of position `i` are the entries from `starts[i]` up to `starts[i + 1]`."""

    position: Array
    """One row a position: its features, or the observation itself."""
    features: Array
    """One row a move. It has no columns where features were not asked for."""
    action: Array
    starts: Array

    @property
    def owner(self) -> Array:
        """For each move, the index of its position."""
        return np.repeat(np.arange(len(self.position)), np.diff(self.starts))

    def select(self, positions: Array) -> "Moves":
        counts = self.starts[positions + 1] - self.starts[positions]
        starts = _starts(counts)
        moves = np.arange(starts[-1]) + np.repeat(self.starts[positions] - starts[:-1], counts)
        return Moves(self.position[positions], self.features.take(moves, axis=0), self.action[moves], starts)

    def keep(self, kept: Array) -> "Moves":
        """The moves that a boolean array marks."""
        moves = np.flatnonzero(kept)
        starts = np.searchsorted(moves, self.starts)
        return Moves(self.position, self.features.take(moves, axis=0), self.action[moves], starts)

    def tempered(self, log_probabilities: Array, temperature: float) -> Array:
        """Odds for each move, in proportion to its probability to the power of 1 / `temperature`.

        At a temperature of 0, a position's likeliest moves have equal odds, and the others none.
        """
        if temperature == 1:
            return np.exp(log_probabilities)
        gaps = log_probabilities - np.maximum.reduceat(log_probabilities, self.starts[:-1])[self.owner]
        return np.exp(gaps.astype(np.float64) / max(temperature, 1e-300))

    def sample(self, probabilities: Array, rng: np.random.Generator) -> Array:
        """The index of one move a position, given a probability for every move."""
        edges = np.concatenate([[0], np.cumsum(probabilities, dtype=np.float64)])
        low, high = edges[self.starts[:-1]], edges[self.starts[1:]]
        picks = np.searchsorted(edges, low + (high - low) * rng.random(len(low)), side="right") - 1
        return np.clip(picks, self.starts[:-1], self.starts[1:] - 1)


def list_moves(game: Game, observation: Array, mask: Array) -> Moves:
    """The moves that each mask allows, beside the observations."""
    observation, mask = np.array(observation, np.float32, order="C"), np.asarray(mask)
    size, actions = game.observation_layout.size, game.num_distinct_actions()
    if observation.ndim != 2 or observation.shape[1] != size or mask.shape != (len(observation), actions):
        raise ValueError(
            f"{game!r} has observations of {size} values and masks of {actions}, "
            f"but these have the shapes {observation.shape} and {mask.shape}"
        )
    if not np.isfinite(observation).all():
        raise ValueError("an observation holds NaN or infinity")
    allowed = np.flatnonzero(mask != 0)
    starts = np.searchsorted(allowed, np.arange(len(mask) + 1) * actions)
    if not np.diff(starts).all():
        raise ValueError("an action mask allows no action: the game is over, or it is another seat's turn")
    return Moves(observation, np.zeros((len(allowed), 0), np.float32), allowed % actions, starts)


def move_features(game: Game, observation: Array, mask: Array, threads: int = 1) -> Moves:
    """The moves that each mask allows, with the game's features of them and of their positions."""
    spec = _features_of(game)
    listed = list_moves(game, observation, mask)
    moves = listed._replace(
        position=np.zeros((len(listed.position), spec.position_size), np.float32),
        features=np.zeros((len(listed.action), spec.move_size), np.float32),
    )
    describe = _build_kernels(game.name, game.engine, spec).describe

    def describe_share(start: int, stop: int) -> bool:
        room = copied(game.undealt, 3)
        return describe(room, listed.position, *moves, game.new_scratch(), start, stop)

    if not all(in_parallel(describe_share, len(listed.position), threads)):
        raise ValueError("an action mask allows a move that is not legal in its observation")
    return moves


def implied_masks(game: Game, observation: Array) -> Array:
    """The mover's masks, worked out from its observations alone."""
    spec = _features_of(game)
    masks = np.zeros((len(observation), game.num_distinct_actions()), np.int8)
    checked = list_moves(game, observation, np.ones_like(masks)).position
    _build_kernels(game.name, game.engine, spec).imply(
        copied(game.undealt, 2), checked, masks, game.new_scratch()
    )
    return masks


def _features_of(game: Game) -> MoveFeatures:
    if game.move_features is None:
        raise ValueError(f"{game.title} has no move features: use the network 'mlp'")
    return game.move_features


def _starts(counts: Array) -> Array:
    return np.concatenate([[0], np.cumsum(counts)])


class _Kernels(NamedTuple):
    """Both take `room`: the undealt state, and then spare records."""

    describe: Callable[..., bool]
    imply: Callable[..., None]


@functools.cache
def _build_kernels(name: str, engine: Engine, spec: MoveFeatures) -> _Kernels:
    legal_actions = engine.legal_actions
    read_observation, describe_position = spec.read_observation, spec.describe

    @entry_kernel(name)
    def describe(
        room: Array,
        observation: Array,
        position: Array,
        features: Array,
        action: Array,
        starts: Array,
        scratch: Array,
        start: int,
        stop: int,
    ) -> bool:
        for i in range(start, stop):
            room[1] = room[0]
            read_observation(observation[i], room[1])
            first, last = starts[i], starts[i + 1]
            found = first
            for k in range(legal_actions(room[1], scratch)):
                found += found < last and scratch[k] == action[found]
            if found < last:
                return False
            room[2] = room[1]
            describe_position(room[1], room[2], action[first:last], position[i], features[first:last])
        return True

    @entry_kernel(name)
    def imply(room: Array, observation: Array, masks: Array, scratch: Array) -> None:
        for i in range(len(observation)):
            room[1] = room[0]
            read_observation(observation[i], room[1])
            for k in range(legal_actions(room[1], scratch)):
                masks[i, scratch[k]] = 1

    return _Kernels(describe, imply)
