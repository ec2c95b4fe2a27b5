"""Vectors of eight lanes, as LLVM IR that every CPU can run.

Operators work lane by lane, and a scalar operand stands for all lanes. No operation is fused or
reordered, so results have the same bits on every CPU.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Annotated, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .memory import I64

LANES = 8
I32 = ir.IntType(32)

Emitter = Callable[..., ir.Value]


class VectorType(types.Type):
    def __init__(self, item: types.Type) -> None:
        self.item = item
        super().__init__(f"Vector({item})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        lane = manager.lookup(vector.item).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, LANES))


MASK = VectorType(types.boolean)
Mask = Annotated[Any, MASK]
IntLanes = Annotated[Any, VectorType(types.int32)]
LongLanes = Annotated[Any, VectorType(types.int64)]
FloatLanes = Annotated[Any, VectorType(types.float64)]


def emitting(emit: Emitter) -> Emitter:
    """Adapt emit(builder, *values) to what Numba expects of an intrinsic."""
    return lambda context, builder, signature, values: emit(builder, *values)


def constant_lanes(values: Iterable[int]) -> ir.Constant:
    listed = list(values)
    return ir.Constant(ir.VectorType(I32, len(listed)), listed)


def shuffle(builder: ir.IRBuilder, x: ir.Value, lanes: Iterable[int]) -> ir.Value:
    return builder.shuffle_vector(x, ir.Constant(x.type, None), constant_lanes(lanes))


def broadcast(builder: ir.IRBuilder, scalar: ir.Value) -> ir.Value:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), None)
    return shuffle(builder, builder.insert_element(empty, scalar, I32(0)), [0] * LANES)


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *values: ir.Value) -> ir.Value:
    shape = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)


def mask_bits(builder: ir.IRBuilder, mask: ir.Value) -> ir.Value:
    return builder.zext(builder.bitcast(mask, ir.IntType(LANES)), I64)


def _is_float(x: ir.Value) -> bool:
    return isinstance(getattr(x.type, "element", x.type), ir.DoubleType)


def _common(*kinds: types.Type) -> types.Type:
    """The type of a result: the vector among the operands, or else a float or an int."""
    scalar = types.float64 if any(isinstance(k, types.Float) for k in kinds) else types.int64
    return next((kind for kind in kinds if isinstance(kind, VectorType)), scalar)


def _operands(context: Any, builder: ir.IRBuilder, values: Any, kinds: Any) -> list[ir.Value]:
    common = _common(*kinds)
    if not isinstance(common, VectorType):
        return [context.cast(builder, *each, common) for each in zip(values, kinds, strict=True)]
    return [
        x if kind == common else broadcast(builder, context.cast(builder, x, kind, common.item))
        for x, kind in zip(values, kinds, strict=True)
    ]


def _on_operands(emit: Emitter) -> Emitter:
    return lambda context, builder, signature, values: emit(
        builder, *_operands(context, builder, values, signature.args)
    )


def _define(operations: Iterable[Any], emit: Emitter, result: VectorType | None = None) -> None:
    def typer(a: types.Type, b: types.Type) -> types.Type | None:
        common = _common(a, b)
        fits = all(kind == common or isinstance(kind, types.Number) for kind in (a, b))
        return (result or common) if fits and isinstance(common, VectorType) else None

    for operation in operations:
        type_callable(operation)(lambda _: typer)
        for pair in (
            (VectorType, VectorType),
            (VectorType, types.Number),
            (types.Number, VectorType),
        ):
            lower_builtin(operation, *pair)(_on_operands(emit))


def _arithmetic(on_floats: Emitter, on_ints: Emitter) -> Emitter:
    return lambda builder, a, b: (on_floats if _is_float(a) else on_ints)(builder, a, b)


def _comparison(symbol: str) -> Emitter:
    return _arithmetic(
        lambda builder, a, b: builder.fcmp_ordered(symbol, a, b),
        lambda builder, a, b: builder.icmp_signed(symbol, a, b),
    )


def _choice(symbol: str) -> Emitter:
    return lambda builder, a, b: builder.select(_comparison(symbol)(builder, a, b), a, b)


_B = ir.IRBuilder
_add = _arithmetic(_B.fadd, _B.add)
_define([operator.add, operator.iadd], _add)
_define([operator.sub], _arithmetic(_B.fsub, _B.sub))
_define([operator.mul], _arithmetic(_B.fmul, _B.mul))
_define([operator.truediv], _B.fdiv)
_define([operator.and_, operator.iand], _B.and_)
_define([operator.or_], _B.or_)
_define([operator.xor], _B.xor)
_define([operator.lshift], _B.shl)
_define([operator.rshift], _B.ashr)
for _name, _symbol in ("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">="), ("eq", "=="):
    _define([getattr(operator, _name)], _comparison(_symbol), MASK)
_define([operator.ne], lambda builder, a, b: builder.not_(_comparison("==")(builder, a, b)), MASK)

type_callable(operator.invert)(lambda _: lambda mask: mask if mask == MASK else None)
lower_builtin(operator.invert, VectorType)(emitting(_B.not_))


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    """The smaller of two scalars or vectors; b if either is NaN."""
    return _common(a, b)(a, b), _on_operands(_choice("<"))


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The larger of two scalars or vectors; b if either is NaN."""
    return _common(a, b)(a, b), _on_operands(_choice(">"))


