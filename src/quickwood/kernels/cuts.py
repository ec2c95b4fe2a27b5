"""Answer for many cuts of the same trees at once.

A tree grown under tighter limits is the top of one grown under looser ones. So on the way from a
row's leaf up to the root lies, for each cut, the one node that would have been its leaf.
"""

from .language.access import load, store
from .language.compiler import rare_kernel
from .language.loops import first_lanes, strides
from .language.memory import Floats, Ints, Longs, Records, Struct
from .language.vectors import LANES, bits, lowest_bit, where
from .tree import TreeNode

CUTS_AT_ONCE = 56


class Cuts(Struct):
    """What a node needs to be split, for each cut."""

    count: int
    max_depths: Floats
    min_rows: Floats
    min_gains: Floats


class Stop(Struct):
    cuts: int  # a bit for each in which the node is a leaf; before that, in which it exists
    above: int  # its nearest ancestor that is a leaf in any, or -1


@rare_kernel
def find_stops(
    nodes: Records[TreeNode],
    count: int,
    depths: Ints,
    rows: Longs,
    gains: Floats,
    cuts: Cuts,
    stops: Records[Stop],
) -> None:
    for i in range(count):
        stop, splits = stops[i], 0
        if depths[i] == 0:
            stop.cuts, stop.above = (1 << cuts.count) - 1, -1
        if nodes[i].link < 0:
            continue
        for cut in strides(0, cuts.count):
            is_large = (load(cuts.min_rows, cut) <= rows[i]) & (
                load(cuts.min_gains, cut) <= gains[i]
            )
            splits |= bits(is_large & (load(cuts.max_depths, cut) > depths[i])) << cut
        left, right = stops[i + 1], stops[i + nodes[i].link]
        left.cuts = right.cuts = stop.cuts & splits
        stop.cuts &= ~splits
        left.above = right.above = where(stop.cuts != 0, i, stop.above)


class Tally(Struct):
    n_trees: int
    roots: Longs
    stops: Records[Stop]
    n_channels: int
    answers: Floats  # nodes x channels, and room for a vector
    n_cuts: int
    stride: int  # from one cut's totals to the next: the channels, or that in whole vectors


@rare_kernel
def add_cut_answers(of: Tally, leaves: Longs, n_rows: int, totals: Floats) -> None:
    """Add to totals[row, cut] the answer of each tree for which leaves[row, tree] is a leaf."""
    n_channels, stride = of.n_channels, of.stride
    for row in range(n_rows):
        for tree in range(of.n_trees):
            leaf = leaves[row * of.n_trees + tree]
            node = where(leaf < 0, -1, of.roots[tree] + leaf)
            while node >= 0:
                answer, cuts = of.answers[node * n_channels :], of.stops[node].cuts
                while cuts:
                    total = totals[(row * of.n_cuts + lowest_bit(cuts)) * stride :]
                    cuts &= cuts - 1
                    if stride % LANES:
                        for i in range(n_channels):
                            total[i] += answer[i]
                        continue
                    for i in strides(0, stride):
                        part = where(first_lanes(n_channels - i), load(answer, i), 0.0)
                        store(total, i, load(total, i) + part)
                node = of.stops[node].above
