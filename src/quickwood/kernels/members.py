"""Leaves that answer with their training rows, and the pooling of those answers over trees."""

import numpy as np

from .language.compiler import helper, inline, rare_kernel
from .language.memory import Floats, Ints, Longs, Records, Struct
from .language.vectors import maximum, minimum
from .sort import ROW_BITS, ROW_MASK, sort_by_rank
from .tree import Share, TreeNode
from .walk import IN_BAG, Trees


class Arrivals(Struct):
    """The members of one tree's leaves, in order of their channels."""

    count: int
    leaves: Longs
    channels: Longs
    weights: Floats
    as_shares: bool  # whether each leaf's weights are to add up to 1
    most: int  # members that a leaf keeps, if they are shares
    offset: float  # from 0 to 1: where in its slice of the distribution each of those is taken


@inline
def add_member(members: Records[Share], size: int, channel: int, weight: float) -> int:
    if size and members[size - 1].channel == channel:
        members[size - 1].value += weight
        return size
    members[size].channel, members[size].value = channel, weight
    return size + 1


@helper
def condense(of: Arrivals, given: Records[Share], count: int, members: Records[Share]) -> int:
    """Merge one leaf's members of equal channels, and keep no more than the most."""
    size, total = 0, 0.0
    for i in range(count):
        total += given[i].value
        size = add_member(members, size, given[i].channel, given[i].value)
    for i in range(size if of.as_shares else 0):
        members[i].value /= total
    if size <= of.most:
        return size
    size, i, passed = 0, 0, given[0].value
    for part in range(of.most):
        while passed <= (part + of.offset) / of.most * total and i < count - 1:
            i += 1
            passed += given[i].value
        size = add_member(members, size, given[i].channel, 1 / of.most)
    return size


@rare_kernel
def list_members(
    of: Arrivals,
    nodes: Records[TreeNode],
    n_nodes: int,
    places: Longs,
    by_leaf: Records[Share],
    shares: Records[Share],
) -> int:
    """Overwrite the leaves' answers, and return how many shares they take.

    A leaf holds its answer itself only if that is one member of weight 1. `places` is an
    entry for each node and two more, all 0.
    """
    for i in range(of.count):
        places[of.leaves[i] + 2] += 1
    for node in range(n_nodes):
        places[node + 2] += places[node + 1]
    for i in range(of.count):
        member = by_leaf[places[of.leaves[i] + 1]]
        member.channel, member.value = of.channels[i], of.weights[i]
        places[of.leaves[i] + 1] += 1
    n_shares = 0
    for node in range(n_nodes):
        leaf, members = nodes[node], shares[n_shares:]
        if leaf.link > 0:
            continue
        members[0].value, members[0].channel = 0.0, 0  # the answer of a leaf without members
        size = condense(of, by_leaf[places[node] :], places[node + 1] - places[node], members)
        if size == 1 and members[0].value == 1:
            leaf.value, leaf.index = 1.0, members[0].channel
            continue
        leaf.value, leaf.index, size = 0.0, ~n_shares, maximum(size, 1)
        for i in range(size):
            members[i].following = size - 1 - i
        n_shares += size
    return n_shares


class Pool(Struct):
    """Room for some rows' pooled members, as a sparse matrix with sorted channels."""

    room: int
    starts: Longs
    channels: Ints
    weights: Floats
    totals: Floats  # a 0 for each channel
    items: Longs
    spare_items: Longs


@inline
def add_to_pool(pool: Pool, count: int, channel: int, weight: float) -> int:
    pool.items[count] = channel << ROW_BITS | count & ROW_MASK
    is_new = (pool.totals[channel] == 0) & (weight > 0)
    pool.totals[channel] += maximum(weight, 0.0)
    return count + is_new


@rare_kernel
def pool_members(trees: Trees, indices: Longs, n_rows: int, pool: Pool) -> int:
    """Sum each row's answers, given its leaves' indices. Return how many rows fitted."""
    for row in range(n_rows):
        count, start = 0, pool.starts[row]
        for tree in range(trees.count):
            index = indices[row * trees.count + tree]
            if index >= 0:
                count = add_to_pool(pool, count, index, 1.0)
            if index >= 0 or index == IN_BAG:
                continue
            parts = trees.shares[trees.share_starts[tree] + ~index :]
            for i in range(parts[0].following + 1):
                count = add_to_pool(pool, count, parts[i].channel, parts[i].value)
        in_order = sort_by_rank(pool.items, count, pool.spare_items)
        for i in range(count):
            channel = in_order[i] >> ROW_BITS
            pool.channels[start + i], pool.weights[start + i] = channel, pool.totals[channel]
            pool.totals[channel] = 0.0
        pool.starts[row + 1] = start + count
        if start + count > pool.room:
            return row + 1
    return n_rows


@rare_kernel
def read_quantiles(
    starts: Longs,
    channels: Ints,
    weights: Floats,
    n_rows: int,
    targets: Floats,
    levels: Floats,
    n_levels: int,
    found: Floats,
) -> None:
    """Set found[row, i] to the quantile levels[i] of a pooled row; the levels rise.

    A quantile is the mean target in a window of the distribution as wide as one tree's weight, or
    the lightest target's if that is less. For equal weights this is linear interpolation.
    """
    for row in range(n_rows):
        first, last = starts[row], starts[row + 1] - 1
        total, width = 0.0, 1.0
        for i in range(first, last + 1):
            total, width = total + weights[i], minimum(width, weights[i])
        i, passed = first, 0.0
        for level in range(n_levels):
            if last < first:
                found[row * n_levels + level] = np.nan
                continue
            begin = levels[level] * (total - width)
            while i < last and (passed + weights[i] <= begin or levels[level] == 1):
                passed += weights[i]
                i += 1
            low, high = targets[channels[i]], targets[channels[minimum(i + 1, last)]]
            beyond = maximum(1 - (passed + weights[i] - begin) / width, 0.0) * (levels[level] > 0)
            found[row * n_levels + level] = minimum(low + beyond * (high - low), high)
