"""Find many rows' leaves in small trees by trying every split, which beats walking.

Each row has a bit for each node. A split that sends it right rules out the left subtree, whether or
not the row gets there, and its leaf is the first that remains. This is the idea of QuickScorer
(Lucchese and others, 2015), with a column of rows at a time.
"""

import numpy as np

from .language.access import gather, load, store
from .language.compiler import inline, rare_kernel
from .language.loops import padded, strides
from .language.memory import Bytes, Floats, Longs, Records, on_stack, view
from .language.vectors import LANES, convert, iota, lowest_bit, minimum, reinterpret, splat, where
from .tree import FLAG_BITS, MISSING_GOES_RIGHT, TreeNode
from .walk import SINGLE, Trees, conclude, goes_right

MOST_NODES, BLOCK = 63, 128


@inline
def copy_columns(X: Bytes, form: int, n_features: int, count: int, columns: Floats) -> None:
    rows = on_stack(LANES)
    for i in strides(0, count):
        store(rows, 0, convert(minimum(iota() + i, count - 1) * n_features, np.int64))
        for feature in range(n_features):
            if form == SINGLE:
                store(columns, feature * BLOCK + i, gather(X[feature * 4 :], rows, 4, np.float32))
            else:
                store(columns, feature * BLOCK + i, gather(X[feature * 8 :], rows, 8, np.float64))


@inline
def rule_out(column: Floats, count: int, split: TreeNode, flag: int, left: int, out: Longs) -> None:
    value = splat(reinterpret(split.value, np.int64))
    for i in strides(0, count):
        is_right = goes_right(
            load(column, i), value, splat(flag), view(out, np.int32), splat(0), False
        )
        store(out, i, load(out, i) | where(is_right, splat(left), 0))


@inline
def sieve(nodes: Records[TreeNode], size: int, columns: Floats, count: int, out: Longs) -> int:
    """Set each row's bits of the nodes that are ruled out, and return those of the leaves."""
    leaves = 0
    for i in strides(0, count):
        store(out, i, splat(0))
    for i in range(size):
        node = nodes[i]
        if node.link < 0:
            leaves |= 1 << i
            continue
        column, left = columns[(node.index >> FLAG_BITS) * BLOCK :], (1 << node.link) - 1 << i
        if node.index & MISSING_GOES_RIGHT:  # each case gets a loop of its own
            rule_out(column, count, node, MISSING_GOES_RIGHT, left, out)
        else:
            rule_out(column, count, node, 0, left, out)
    return leaves


@inline
def add_leaves(
    answers: Floats, leaves: int, out: Longs, count: int, width: int, sums: Floats
) -> None:
    for lane in strides(0, width):
        for row in range(count):
            answer = load(answers, lowest_bit(leaves & ~out[row]) * width + lane)
            store(sums, row * width + lane, load(sums, row * width + lane) + answer)


@rare_kernel
def sieve_rows(
    trees: Trees,
    answers: Floats,
    X: Bytes,
    form: int,
    n_rows: int,
    task: int,
    totals: Floats,
    found: Longs,
    room: Floats,
) -> None:
    """`visit_leaves` for AVERAGE or CHOOSE. `answers` is nodes x channels, in whole vectors, and
    `room` holds a block of rows with such answers."""
    out, starts, n_channels = on_stack(BLOCK), trees.node_starts, trees.n_channels
    width, sums = padded(n_channels), room[trees.n_features * BLOCK :]
    for first in range(0, n_rows, BLOCK):
        count, own = minimum(BLOCK, n_rows - first), totals[first * n_channels :]
        copy_columns(X[first * trees.n_features * form :], form, trees.n_features, count, room)
        for i in strides(0, count * width):
            store(sums, i, splat(0.0))
        for tree in range(trees.count):
            root = starts[tree]
            leaves = sieve(trees.nodes[root:], starts[tree + 1] - root, room, count, out)
            add_leaves(answers[root * width :], leaves, out, count, width, sums)
        for channel in range(n_channels):
            for row in range(count):
                own[row * n_channels + channel] = sums[row * width + channel]
        conclude(trees, task, count, own, found[first:])
