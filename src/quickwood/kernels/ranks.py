"""Replace each column by the ranks of its values, which is all that a split search needs.

Ranks take one, two or four bytes, as their column requires. A reader always loads four bytes and
masks off the rest, so that one loop serves every width.
"""

import numpy as np

from .language.compiler import helper, inline, kernel
from .language.memory import Bytes, Int32, Ints, Longs, Records, Struct, view
from .language.vectors import bit_length, minimum, reinterpret, where
from .matrix import Matrix, value_at
from .sort import ROW_BITS, ROW_MASK, sort_by_rank

MAX_WIDTH = 4
NONE_MISSING = 2**31 - 1
MAGNITUDE = 2**63 - 1
TILE_ROWS = 64
MANY_ROWS = 2048  # from here on, it pays to leave repeated values out of the sort
# Values are remembered in a table of key and row, where a new one pushes out an old one.
SEEN_BITS, NO_KEY, HASH = 14, -(2**63), 0x2545F4914F6CDD1D


class Column(Struct):
    n_levels: int  # given for a category, whose codes are their own ranks
    width: int
    mask: Int32
    missing_rank: int  # NaN ranks above every value
    column_start: int  # in Ranks.by_column
    row_offset: int  # in one row of Ranks.by_row


class Ranks(Struct):
    n_rows: int
    n_columns: int
    has_missing: bool
    columns: Records[Column]
    by_column: Bytes
    # A second copy, in which the few rows of a deep node take few cache lines.
    by_row: Bytes
    row_bytes: int
    by_row_below: int  # nodes with fewer rows read that copy


@inline
def sort_key(x: float) -> int:
    """An integer in the same order as x, with both zeros alike and NaN last."""
    raw = reinterpret(x + 0.0, np.int64)
    return where(x == x, raw ^ ((raw >> 63) & MAGNITUDE), MAGNITUDE)


@helper
def read_keys(X: Matrix, first: int, n_columns: int, keys: Longs) -> None:
    n_rows = X.n_rows
    for tile in range(0, n_rows, TILE_ROWS):
        for column in range(n_columns):
            for row in range(tile, minimum(tile + TILE_ROWS, n_rows)):
                keys[column * n_rows + row] = sort_key(value_at(X, row, first + column))


@helper
def pack_column(keys: Longs, n_rows: int, seen: Longs, ranks: Ints) -> int:
    """Replace keys by their high bits above their row, and return how many there are.

    A row whose value was seen lately is left out, and gets ~(the row that had it) for a rank.
    """
    key_mask, slot_bits = -1 << bit_length(n_rows), minimum(bit_length(n_rows), SEEN_BITS)
    row, count, end = 0, 0, where(n_rows >= MANY_ROWS, n_rows, 0)
    for slot in range(minimum(1 << slot_bits, 2 * end)):
        seen[2 * slot] = NO_KEY
    while row < end and count < MANY_ROWS + row - (row >> 2):  # give up if few values repeat
        key = keys[row]
        entry = seen[2 * (key * HASH >> 64 - slot_bits & (1 << slot_bits) - 1) :]
        if entry[0] != key:
            entry[0], entry[1], keys[count] = key, ~row, key & key_mask | row
            count += 1
        ranks[row] = entry[1]
        row += 1
    for rest in range(row, n_rows):
        keys[count + rest - row] = keys[rest] & key_mask | rest
    return count + n_rows - row


@kernel
def pack_keys(
    X: Matrix, first: int, n_columns: int, items: Longs, counts: Longs, seen: Longs, table: Ranks
) -> None:
    """List the rows of some columns in a form that NumPy sorts quickly. Categories need none."""
    read_keys(X, first, n_columns, items)
    for i in range(n_columns):
        column, keys = table.columns[first + i], items[i * X.n_rows :]
        ranks = view(table.by_column[column.column_start :], np.int32)
        counts[i] = 0 if column.n_levels else pack_column(keys, X.n_rows, seen, ranks)


