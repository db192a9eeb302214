"""Random streams for kernels: SplitMix64, whose whole state is one word."""

import numpy as np

from cabriola.envs.checks import MAX_SEED, whole_number
from cabriola.envs.jit import Array, Record, inline_kernel, record_type
from cabriola.envs.jit.bits import shift_down, signed, wrapping_add, wrapping_multiply

STREAM = record_type(word=np.int64)

_INCREMENT = signed(0x9E3779B97F4A7C15)
_FIRST_MIXER = signed(0xBF58476D1CE4E5B9)
_SECOND_MIXER = signed(0x94D049BB133111EB)


def spread_seed(seed: int | None, count: int, *purpose: int) -> Array:
    """An array of `count` unrelated seeds, made from `seed` or, for `None`, from the system's entropy.

    `purpose` is any whole numbers: callers that pass different ones get different seeds from one `seed`.
    """
    entropy = None if seed is None else whole_number("seed", seed, 0, MAX_SEED)
    words = np.random.SeedSequence(entropy, spawn_key=purpose).generate_state(count, np.uint64)
    return (words >> np.uint64(1)).astype(np.int64)


def streams(seeds: Array | list[int]) -> Array:
    """An array with a new stream for each of `seeds`. A kernel's `rng` is one element of it."""
    return np.array(seeds, np.int64).view(STREAM)


@inline_kernel
def next_word(rng: Record) -> int:
    """Advance the stream `rng`, and return 64 random bits as a signed integer."""
    rng.word = word = wrapping_add(rng.word, _INCREMENT)
    word = wrapping_multiply(word ^ shift_down(word, 30), _FIRST_MIXER)
    word = wrapping_multiply(word ^ shift_down(word, 27), _SECOND_MIXER)
    return word ^ shift_down(word, 31)


@inline_kernel
def below(rng: Record, limit: int) -> int:
    """A random whole number from 0 to `limit` - 1 from the stream `rng`, for limits far below 2**31."""
    return shift_down(wrapping_multiply(shift_down(next_word(rng), 32), limit), 32)


@inline_kernel
def uniform(rng: Record) -> float:
    """A random float in [0, 1) from the stream `rng`."""
    return shift_down(next_word(rng), 11) * 2.0**-53


@inline_kernel
def weighted(rng: Record, weights: Array) -> int:
    """A random index of `weights` from the stream `rng`, with odds in proportion to those whole numbers."""
    total = 0
    for i in range(len(weights)):
        total += weights[i]
    ticket = below(rng, total)
    index = 0
    for i in range(len(weights)):  # Counting, not stopping early, spares a mispredicted branch.
        ticket -= weights[i]
        index += ticket >= 0
    return index
