"""Short vectors for kernels: one instruction works on every lane.

LLVM unrolls a loop over twelve tokens or fifteen goats before it thinks of vectorising it, so kernels ask
for vectors outright. They take `& | ^ ~ + - *` and comparisons, with each other or with one number. In plain
Python, lanes are NumPy arrays, and each function's Python body says what its compiled form does.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from cabriola.envs.jit import Array, Function
from cabriola.envs.jit.numba_internals import cgutils

Lanes: TypeAlias = Any

_BIT, _INDEX, _WORD = ir.IntType(1), ir.IntType(32), ir.IntType(64)


class LanesType(types.Type):
    """Compiled lanes are a row of *chunks*, each a vector of a size that processors have.

    LLVM takes vectors of other sizes apart. Where the lanes don't fill the chunks, the last two overlap.
    """

    def __init__(self, dtype: types.Type, count: int) -> None:
        self.dtype, self.count = dtype, count
        self.width = 32 if count == 32 else 8 if count > 12 else min(count, 4)
        self.starts = [min(start, count - self.width) for start in range(0, count, self.width)]
        super().__init__(f"{dtype}x{count}")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        chunk = ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.width)
        super().__init__(manager, kind, ir.ArrayType(chunk, len(kind.starts)))


def compiled_as(typer: Callable[..., Any], emit: Callable[..., Any]) -> Callable[[Function], Function]:
    """A decorator that gives a Python function a compiled form.

    `typer(*argument_types)` gives the result's type, or `None` to refuse those types. `emit` builds the LLVM,
    and is called like a function of numba's `lower_builtin`.
    """

    def register(function: Function) -> Function:
        type_callable(function)(lambda context: functools.wraps(function)(lambda *kinds: typer(*kinds)))
        lower_builtin(function, types.VarArg(types.Any))(emit)
        return function

    return register


def lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """The lowering that applies `emit(builder, *chunks)`, with every operand in the first one's type."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        typed = zip(arguments, signature.args, strict=True)
        operands = [_chunks(context, builder, value, kind, signature.args[0]) for value, kind in typed]
        return cgutils.pack_array(builder, [emit(builder, *chunks) for chunks in zip(*operands, strict=True)])

    return lower


def _chunks(context: Any, builder: Any, value: Any, kind: types.Type, wanted: LanesType) -> list[Any]:
    """Lanes converted to another element type, or a number copied to every lane."""
    vector = context.get_value_type(wanted).element
    if not isinstance(kind, LanesType):
        first = builder.insert_element(
            vector(None), context.cast(builder, value, kind, wanted.dtype), _INDEX(0)
        )
        return [builder.shuffle_vector(first, first, ir.VectorType(_INDEX, wanted.width)(None))] * len(
            wanted.starts
        )
    if wanted.dtype == types.float32 and kind != wanted:
        convert = builder.uitofp if kind.dtype == types.boolean else builder.sitofp
    else:
        convert = builder.zext if kind.dtype == types.boolean else builder.sext
    chunks = cgutils.unpack_tuple(builder, value, len(kind.starts))
    return chunks if kind == wanted else [convert(chunk, vector) for chunk in chunks]


def _sized(dtype: types.Type, count: types.Type) -> LanesType | None:
    """Refusing a plain integer makes numba try again with the constant."""
    return LanesType(dtype, count.literal_value) if isinstance(count, types.Literal) else None


def _addresses(context: Any, builder: Any, array: Any, kind: Any, first: Any, lanes: LanesType) -> list[Any]:
    view, pointer = (
        context.make_array(kind)(context, builder, array),
        context.get_value_type(lanes).element.as_pointer(),
    )
    if context.enable_boundscheck:
        for index in (first, builder.add(first, _WORD(lanes.count - 1))):
            cgutils.do_boundscheck(context, builder, index, view.nitems)
    return [
        builder.bitcast(builder.gep(view.data, [builder.add(first, _WORD(start))]), pointer)
        for start in lanes.starts
    ]


def _emit_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    addresses = _addresses(context, builder, arguments[0], signature.args[0], _WORD(0), signature.return_type)
    return cgutils.pack_array(builder, [builder.load(address, align=1) for address in addresses])


@compiled_as(lambda array, count: _sized(array.dtype, count) if array.is_c_contig else None, _emit_load)
def load(array: Array, count: int) -> Lanes:
    """The first `count` elements of a contiguous `array`, as lanes. `count` must be a constant."""
    return array.reshape(-1)[:count].copy()


