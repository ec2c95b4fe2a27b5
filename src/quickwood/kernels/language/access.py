"""Move vectors to and from memory."""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .memory import I64, address_of, read, write
from .vectors import (
    I32,
    LANES,
    VectorType,
    broadcast,
    call,
    constant_lanes,
    emitting,
    mask_bits,
    shuffle,
)

QUAD = 4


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

    return types.none(base, types.int64, VectorType(base.item)), emitting(emit)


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
            both = constant_lanes(range(2 * parts[0].type.count))
            parts = [
                builder.shuffle_vector(*parts[i : i + 2], both) for i in range(0, len(parts), 2)
            ]
        firsts = [lane + lane % 2 * (LANES - 1) for lane in range(LANES)]
        fields = [
            builder.shuffle_vector(*parts, constant_lanes(i + k for i in firsts)) for k in (0, 1)
        ]
        return context.make_tuple(builder, signature.return_type, fields)

    return types.UniTuple(VectorType(types.int64), 2)(base, indices, types.int64), emit


@intrinsic
def prefetch(_: Any, base: Any, indices: Any, step: Any) -> Any:
    """Start to bring into the cache what `gather` would read."""

    def emit(builder: ir.IRBuilder, *values: ir.Value) -> None:
        for address in _addresses(builder, indices, *values):
            call(builder, "llvm.prefetch.p0", ir.VoidType(), address, I32(0), I32(3), I32(1))

    return types.none(base, indices, types.int64), emitting(emit)


@intrinsic
def load_quads(_: Any, base: Any, index: Any) -> Any:
    """The four fields of the eight groups of four floats that start at base[index]."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        size = QUAD * LANES
        whole = read(
            builder, address_of(builder, base, *values), ir.VectorType(ir.DoubleType(), size)
        )
        fields = [shuffle(builder, whole, range(field, size, QUAD)) for field in range(QUAD)]
        return context.make_tuple(builder, signature.return_type, fields)

    return types.UniTuple(VectorType(base.item), QUAD)(base, types.int64), emit


@intrinsic
def store_quads(_: Any, base: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Interleave four vectors at base: the inverse of `load_quads`."""

    def emit(builder: ir.IRBuilder, address: ir.Value, *fields: ir.Value) -> None:
        ab = builder.shuffle_vector(*fields[:2], constant_lanes(range(2 * LANES)))
        cd = builder.shuffle_vector(*fields[2:], constant_lanes(range(2 * LANES)))
        order = [field * LANES + lane for lane in range(LANES) for field in range(QUAD)]
        write(builder, address, builder.shuffle_vector(ab, cd, constant_lanes(order)))

    return types.none(base, a, b, c, d), emitting(emit)


@intrinsic
def transpose(_: Any, source: Any, step: Any, target: Any) -> Any:
    """Write eight vectors to target: the first lanes of eight that lie `step` apart, and so on."""

    def emit(builder: ir.IRBuilder, start: ir.Value, gap: ir.Value, to: ir.Value) -> None:
        places = [
            address_of(builder, source, start, builder.mul(gap, I64(i))) for i in range(LANES)
        ]
        vectors = [read(builder, at, ir.VectorType(I32, LANES)) for at in places]
        for size in 1, 2, 4:  # swap the corners of ever larger squares
            lanes = [lane + (LANES - size) * bool(lane & size) for lane in range(LANES)]
            vectors = [
                builder.shuffle_vector(
                    vectors[i & ~size],
                    vectors[i | size],
                    constant_lanes(lane + (i & size) for lane in lanes),
                )
                for i in range(LANES)
            ]
        for i, vector in enumerate(vectors):
            write(builder, address_of(builder, target, to, I64(i * LANES)), vector)

    return types.none(source, types.int64, target), emitting(emit)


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

        return types.none(target, cells, source), emitting(emit)

    return scatter


# For each lane, add source's next float, or next four floats, to that lane's cell of target.
scatter_add, scatter_add_quads = _scatter_add(1), _scatter_add(QUAD)


def _has(context: Any, feature: str) -> bool:
    return f"+{feature}" in context.codegen().magic_tuple()[2].split(",")


@intrinsic
def add_where_below(_: Any, totals: Any, limits: Any, keys: Any, amounts: Any) -> Any:
    """To each lane of totals, add all the amounts whose keys are below that lane's limit."""

    def emit(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        start, cuts, at, of = values
        is_float = totals.item == types.float64
        add = builder.fadd if is_float else builder.add
        # Comparing each limit twice gives a mask as wide as a float, without any shuffle.
        words = [word for word in range(LANES) for _ in range(1 + is_float)]
        wide = shuffle(builder, cuts, words)
        sums = [start, ir.Constant(start.type, [-0.0 if is_float else 0] * LANES)]  # taking turns
        for lane in range(LANES):
            key = broadcast(builder, read(builder, address_of(builder, keys, at, I64(lane)), I32))
            amount, own = shuffle(builder, of, [lane] * LANES), sums[lane % 2]
            if _has(context, "avx512f"):
                is_below = builder.icmp_signed(">", cuts, key)
                sums[lane % 2] = builder.select(is_below, add(own, amount), own)
            else:
                mask = builder.icmp_signed(">", wide, shuffle(builder, key, words))
                kept = builder.and_(
                    builder.sext(mask, wide.type), builder.bitcast(amount, wide.type)
                )
                sums[lane % 2] = add(own, builder.bitcast(kept, own.type))
        return add(*sums)

    return totals(totals, limits, keys, amounts), emit


def _append_avx512(builder: ir.IRBuilder, to: ir.Value, x: ir.Value, mask: ir.Value) -> None:
    name, rest = "llvm.x86.avx512.mask.compress.v8i64", ir.Constant(x.type, None)
    write(builder, to, call(builder, name, x.type, x, rest, mask))


def _append_avx2(builder: ir.IRBuilder, to: ir.Value, x: ir.Value, mask: ir.Value) -> None:
    """Half a vector at a time, permuted in an order that is looked up by that half's mask."""
    words = ir.VectorType(I32, LANES)
    orders = [sorted(range(LANES), key=lambda word: ~m >> word // 2 & 1) for m in range(16)]
    constant = ir.Constant.literal_array([constant_lanes(order) for order in orders])
    table = cgutils.global_constant(builder, "orders", constant)
    for half in range(4), range(4, LANES):
        chosen = builder.and_(builder.lshr(mask_bits(builder, mask), I64(half[0])), I64(15))
        order = builder.load(builder.gep(table, [I64(0), chosen]))
        lanes = builder.bitcast(shuffle(builder, x, half), words)
        write(builder, to, call(builder, "llvm.x86.avx2.permd", words, lanes, order))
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
        fallback = _append_avx2 if _has(context, "avx2") else _append_by_lane
        pack = _append_avx512 if _has(context, "avx512f") else fallback
        pack(builder, address_of(builder, base, *values[:2]), *values[2:])
        return builder.add(values[1], builder.ctpop(mask_bits(builder, values[3])))

    return types.int64(base, types.int64, VectorType(types.int64), mask), emit
