"""Memory operations for kernels, which cannot allocate. Each also runs as plain Python."""

from typing import Any

import numpy as np
from numba import types

from cabriola.envs.jit import Array, Record, inline_kernel
from cabriola.envs.jit.lanes import compiled_as
from cabriola.envs.jit.numba_internals import cgutils, llvm_value


@inline_kernel
def fill(array: Array, value: float) -> None:
    """Set every element of a one-dimensional `array` to `value`."""
    for i in range(len(array)):
        array[i] = value


def _allocate_on_stack(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    length, item = signature.args[0].literal_value, context.get_data_type(signature.return_type.dtype)
    size = context.get_abi_sizeof(item)
    # `cgutils.alloca_once` would store a zero item too. For a large record, LLVM spends seconds on that.
    with builder.goto_entry_block():
        data = builder.alloca(item, size=cgutils.intp_t(length))
    cgutils.memset(builder, data, cgutils.intp_t(size * length), 0)
    array = context.make_array(signature.return_type)(context, builder)
    shape, strides = [cgutils.intp_t(length)], [cgutils.intp_t(size)]
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
    return llvm_value(array)


def _local_type(length: Any, dtype: Any) -> Any:
    return dtype.dtype[::1] if isinstance(length, types.Literal) else None


@compiled_as(_local_type, _allocate_on_stack)
def local_zeros(length: int, dtype: Any) -> Array:
    """A scratch array of `length` zeros of `dtype`. `length` must be a constant.

    It lives on the calling kernel's stack, so never return it.
    """
    return np.zeros(length, dtype)


def _copy_bytes(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    cgutils.raw_memcpy(builder, arguments[1], arguments[0], cgutils.intp_t(signature.args[0].size), 1)
    return context.get_dummy_value()


@compiled_as(lambda source, target: types.none if source == target else None, _copy_bytes)
def copy_record(source: Record, target: Record) -> None:
    """Overwrite the record `target` with `source`, which has the same type."""
    for name in source.dtype.names:
        target[name] = source[name]
