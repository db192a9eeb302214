"""A set of actions as an array of words, one bit an action."""

import numpy as np

from cabriola.envs.jit import Array, Record, inline_kernel
from cabriola.envs.jit.bits import (
    bit,
    bit_at,
    count_bits,
    lowest_bit,
    nth_bit,
    shift_down,
    shift_up,
    without_lowest_bit,
)
from cabriola.envs.jit.lanes import store, unpack
from cabriola.envs.rng import below

_CHUNK = 32


def words_for(actions: int) -> int:
    """How many int64 words a set of so many `actions` takes. One is spare, so `allow_many` needs no check."""
    return (actions - 1) // 64 + 2


@inline_kernel
def allow(legal: Array, action: int) -> None:
    """Add `action` to the set `legal`."""
    legal[action >> 6] |= bit(action & 63)


@inline_kernel
def allow_many(legal: Array, first_action: int, choices: int) -> None:
    """Add `first_action + i` to the set `legal`, for each set bit `i` of the word `choices`."""
    word, place = np.uint32(first_action >> 6), first_action & 63
    legal[word] |= shift_up(choices, place)
    legal[word + 1] |= shift_down(shift_down(choices, 1), 63 - place)


@inline_kernel
def is_allowed(legal: Array, action: int) -> bool:
    """Whether the set `legal` holds `action`, which may be any whole number."""
    return 0 <= action < 64 * len(legal) and bit_at(legal[action >> 6], action & 63) == 1


@inline_kernel
def write_list(legal: Array, out: Array) -> int:
    """Write the actions of the set `legal` into `out` in rising order, and return how many there are."""
    count = 0
    for index in range(len(legal)):
        word = legal[index]
        while word:
            out[count] = 64 * index + lowest_bit(word)
            count += 1
            word = without_lowest_bit(word)
    return count


@inline_kernel
def write_mask(legal: Array, mask: Array) -> None:
    """Overwrite the int8 array `mask` with 1 for each action of the set `legal`, and 0 for the others."""
    last = len(mask) - _CHUNK
    if last < 0:
        for action in range(len(mask)):
            mask[action] = bit_at(legal[0], action)
        return
    for index in range(len(mask) >> 6):
        store(unpack(legal[index], _CHUNK), mask, 64 * index)
        store(unpack(legal[index] >> _CHUNK, _CHUNK), mask, 64 * index + _CHUNK)
    for start in (max(last - _CHUNK, 0), last):  # What is left over, by chunks that overlap those before.
        low, high, place = legal[start >> 6], legal[(start >> 6) + 1], start & 63
        store(unpack(shift_down(low, place) | shift_up(shift_up(high, 1), 63 - place), _CHUNK), mask, start)


@inline_kernel
def random_member(legal: Array, rng: Record) -> int:
    """A uniformly random action of the set `legal`, which is not empty, drawn from the stream `rng`."""
    count = 0
    for index in range(len(legal)):
        count += count_bits(legal[index])
    ticket = below(rng, count)
    chosen = skipped = seen = 0
    for index in range(len(legal)):  # Counting, not stopping early, spares a mispredicted branch.
        seen += count_bits(legal[index])
        passed = int(seen <= ticket)
        chosen += passed
        skipped = max(skipped, seen * passed)
    return 64 * chosen + nth_bit(legal[chosen], ticket - skipped)
