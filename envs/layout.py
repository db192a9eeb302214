"""The named parts of a flat observation."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cabriola.envs.jit import Array, Record, inline_kernel, record_type


class Part(NamedTuple):
    name: str
    shape: tuple[str | int, ...]
    """Lengths, as numbers or as the names of sizes that depend on the options."""
    meaning: str
    full_only: bool = False


def offsets_type(parts: Sequence[Part]) -> np.dtype:
    """The record that tells kernels where each part starts. Unsigned, so indexing skips a sign check."""
    return record_type(**{part.name: np.uint16 for part in parts})


@inline_kernel
def seat_after(seat: int, turns: int, players: int) -> int:
    """The seat up to one round after `seat`. It is `%` without the division."""
    later = seat + turns
    return later - players if later >= players else later


@inline_kernel
def place_of(seat: int, observer: int, players: int) -> int:
    """How many turns after the observer a seat sits."""
    return seat - observer + players * (seat < observer)


@inline_kernel
def share(count: int, scale: int) -> float:
    """`count / scale`. A constant scale spares the division, and float32 hides the difference."""
    return count * (1 / scale)


@inline_kernel
def read_count(value: float, scale: int) -> int:
    """The count that was written as a `share` of `scale`."""
    return int(min(max(float(value), 0.0), 1.0) * scale + 0.5)


class ObservationLayout:
    """Where each part of one game's observation lies."""

    def __init__(self, parts: Sequence[Part], full: bool, **sizes: int) -> None:
        self.parts = tuple(part for part in parts if full or not part.full_only)
        self.shapes: dict[str, tuple[int, ...]] = {}
        self.slices: dict[str, slice] = {}
        self.size = 0
        for part in self.parts:
            shape = tuple(sizes[length] if isinstance(length, str) else length for length in part.shape)
            self.shapes[part.name] = shape
            self.slices[part.name] = slice(self.size, self.size + math.prod(shape))
            self.size += math.prod(shape)

    def split(self, observation: Array) -> dict[str, Array]:
        """Shaped views of the parts of one observation, or of a batch."""
        observation = np.asarray(observation)
        if observation.shape[-1:] != (self.size,):
            raise ValueError(f"an observation has {self.size} values, not the shape {observation.shape}")
        return {
            name: observation[..., where].reshape(observation.shape[:-1] + self.shapes[name])
            for name, where in self.slices.items()
        }

    def write_offsets(self, offsets: Record) -> None:
        for name, where in self.slices.items():
            offsets[name] = where.start
