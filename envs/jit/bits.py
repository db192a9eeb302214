"""Operations on 64-bit words: one machine instruction in a kernel, and the same result in plain Python.

Words are signed, as in the state arrays, so bit 63 is the sign. Those typed `Any` also take lanes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from cabriola.envs.jit import Function, inline_kernel
from cabriola.envs.jit.lanes import LanesType, compiled_as, lanewise
from cabriola.envs.jit.numba_internals import cgutils

_ALL = (1 << 64) - 1


def signed(word: int) -> int:
    """The low 64 bits of any integer, as a signed word."""
    return ((word + (1 << 63)) & _ALL) - (1 << 63)


def _instruction(emit: Callable[..., Any]) -> Callable[[Function], Function]:
    """Have kernels replace calls of the decorated function by the LLVM that `emit` builds."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if isinstance(signature.return_type, LanesType):
            return lanewise(emit)(context, builder, signature, arguments)
        typed = zip(arguments, signature.args, strict=True)
        return emit(builder, *(context.cast(builder, word, kind, types.int64) for word, kind in typed))

    return compiled_as(lambda first, *rest: first if isinstance(first, LanesType) else types.int64, lower)


@_instruction(lambda llvm, word, places: llvm.shl(word, places))
def shift_up(word: Any, places: int) -> Any:
    """`word << places`, for 0 to 63 places. Bits that pass the top are lost."""
    return np.left_shift(word, places, dtype=np.int64)


@_instruction(lambda llvm, word, places: llvm.lshr(word, places))
def shift_down(word: Any, places: int) -> Any:
    """`word >> places`, for 0 to 63 places, with zeros shifted in whatever the sign."""
    return np.right_shift(word, places, dtype=np.int64) & signed(_ALL >> int(places))


@_instruction(lambda llvm, index: llvm.shl(index.type(1), index))
def bit(index: Any) -> Any:
    """The word with only bit number `index` set."""
    return shift_up(1, index)


@_instruction(lambda llvm, word, index: llvm.and_(llvm.lshr(word, index), word.type(1)))
def bit_at(word: int, index: int) -> int:
    """Bit number `index` of `word`: 0 or 1."""
    return int(word) >> int(index) & 1


@_instruction(lambda llvm, a, b: llvm.add(a, b))
def wrapping_add(a: Any, b: Any) -> Any:
    """The low 64 bits of `a + b`."""
    return np.add(a, b, dtype=np.int64)


@_instruction(lambda llvm, a, b: llvm.mul(a, b))
def wrapping_multiply(a: int, b: int) -> int:
    """The low 64 bits of `a * b`."""
    return signed(int(a) * int(b))


@_instruction(lambda llvm, word: llvm.ctpop(word))
def count_bits(word: int) -> int:
    """How many bits of `word` are set."""
    return (int(word) & _ALL).bit_count()


@_instruction(lambda llvm, word: llvm.cttz(word, cgutils.true_bit))
def lowest_bit(word: int) -> int:
    """The index of the lowest set bit of a word that is not zero."""
    return (int(word) & -int(word)).bit_length() - 1


@_instruction(lambda llvm, word: llvm.and_(word, llvm.sub(word, word.type(1))))
def without_lowest_bit(word: int) -> int:
    """`word` with its lowest set bit cleared."""
    return signed(int(word) & (int(word) - 1))


@inline_kernel
def nth_bit(word: int, n: int) -> int:
    """The index of the set bit that has `n` set bits below it. It halves the word, and never branches."""
    index = 0
    for level in range(5, -1, -1):
        lower = count_bits(shift_down(word, index) & (bit(1 << level) - 1))
        beyond = int(n >= lower)
        n -= lower * beyond
        index += beyond << level
    return index


def set_bits(word: int) -> list[int]:
    """The indices of a word's set bits, for Python callers."""
    return [index for index in range(64) if bit_at(word, index)]