@helper
def rank_sorted(
    X: Matrix, column: int, items: Longs, n_items: int, ranks: Ints, spare: Longs
) -> int:
    """Number the distinct values from 0 and return the last number.

    Packing cost float64 keys their lowest bits, so rows that seem tied are sorted again by those.
    """
    row_bits = bit_length(X.n_rows)
    row_mask, rank, i = (1 << row_bits) - 1, -1, 0
    if X.is_single and row_bits <= 29:  # float32 leaves that many bits unused
        previous = ~items[0]
        for i in range(n_items):
            rank += (items[i] ^ previous) >> row_bits != 0
            ranks[items[i] & row_mask], previous = rank, items[i]
        return rank
    while i < n_items:
        tied, first, count = items[i:], items[i], 1
        while i + count < n_items and (tied[count] ^ first) >> row_bits == 0:
            count += 1
        i += count
        if count == 1:
            rank += 1
            ranks[first & row_mask] = rank
            continue
        differences = 0
        for j in range(count):
            row = tied[j] & row_mask
            tied[j] = (sort_key(value_at(X, row, column)) & row_mask) << ROW_BITS | row
            differences |= tied[j] ^ tied[0]
        if differences >> ROW_BITS:
            tied = sort_by_rank(tied, count, spare)
        previous = -1
        for j in range(count):
            rank += tied[j] >> ROW_BITS != previous
            ranks[tied[j] & ROW_MASK], previous = rank, tied[j] >> ROW_BITS
    return rank


@inline
def rank_column(
    X: Matrix, column: int, items: Longs, n_items: int, ranks: Ints, spare: Longs
) -> tuple[int, bool]:
    """Return the highest rank, and whether it is that of NaN."""
    last = value_at(X, items[n_items - 1] & ((1 << bit_length(X.n_rows)) - 1), column)
    top = rank_sorted(X, column, items, n_items, ranks, spare)
    for row in range(X.n_rows if n_items < X.n_rows else 0):
        ranks[row] = ranks[where(ranks[row] < 0, ~ranks[row], row)]
    return top, last != last


@inline
def rank_levels(X: Matrix, column: int, n_levels: int, ranks: Ints) -> tuple[int, bool]:
    has_missing = False
    for row in range(X.n_rows):
        ranks[row] = minimum(value_at(X, row, column), n_levels)
        has_missing |= ranks[row] == n_levels
    return n_levels, has_missing


@kernel
def assign_ranks(
    X: Matrix, first: int, n_columns: int, items: Longs, counts: Longs, spare: Longs, table: Ranks
) -> None:
    """Fill the table's columns from the sorted output of `pack_keys`."""
    n_rows = X.n_rows
    for i in range(n_columns):
        column, in_order = table.columns[first + i], items[i * n_rows :]
        stored = table.by_column[column.column_start :]
        ranks = view(stored, np.int32)
        if column.n_levels:
            top, has_missing = rank_levels(X, first + i, column.n_levels, ranks)
        else:
            top, has_missing = rank_column(X, first + i, in_order, counts[i], ranks, spare)
        width = 1 if top < 2**8 else 2 if top < 2**16 else MAX_WIDTH
        column.width, column.missing_rank = width, top if has_missing else NONE_MISSING
        column.mask = (1 << 8 * width) - 1
        if width == 1:
            for row in range(n_rows):
                stored[row] = ranks[row]
        elif width == 2:
            for row in range(n_rows):
                view(stored, np.uint16)[row] = ranks[row]


@kernel
def copy_by_row(table: Ranks, first: int, last: int) -> None:
    """Fill rows first..last of the second copy. Each write spills into the next column's bytes."""
    row_bytes, by_row = table.row_bytes, table.by_row
    for tile in range(first, last, TILE_ROWS):
        for i in range(table.n_columns):
            column = table.columns[i]
            source, target = table.by_column[column.column_start :], by_row[column.row_offset :]
            for row in range(tile, minimum(tile + TILE_ROWS, last)):
                rank = view(source[row * column.width :], np.int32)[0]
                view(target[row * row_bytes :], np.int32)[0] = rank