def _emit_store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (lanes, array, start), (lanes_kind, array_kind, start_kind) = arguments, signature.args
    stored, first = (
        LanesType(array_kind.dtype, lanes_kind.count),
        context.cast(builder, start, start_kind, types.int64),
    )
    addresses = _addresses(context, builder, array, array_kind, first, stored)
    for chunk, address in zip(_chunks(context, builder, lanes, lanes_kind, stored), addresses, strict=True):
        builder.store(chunk, address, align=1)
    return context.get_dummy_value()


@compiled_as(lambda lanes, array, start: types.none if array.is_c_contig else None, _emit_store)
def store(lanes: Lanes, array: Array, start: int) -> None:
    """Write `lanes` into a contiguous `array` from the flat index `start` on, converted to its type."""
    array.reshape(-1)[start : int(start) + len(lanes)] = lanes


def _emit_floats(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return cgutils.pack_array(
        builder, _chunks(context, builder, arguments[0], signature.args[0], signature.return_type)
    )


@compiled_as(lambda lanes: LanesType(types.float32, lanes.count), _emit_floats)
def floats(lanes: Lanes) -> Lanes:
    """Integer or boolean `lanes` as float32."""
    return lanes.astype(np.float32)


def _emit_pack(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    word, kind = _WORD(0), signature.args[0]
    for start, chunk in zip(kind.starts, cgutils.unpack_tuple(builder, arguments[0]), strict=True):
        bits = builder.zext(builder.bitcast(chunk, ir.IntType(kind.width)), _WORD)
        word = builder.or_(word, builder.shl(bits, _WORD(start)))
    return word


@compiled_as(lambda truths: types.int64 if truths.dtype == types.boolean else None, _emit_pack)
def pack(truths: Lanes) -> int:
    """Up to 32 truth values as the bits of a word."""
    return sum(1 << int(lane) for lane in np.flatnonzero(truths))


def _emit_unpack(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, word = signature.return_type, context.cast(builder, arguments[0], signature.args[0], types.int32)
    if kind.width == 32:
        return cgutils.pack_array(builder, [builder.bitcast(word, ir.VectorType(_BIT, 32))])
    copies = _chunks(context, builder, word, types.int32, LanesType(types.int32, kind.count))[0]
    own_bits = [copies.type([1 << (start + lane) for lane in range(kind.width)]) for start in kind.starts]
    return cgutils.pack_array(
        builder, [builder.icmp_signed("==", builder.and_(copies, own), own) for own in own_bits]
    )


@compiled_as(lambda word, count: _sized(types.boolean, count), _emit_unpack)
def unpack(word: int, count: int) -> Lanes:
    """The low bits of a word as up to 32 truth values. `count` must be a constant."""
    return (np.int64(word) >> np.arange(count) & 1).astype(np.bool_)


def _emit_total(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    chunk, number = (
        functools.reduce(builder.fadd, cgutils.unpack_tuple(builder, arguments[0])),
        ir.FloatType(),
    )
    name = f"llvm.vector.reduce.fadd.v{signature.args[0].width}f32"
    reduce = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(number, [number, chunk.type]), name
    )
    return builder.call(reduce, [number(-0.0), chunk], fastmath=("reassoc",))


@compiled_as(
    lambda lanes: types.float32 if lanes.dtype == types.float32 and not lanes.count % lanes.width else None,
    _emit_total,
)
def total(lanes: Lanes) -> np.float32:
    """The sum of float lanes whose chunks don't overlap."""
    return lanes.sum()


def _register_operator(name: str, emit: Callable[..., Any], compares: bool = False) -> None:
    """The lanes must come first."""

    def typer(left: Any, right: Any) -> LanesType | None:
        if not isinstance(left, LanesType):
            return None
        return LanesType(types.boolean, left.count) if compares else left

    for operation in [name] if compares else [name, "i" + name.rstrip("_")]:
        type_callable(getattr(operator, operation))(lambda context: typer)
        lower_builtin(getattr(operator, operation), LanesType, types.Any)(lanewise(emit))


def _is_real(chunk: Any) -> bool:
    return isinstance(chunk.type.element, ir.FloatType)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda llvm, a, b: getattr(llvm, f"f{name}" if _is_real(a) else name)(a, b)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda llvm, a, b: (llvm.fcmp_ordered if _is_real(a) else llvm.icmp_signed)(sign, a, b)


for _name in ("add", "sub", "mul", "and_", "or_", "xor"):
    _register_operator(_name, _arithmetic(_name))
for _name, _sign in {"eq": "==", "ne": "!=", "lt": "<", "gt": ">"}.items():
    _register_operator(_name, _comparison(_sign), compares=True)

type_callable(operator.invert)(lambda context: lambda lanes: lanes if isinstance(lanes, LanesType) else None)
lower_builtin(operator.invert, LanesType)(lanewise(lambda llvm, chunk: llvm.not_(chunk)))
