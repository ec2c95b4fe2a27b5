"""Vectors of eight lanes, as LLVM IR that every CPU can run.

Operators work lane by lane, and a scalar operand stands for all lanes. No operation is fused or
reordered, so results have the same bits on every CPU.
"""

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, imputils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .memory import I64, address_of, read, write

LANES = 8
QUAD = 4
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


_MASK = VectorType(types.boolean)
Mask = Annotated[Any, _MASK]
IntLanes = Annotated[Any, VectorType(types.int32)]
LongLanes = Annotated[Any, VectorType(types.int64)]
FloatLanes = Annotated[Any, VectorType(types.float64)]


def _emitting(emit: Emitter) -> Emitter:
    """Adapt emit(builder, *values) to what Numba expects of an intrinsic."""
    return lambda context, builder, signature, values: emit(builder, *values)


def _indices(values: Iterable[int]) -> ir.Constant:
    listed = list(values)
    return ir.Constant(ir.VectorType(I32, len(listed)), listed)


def _shuffle(builder: ir.IRBuilder, x: ir.Value, lanes: Iterable[int]) -> ir.Value:
    return builder.shuffle_vector(x, ir.Constant(x.type, None), _indices(lanes))


def _broadcast(builder: ir.IRBuilder, scalar: ir.Value) -> ir.Value:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), None)
    return _shuffle(builder, builder.insert_element(empty, scalar, I32(0)), [0] * LANES)


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *values: ir.Value) -> ir.Value:
    shape = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)


def _bits(builder: ir.IRBuilder, mask: ir.Value) -> ir.Value:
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
        x if kind == common else _broadcast(builder, context.cast(builder, x, kind, common.item))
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
    _define([getattr(operator, _name)], _comparison(_symbol), _MASK)
_define([operator.ne], lambda builder, a, b: builder.not_(_comparison("==")(builder, a, b)), _MASK)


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
    emit = _emitting(lambda builder, x: builder.and_(builder.add(x, I64(LANES - 1)), I64(-LANES)))
    return types.int64(types.int64), emit


@intrinsic
def first_lanes(_: Any, count: Any) -> Any:
    """A mask of the lanes below count."""

    def emit(builder: ir.IRBuilder, count: ir.Value) -> ir.Value:
        limit = _broadcast(builder, builder.trunc(count, I32))
        return builder.icmp_signed("<", _indices(range(LANES)), limit)

    return _MASK(types.int64), _emitting(emit)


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
            x = combine(builder, x, _shuffle(builder, x, [lane ^ step for lane in range(LANES)]))
        first = builder.extract_element(x, I32(0))
        return builder.sext(first, I64) if first.type == I32 else first

    @intrinsic
    def reduce(_: Any, x: Any) -> Any:
        return _common(x.item)(x), _emitting(emit)

    return reduce


lane_sum, lane_min, lane_max = _reduction(_add), _reduction(_choice("<")), _reduction(_choice(">"))


@intrinsic
def splat(_: Any, x: Any) -> Any:
    """A vector with x in every lane."""
    item = types.unliteral(x)
    return VectorType(item)(item), _emitting(_broadcast)


@intrinsic
def splat_last(_: Any, x: Any) -> Any:
    return x(x), _emitting(lambda builder, x: _shuffle(builder, x, [LANES - 1] * LANES))


