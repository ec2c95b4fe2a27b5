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


@kernel
def pack_keys(X: Matrix, first: int, n_columns: int, items: Longs) -> None:
    """For each cell, the high bits of its key above its row number, ready for NumPy's fast sort."""
    n_rows = X.n_rows
    key_mask = -1 << bit_length(n_rows)
    for tile in range(0, n_rows, TILE_ROWS):
        for column in range(n_columns):
            for row in range(tile, minimum(tile + TILE_ROWS, n_rows)):
                key = sort_key(value_at(X, row, first + column))
                items[column * n_rows + row] = key & key_mask | row


@helper
def rank_sorted(X: Matrix, column: int, items: Longs, ranks: Ints, spare: Longs) -> int:
    """Number the distinct values from 0 and return the last number.

    Packing cost float64 keys their lowest bits, so rows that seem tied are sorted again by those.
    """
    n_rows, row_bits = X.n_rows, bit_length(X.n_rows)
    row_mask, rank, i = (1 << row_bits) - 1, -1, 0
    if X.is_single and row_bits <= 29:  # float32 leaves that many bits unused
        previous = ~items[0]
        for i in range(n_rows):
            rank += (items[i] ^ previous) >> row_bits != 0
            ranks[items[i] & row_mask], previous = rank, items[i]
        return rank
    while i < n_rows:
        tied, first, count = items[i:], items[i], 1
        while i + count < n_rows and (tied[count] ^ first) >> row_bits == 0:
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


@kernel
def assign_ranks(
    X: Matrix, first: int, n_columns: int, items: Longs, spare: Longs, table: Ranks
) -> None:
    """Fill the table's columns from the sorted output of `pack_keys`."""
    n_rows = X.n_rows
    for i in range(n_columns):
        column, in_order = table.columns[first + i], items[i * n_rows :]
        last = value_at(X, in_order[n_rows - 1] & ((1 << bit_length(n_rows)) - 1), first + i)
        stored = table.by_column[column.column_start :]
        ranks = view(stored, np.int32)
        top = column.n_levels or rank_sorted(X, first + i, in_order, ranks, spare)
        for row in range(n_rows if column.n_levels else 0):
            ranks[row] = minimum(value_at(X, row, first + i), top)
        width = 1 if top < 2**8 else 2 if top < 2**16 else MAX_WIDTH
        column.width, column.missing_rank = width, NONE_MISSING if last == last else top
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
