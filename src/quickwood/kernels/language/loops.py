"""Step through rows a vector at a time."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, imputils
from numba.extending import intrinsic, lower_builtin, models, register_model

from .memory import I64
from .vectors import (
    I32,
    LANES,
    MASK,
    broadcast,
    constant_lanes,
    emitting,
)


class _StridesType(types.SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("Strides", types.int64)


@register_model(_StridesType)
class _StridesModel(models.StructModel):
    def __init__(self, manager: Any, kind: _StridesType) -> None:
        members = [("next", types.EphemeralPointer(types.int64)), ("end", types.int64)]
        super().__init__(manager, kind, members)


@intrinsic
def strides(_: Any, begin: Any, end: Any) -> Any:
    """range(begin, end, LANES), without working out its length first."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        state = context.make_helper(builder, signature.return_type)
        state.next, state.end = cgutils.alloca_once_value(builder, values[0]), values[1]
        return state._getvalue()

    return _StridesType()(types.int64, types.int64), emit


@lower_builtin("iternext", _StridesType)
@imputils.iternext_impl(imputils.RefType.UNTRACKED)
def _next_stride(
    context: Any, builder: ir.IRBuilder, signature: Any, values: Any, result: Any
) -> None:
    state = context.make_helper(builder, signature.args[0], values[0])
    current = builder.load(state.next)
    builder.store(builder.add(current, I64(LANES), flags=["nsw"]), state.next)
    result.set_valid(builder.icmp_signed("<", current, state.end))
    result.yield_(current)


@intrinsic
def padded(_: Any, count: Any) -> Any:
    """count, rounded up to whole vectors."""
    emit = emitting(lambda builder, x: builder.and_(builder.add(x, I64(LANES - 1)), I64(-LANES)))
    return types.int64(types.int64), emit


@intrinsic
def first_lanes(_: Any, count: Any) -> Any:
    """A mask of the lanes below count."""

    def emit(builder: ir.IRBuilder, count: ir.Value) -> ir.Value:
        limit = broadcast(builder, builder.trunc(count, I32))
        return builder.icmp_signed("<", constant_lanes(range(LANES)), limit)

    return MASK(types.int64), emitting(emit)
