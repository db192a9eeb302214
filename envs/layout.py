"""The named parts of a flat observation."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cabriola.envs.jit import Record, inline_kernel, record_type


class Part(NamedTuple):
    """One named stretch of an observation."""

    name: str
    shape: tuple[str | int, ...]
    """Lengths, as numbers or as the names of sizes that depend on the options."""
    meaning: str
    """What its values stand for, for the docs."""
    full_only: bool = False
    """Whether `observation="basic"` leaves it out."""
    columns: tuple[str, ...] = ()
    """The names along its last axis, if that holds features."""


def offsets_type(parts: Sequence[Part]) -> np.dtype:
    """The type of a record with a field for each of `parts`, which tells kernels where that part starts.

    The fields are unsigned, so that indexing skips a sign check.
    """
    return record_type(**{part.name: np.uint16 for part in parts})


@inline_kernel
def seat_after(seat: int, turns: int, players: int) -> int:
    """The seat that moves `turns` after `seat`: `(seat + turns) % players`, for `turns` up to `players`."""
    later = seat + turns
    return later - players if later >= players else later


@inline_kernel
def place_of(seat: int, observer: int, players: int) -> int:
    """How many turns after `observer` a seat moves: `(seat - observer) % players`."""
    return seat - observer + players * (seat < observer)


@inline_kernel
def share(count: int, scale: int) -> float:
    """`count / scale`, for an observation. A constant `scale` makes it a multiplication."""
    return count * (1 / scale)


@inline_kernel
def read_count(value: float, scale: int) -> int:
    """The count, from 0 to `scale`, that `share(count, scale)` wrote as `value`."""
    return int(min(max(float(value), 0.0), 1.0) * scale + 0.5)


class ObservationLayout:
    """Where each of `parts` lies in one game's flat observation.

    The `full_only` parts are left out unless `full` is true. `sizes` gives a length to each name in the
    parts' shapes, such as `players=2`.
    """

    def __init__(self, parts: Sequence[Part], full: bool, **sizes: int) -> None:
        self.parts = tuple(part for part in parts if full or not part.full_only)
        self.shapes: dict[str, tuple[int, ...]] = {}
        """Each part's shape, by name."""
        self.slices: dict[str, slice] = {}
        """Where each part lies in the flat observation."""
        self.size = 0
        for part in self.parts:
            shape = tuple(sizes[length] if isinstance(length, str) else length for length in part.shape)
            self.shapes[part.name] = shape
            self.slices[part.name] = slice(self.size, self.size + math.prod(shape))
            self.size += math.prod(shape)

    @property
    def columns(self) -> dict[str, tuple[str, ...]]:
        """By part, the names of the features along its last axis, for the parts that hold features."""
        return {part.name: part.columns for part in self.parts if part.columns}

    def split(self, observation: Any) -> dict[str, Any]:
        """Each part's view of `observation`, by name and in its shape. Leading batch axes are kept.

        The parts of a torch or JAX array are of the same kind, on the same device, and pass gradients on.
        """
        observation = observation if hasattr(observation, "reshape") else np.asarray(observation)
        shape = tuple(observation.shape)
        if shape[-1:] != (self.size,):
            raise ValueError(f"an observation has {self.size} values, not the shape {shape}")
        return {
            name: observation[..., where].reshape(shape[:-1] + self.shapes[name])
            for name, where in self.slices.items()
        }

    def write_offsets(self, offsets: Record) -> None:
        """Write where each part starts into `offsets`, a record of `offsets_type`."""
        for name, where in self.slices.items():
            offsets[name] = where.start
