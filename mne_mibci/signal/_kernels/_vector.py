"""Eight float64 values as one number, with ``+``, ``-``, ``*`` and `exceeds`.

The loops over a spline's channels, or the samples between two knots, are too short
for numba to vectorise. LLVM splits these vectors to fit any processor. Nothing checks
bounds: callers pad their arrays to whole vectors.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
)

LANES = 8
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_INDEX = ir.IntType(32)


class _VectorType(types.Type):
    pass


_VECTOR = _VectorType("mne_mibci.vector")
register_model(_VectorType)(
    lambda dmm, kind: models.PrimitiveModel(dmm, kind, _DOUBLES)
)


def _instruction(typer: Callable) -> Callable:
    """Define an intrinsic, which kernels call without the first argument."""
    return intrinsic(typer)


def _broadcast(builder: Any, value: Any) -> Any:
    if value.type == _DOUBLES:
        return value
    first = builder.insert_element(_DOUBLES(None), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))


def _define(operation: Any, name: str) -> None:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = (_broadcast(builder, one) for one in args)
        return getattr(builder, name)(*operands, flags=["contract"])

    def result(left: Any, right: Any) -> Any:
        return _VECTOR if _VECTOR in (left, right) else None

    type_callable(operation)(lambda context: result)
    for kinds in ((_VECTOR,) * 2, (_VECTOR, types.float64), (types.float64, _VECTOR)):
        lower_builtin(operation, *kinds)(generate)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


def _pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, args[0])
    # The compiler cannot see that rows are one vector long, and would multiply.
    unit = ir.DoubleType() if kind.ndim == 1 else _DOUBLES
    first = builder.gep(builder.bitcast(array.data, unit.as_pointer()), [args[1]])
    return builder.bitcast(first, _DOUBLES.as_pointer())


@_instruction
def load(typing_context: Any, array: Any, index: Any) -> Any:
    """Read a row of a contiguous (n, lanes) array, or a flat one from ``index`` on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args), align=8)

    return _VECTOR(array, types.int64), generate


@_instruction
def store(typing_context: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write where `load` reads."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, signature, args), align=8)

    return types.void(array, types.int64, _VECTOR), generate


@_instruction
def ramp(typing_context: Any, step: Any) -> Any:
    """Give 0, ``step``, 2 ``step`` and so on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        counts = _DOUBLES([float(lane) for lane in range(LANES)])
        return builder.fmul(counts, _broadcast(builder, args[0]))

    return _VECTOR(types.float64), generate


@_instruction
def exceeds(typing_context: Any, left: Any, right: Any) -> Any:
    """Give a word with a bit for each lane, set where ``left`` is the greater."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *args), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.uint64(_VECTOR, _VECTOR), generate
