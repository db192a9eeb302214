"""Memory operations for kernels, which cannot allocate. Each also runs as plain Python."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from cabriola.envs.jit import Array, Record, inline_kernel


@inline_kernel
def fill(array: Array, value: float) -> None:
    for i in range(len(array)):
        array[i] = value


def local_floats(length: int) -> Array:
    """Zeroed float32 scratch of a constant length. It lives on a kernel's stack, so never return it."""
    return np.zeros(length, np.float32)


_FLOATS = types.float32[::1]
type_callable(local_floats)(
    lambda context: lambda length: _FLOATS if isinstance(length, types.Literal) else None
)


@lower_builtin(local_floats, types.Integer)
def _allocate_on_stack(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    length, item = signature.args[0].literal_value, context.get_data_type(types.float32)
    data = cgutils.alloca_once(builder, item, size=length)
    cgutils.memset(builder, data, cgutils.intp_t(4 * length), 0)
    array = context.make_array(_FLOATS)(context, builder)
    shape, strides = [cgutils.intp_t(length)], [cgutils.intp_t(4)]
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=4, meminfo=None)
    return array._getvalue()


def copy_record(source: Record, target: Record) -> None:
    for name in source.dtype.names:
        target[name] = source[name]


type_callable(copy_record)(lambda context: lambda source, target: types.none if source == target else None)


@lower_builtin(copy_record, types.Record, types.Record)
def _copy_bytes(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    cgutils.raw_memcpy(builder, arguments[1], arguments[0], cgutils.intp_t(signature.args[0].size), 1)
    return context.get_dummy_value()
