"""The operations on float lanes that a network's layers are made of."""

from typing import Any

import numpy as np
from llvmlite import ir

from cabriola.envs.jit.lanes import Lanes, compiled_as, lanewise


def _emit_multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return builder.fadd(builder.fmul(a, b, flags=("contract",)), c, flags=("contract",))


@compiled_as(lambda a, b, c: a, lanewise(_emit_multiply_add))
def multiply_add(a: Lanes, b: Any, c: Lanes) -> Lanes:
    """`a * b + c`, in one instruction where the processor has it. `b` is lanes or a number."""
    return a * b + c


def _emit_rectified(builder: Any, chunk: Any) -> Any:
    zeros = ir.Constant(chunk.type, None)
    return builder.select(builder.fcmp_ordered("<", chunk, zeros), zeros, chunk)


@compiled_as(lambda lanes: lanes, lanewise(_emit_rectified))
def rectified(lanes: Lanes) -> Lanes:
    """ReLU. NaN stays NaN."""
    return np.maximum(lanes, 0)