@intrinsic
def iota(_: Any) -> Any:
    """0, 1, ..., 7."""
    return VectorType(types.int32)(), _emitting(lambda builder: _indices(range(LANES)))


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
def load(_: Any, base: Any, index: Any) -> Any:
    """base[index : index + LANES]"""
    result = VectorType(base.item)

    def emit(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        return read(builder, address_of(builder, base, *values), context.get_value_type(result))

    return result(base, types.int64), emit


@intrinsic
def store(_: Any, base: Any, index: Any, x: Any) -> Any:
    """base[index : index + LANES] = x"""

    def emit(builder: ir.IRBuilder, start: ir.Value, i: ir.Value, lanes: ir.Value) -> None:
        write(builder, address_of(builder, base, start, i), lanes)

    return types.none(base, types.int64, VectorType(base.item)), _emitting(emit)


def _addresses(
    builder: ir.IRBuilder, indices: Any, base: ir.Value, at: ir.Value, step: ir.Value
) -> Iterator[ir.Value]:
    for lane in range(LANES):
        index = builder.zext(read(builder, address_of(builder, indices, at, I64(lane)), I32), I64)
        yield builder.gep(base, [builder.mul(index, step)])


@intrinsic
def gather(_: Any, base: Any, indices: Any, step: Any, dtype: Any) -> Any:
    """The dtype found index * step bytes past base, for the low 32 bits of eight indices."""
    is_single = dtype.instance_type == types.float32
    result = VectorType(types.float64 if is_single else dtype.instance_type)

    def emit(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        item = context.get_value_type(dtype.instance_type)
        lanes = ir.Constant(ir.VectorType(item, LANES), None)
        # Separate loads beat the gather instruction.
        for lane, address in enumerate(_addresses(builder, indices, *values[:3])):
            lanes = builder.insert_element(lanes, read(builder, address, item), I32(lane))
        return builder.fpext(lanes, context.get_value_type(result)) if is_single else lanes

    return result(base, indices, types.int64, dtype), emit


@intrinsic
def gather_pairs(_: Any, base: Any, indices: Any, step: Any) -> Any:
    """Like `gather`, for two adjacent 64-bit integers: the first of each pair, and the second."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        pairs = [
            read(builder, at, ir.VectorType(I64, 2)) for at in _addresses(builder, indices, *values)
        ]
        parts = pairs[::2] + pairs[1::2]  # in this order, each result is one unpack instruction
        while len(parts) > 2:
            both = _indices(range(2 * parts[0].type.count))
            parts = [
                builder.shuffle_vector(*parts[i : i + 2], both) for i in range(0, len(parts), 2)
            ]
        firsts = [lane + lane % 2 * (LANES - 1) for lane in range(LANES)]
        fields = [builder.shuffle_vector(*parts, _indices(i + k for i in firsts)) for k in (0, 1)]
        return context.make_tuple(builder, signature.return_type, fields)

    return types.UniTuple(VectorType(types.int64), 2)(base, indices, types.int64), emit


@intrinsic
def prefetch(_: Any, base: Any, indices: Any, step: Any) -> Any:
    """Start to bring into the cache what `gather` would read."""

    def emit(builder: ir.IRBuilder, *values: ir.Value) -> None:
        for address in _addresses(builder, indices, *values):
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, I32(0), I32(3), I32(1))

    return types.none(base, indices, types.int64), _emitting(emit)


@intrinsic
def load_quads(_: Any, base: Any, index: Any) -> Any:
    """The four fields of the eight groups of four floats that start at base[index]."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        size = QUAD * LANES
        whole = read(
            builder, address_of(builder, base, *values), ir.VectorType(ir.DoubleType(), size)
        )
        fields = [_shuffle(builder, whole, range(field, size, QUAD)) for field in range(QUAD)]
        return context.make_tuple(builder, signature.return_type, fields)

    return types.UniTuple(VectorType(base.item), QUAD)(base, types.int64), emit


@intrinsic
def store_quads(_: Any, base: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Interleave four vectors at base: the inverse of `load_quads`."""

    def emit(builder: ir.IRBuilder, address: ir.Value, *fields: ir.Value) -> None:
        ab = builder.shuffle_vector(*fields[:2], _indices(range(2 * LANES)))
        cd = builder.shuffle_vector(*fields[2:], _indices(range(2 * LANES)))
        order = [field * LANES + lane for lane in range(LANES) for field in range(QUAD)]
        write(builder, address, builder.shuffle_vector(ab, cd, _indices(order)))

    return types.none(base, a, b, c, d), _emitting(emit)


def _scatter_add(width: int) -> Any:
    item = ir.VectorType(ir.DoubleType(), width)

    @intrinsic
    def scatter(_: Any, target: Any, cells: Any, source: Any) -> Any:
        def emit(builder: ir.IRBuilder, to: ir.Value, at: ir.Value, of: ir.Value) -> None:
            for lane in range(LANES):
                cell = read(builder, address_of(builder, cells, at, I64(lane)), I32)
                address = address_of(
                    builder, target, to, builder.mul(builder.zext(cell, I64), I64(width))
                )
                amount = read(builder, address_of(builder, source, of, I64(lane * width)), item)
                write(builder, address, builder.fadd(read(builder, address, item), amount))

        return types.none(target, cells, source), _emitting(emit)

    return scatter


# For each lane, add source's next float, or next four floats, to that lane's cell of target.
scatter_add, scatter_add_quads = _scatter_add(1), _scatter_add(QUAD)


@intrinsic
def add_where_below(_: Any, totals: Any, limits: Any, keys: Any, amounts: Any) -> Any:
    """To each lane of totals, add all the amounts whose keys are below that lane's limit."""

    def emit(
        builder: ir.IRBuilder, sums: ir.Value, cuts: ir.Value, at: ir.Value, of: ir.Value
    ) -> Any:
        for lane in range(LANES):
            key = _broadcast(builder, read(builder, address_of(builder, keys, at, I64(lane)), I32))
            added = builder.fadd(sums, _shuffle(builder, of, [lane] * LANES))
            sums = builder.select(builder.icmp_signed(">", cuts, key), added, sums)
        return sums

    return totals(totals, limits, keys, amounts), _emitting(emit)


def _append_avx512(builder: ir.IRBuilder, to: ir.Value, x: ir.Value, mask: ir.Value) -> None:
    name, rest = "llvm.x86.avx512.mask.compress.v8i64", ir.Constant(x.type, None)
    write(builder, to, _call(builder, name, x.type, x, rest, mask))


def _append_avx2(builder: ir.IRBuilder, to: ir.Value, x: ir.Value, mask: ir.Value) -> None:
    """Half a vector at a time, permuted in an order that is looked up by that half's mask."""
    words = ir.VectorType(I32, LANES)
    orders = [sorted(range(LANES), key=lambda word: ~m >> word // 2 & 1) for m in range(16)]
    constant = ir.Constant.literal_array([_indices(order) for order in orders])
    table = cgutils.global_constant(builder, "orders", constant)
    for half in range(4), range(4, LANES):
        chosen = builder.zext(builder.bitcast(_shuffle(builder, mask, half), ir.IntType(4)), I64)
        order = builder.load(builder.gep(table, [I64(0), chosen]))
        lanes = builder.bitcast(_shuffle(builder, x, half), words)
        write(builder, to, _call(builder, "llvm.x86.avx2.permd", words, lanes, order))
        to = builder.gep(to, [builder.mul(builder.ctpop(chosen), I64(8))])


def _append_by_lane(builder: ir.IRBuilder, to: ir.Value, x: ir.Value, mask: ir.Value) -> None:
    for lane in map(I32, range(LANES)):
        write(builder, to, builder.extract_element(x, lane))
        to = builder.gep(to, [builder.select(builder.extract_element(mask, lane), I64(8), I64(0))])


@intrinsic
def append(_: Any, base: Any, size: Any, x: Any, mask: Any) -> Any:
    """Write the 64-bit lanes that mask selects from base[size] on, and return the new size.

    Up to a whole vector may be overwritten.
    """

    def emit(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        features = context.codegen().magic_tuple()[2].split(",")
        fallback = _append_avx2 if "+avx2" in features else _append_by_lane
        pack = _append_avx512 if "+avx512f" in features else fallback
        pack(builder, address_of(builder, base, *values[:2]), *values[2:])
        return builder.add(values[1], builder.ctpop(_bits(builder, values[3])))

    return types.int64(base, types.int64, VectorType(types.int64), mask), emit


@intrinsic
def cumsum(_: Any, x: Any) -> Any:
    def emit(builder: ir.IRBuilder, lanes: ir.Value) -> ir.Value:
        for step in 1, 2, 4:
            shifted = [lane - step if lane >= step else LANES for lane in range(LANES)]
            lanes = _add(builder, lanes, _shuffle(builder, lanes, shifted))
        return lanes

    return x(x), _emitting(emit)


@intrinsic
def absolute(_: Any, x: Any) -> Any:
    return x(x), _emitting(lambda builder, x: _call(builder, f"llvm.fabs.v{LANES}f64", x.type, x))


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, with bit i for lane i."""
    return types.int64(mask), _emitting(_bits)


@intrinsic
def bit_count(_: Any, x: Any) -> Any:
    return types.int64(types.int64), _emitting(_B.ctpop)


@intrinsic
def lowest_bit(_: Any, x: Any) -> Any:
    return types.int64(types.int64), _emitting(lambda b, x: b.cttz(x, cgutils.false_bit))


@intrinsic
def bit_length(_: Any, x: Any) -> Any:
    emit = _emitting(lambda b, x: b.sub(I64(64), b.ctlz(x, cgutils.false_bit)))
    return types.int64(types.int64), emit