@intrinsic
def where(_: Any, condition: Any, x: Any, y: Any) -> Any:
    """x where the condition holds and y elsewhere, for scalars or vectors, without a branch."""

    def emit(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        choice = builder.select(values[0], *_operands(context, builder, values[1:], (x, y)))
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return _common(x, y)(condition, x, y), emit


def _reduction(combine: Emitter) -> Any:
    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        for step in 4, 2, 1:
            x = combine(builder, x, shuffle(builder, x, [lane ^ step for lane in range(LANES)]))
        first = builder.extract_element(x, I32(0))
        return builder.sext(first, I64) if first.type == I32 else first

    @intrinsic
    def reduce(_: Any, x: Any) -> Any:
        return _common(x.item)(x), emitting(emit)

    return reduce


lane_sum, lane_min, lane_max = _reduction(_add), _reduction(_choice("<")), _reduction(_choice(">"))


@intrinsic
def splat(_: Any, x: Any) -> Any:
    """A vector with x in every lane."""
    item = types.unliteral(x)
    return VectorType(item)(item), emitting(broadcast)


@intrinsic
def splat_last(_: Any, x: Any) -> Any:
    return x(x), emitting(lambda builder, x: shuffle(builder, x, [LANES - 1] * LANES))


@intrinsic
def reverse(_: Any, x: Any) -> Any:
    return x(x), emitting(lambda builder, x: shuffle(builder, x, range(LANES)[::-1]))


@intrinsic
def iota(_: Any) -> Any:
    """0, 1, ..., 7."""
    return VectorType(types.int32)(), emitting(lambda builder: constant_lanes(range(LANES)))


@intrinsic
def convert(_: Any, x: Any, dtype: Any) -> Any:
    """Lanes as another dtype, keeping their values, which must fit."""
    result = VectorType(dtype.instance_type)

    def emit(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        cast = builder.sext if result.item.bitwidth > x.item.bitwidth else builder.trunc
        if types.float64 in {x.item, result.item}:
            cast = builder.sitofp if result.item == types.float64 else builder.fptosi
        return cast(values[0], context.get_value_type(result))

    return result(x, dtype), emit


@intrinsic
def reinterpret(_: Any, x: Any, dtype: Any) -> Any:
    """A scalar or vector as another dtype of the same width, keeping its bits."""
    result = VectorType(dtype.instance_type) if isinstance(x, VectorType) else dtype.instance_type
    return result(x, dtype), lambda c, b, s, values: b.bitcast(values[0], c.get_value_type(result))


@intrinsic
def cumsum(_: Any, x: Any) -> Any:
    def emit(builder: ir.IRBuilder, lanes: ir.Value) -> ir.Value:
        nothing = ir.Constant(lanes.type, [-0.0 if _is_float(lanes) else 0] * LANES)
        for step in 1, 2, 4:
            # The upper half of each block adds the lower half's total.
            totals = [(lane & -step) - 1 if lane & step else LANES for lane in range(LANES)]
            added = builder.shuffle_vector(lanes, nothing, constant_lanes(totals))
            lanes = _add(builder, lanes, added)
        return lanes

    return x(x), emitting(emit)


@intrinsic
def absolute(_: Any, x: Any) -> Any:
    return x(x), emitting(lambda builder, x: call(builder, f"llvm.fabs.v{LANES}f64", x.type, x))


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, with bit i for lane i."""
    return types.int64(mask), emitting(mask_bits)


@intrinsic
def mask_of(_: Any, x: Any) -> Any:
    """The inverse of `bits`."""
    lanes = ir.VectorType(ir.IntType(1), LANES)
    return MASK(types.int64), emitting(lambda b, x: b.bitcast(b.trunc(x, ir.IntType(LANES)), lanes))


@intrinsic
def bit_count(_: Any, x: Any) -> Any:
    return types.int64(types.int64), emitting(_B.ctpop)


@intrinsic
def lowest_bit(_: Any, x: Any) -> Any:
    return types.int64(types.int64), emitting(lambda b, x: b.cttz(x, cgutils.false_bit))


@intrinsic
def bit_length(_: Any, x: Any) -> Any:
    emit = emitting(lambda b, x: b.sub(I64(64), b.ctlz(x, cgutils.false_bit)))
    return types.int64(types.int64), emit
