"""Path-dependent Shapley values, by quadrature (after Quadrature-TreeSHAP, arXiv 2605.04497).

Along a path, let z be the share of the training weight that passes all splits on one feature, and o
be 1 if the row does too, or else 0. With f(t) = z * (1 - t) + o * t for each feature, a leaf of
value v gives that feature

    v * (the integral over t from 0 to 1 of (o - z) / f(t) * the product of all the path's f(t)).

That is a polynomial, so its values at a few points t give it exactly. They are products of numbers
from 0 to 1, so no depth makes them unstable. Going down a tree we keep the product. Coming up we
sum v * product over each subtree, and credit the edge above it with the change that the edge made
to its feature's (o - z) / f(t).

Lanes hold rows, and each step has its own t. For a few rows, a row fills several lanes with a t
each.
"""

from .language.access import load, store
from .language.compiler import inline, rare_kernel
from .language.loops import strides
from .language.memory import Floats, Ints, Longs, Records, Struct
from .language.vectors import LANES, bits, mask_of, splat, where
from .tree import FLAG_BITS, TreeNode
from .walk import Trees, goes_right_at

# What is kept for an edge and a step, as vectors: 1 / f(t) for a row that follows it; then the
# factor of the product, and the credit, for a row that stays on the feature's path or leaves it
# here.
INVERSE, STAY, LEAVE, STAY_CREDIT, LEAVE_CREDIT, N_TERMS = range(0, 6 * LANES, LANES)


class Edge(Struct):
    """One for each depth of the path in hand. That of depth 0 stands for no split yet."""

    node: int  # that it leads to
    feature: int
    earlier: int  # the depth of the edge before it on the same feature
    share: float  # of its parent's weight
    z: float
    first_sum: int


class Sum(Struct):
    """An entry on a stack: one channel's sum over a subtree. Channels that it lacks cost
    nothing."""

    channel: int
    slot: int  # where in `totals` it lies
    below: int  # the next entry down of the same channel, or -1


class Explainer(Struct):
    n_vectors: int
    n_steps: int
    points: Floats  # three vectors a step: t, its weight, and that times -1 / (1 - t)
    weight_shares: Floats  # each node's, of its parent's weight
    X: Floats  # features x vectors
    values: Floats  # the result: features x channels x vectors
    n_channels: int
    skipped: int  # a channel whose values follow from the others', or -1
    offset: float  # taken off every leaf

    edges: Records[Edge]
    latest: Longs  # each feature's deepest edge
    terms: Floats  # depths x steps x N_TERMS
    follows: Longs  # depths x vectors: marks the rows whose o is 1
    products: Floats  # depths x vectors x steps
    n_sums: int
    sums: Records[Sum]
    topmost: Longs  # each channel's entry
    totals: Floats  # slots x vectors x steps


@inline
def take_edge(
    of: Explainer, n_vectors: int, n_steps: int, depth: int, split: TreeNode, places: Ints
) -> None:
    """Fill in the edge at this depth, whose node and share are set."""
    edge, feature = of.edges[depth], split.index >> FLAG_BITS
    earlier = of.latest[feature]
    old_z = of.edges[earlier].z
    z = old_z * edge.share
    edge.feature, edge.earlier, edge.first_sum, edge.z = feature, earlier, of.n_sums, z
    of.latest[feature] = depth
    flip = where(edge.node == of.edges[depth - 1].node + 1, 2**LANES - 1, 0)
    for i in range(n_vectors):
        x = load(of.X, (feature * n_vectors + i) * LANES)
        goes = bits(goes_right_at(split, places, x)) ^ flip
        of.follows[depth * n_vectors + i] = of.follows[earlier * n_vectors + i] & goes
    for step in range(n_steps):
        terms, point = of.terms[(depth * n_steps + step) * N_TERMS :], of.points[3 * step * LANES :]
        t, weight, credit_if_off = load(point, 0), load(point, LANES), load(point, 2 * LANES)
        old_inverse = load(of.terms, (earlier * n_steps + step) * N_TERMS + INVERSE)
        outside, old_credit = (1 - t) * z, old_inverse * (1 - old_z)
        inverse = 1 / (outside + t)
        store(terms, INVERSE, inverse)
        store(terms, STAY, (outside + t) * old_inverse)
        store(terms, LEAVE, outside * old_inverse)
        store(terms, STAY_CREDIT, weight * (inverse * (1 - z) - old_credit))
        store(terms, LEAVE_CREDIT, credit_if_off - weight * old_credit)


@inline
def multiply(
    of: Explainer, n_vectors: int, n_steps: int, depth: int, scale: float, product: Floats
) -> None:
    """The product down to an edge, from that of the edge above."""
    edge, size = of.edges[depth], n_vectors * n_steps * LANES
    terms = of.terms[depth * n_steps * N_TERMS :]
    above, share, cell = of.products[(depth - 1) * size :], splat(edge.share), 0
    for i in range(n_vectors):
        stays = mask_of(of.follows[depth * n_vectors + i])
        had_stayed = mask_of(of.follows[edge.earlier * n_vectors + i])
        for step in range(n_steps):
            factor = where(had_stayed, load(terms, step * N_TERMS + LEAVE), share)
            factor = where(stays, load(terms, step * N_TERMS + STAY), factor)
            store(product, cell, load(above, cell) * (factor * scale))
            cell += LANES


@inline
def add_part(
    of: Explainer, n_vectors: int, n_steps: int, depth: int, channel: int, value: float
) -> None:
    """Start a sum with one part of a leaf's answer."""
    if channel != of.skipped:
        entry = of.sums[of.n_sums]
        entry.channel, entry.below = channel, of.topmost[channel]
        of.topmost[channel], of.n_sums = of.n_sums, of.n_sums + 1
        total = of.totals[entry.slot * n_vectors * n_steps * LANES :]
        multiply(of, n_vectors, n_steps, depth, value - of.offset, total)


@inline
def leave_edge(of: Explainer, n_vectors: int, n_steps: int, depth: int) -> None:
    """Credit its feature, and merge its subtree's sums into those of its left sibling, if any."""
    edge, terms = of.edges[depth], of.terms[depth * n_steps * N_TERMS :]
    size, n_kept = n_vectors * n_steps * LANES, edge.first_sum
    for position in range(edge.first_sum, of.n_sums):
        entry = of.sums[position]
        channel, slot, below = entry.channel, entry.slot, entry.below
        values = of.values[(edge.feature * of.n_channels + channel) * n_vectors * LANES :]
        total, cell = of.totals[slot * size :], 0
        for i in range(n_vectors):
            stays, credit = mask_of(of.follows[depth * n_vectors + i]), splat(0.0)
            for step in range(n_steps):
                rates = terms[step * N_TERMS :]
                rate = where(stays, load(rates, STAY_CREDIT), load(rates, LEAVE_CREDIT))
                credit += load(total, cell) * rate
                cell += LANES
            had_stayed = mask_of(of.follows[edge.earlier * n_vectors + i])
            store(values, i * LANES, load(values, i * LANES) + where(had_stayed, credit, 0.0))
        if below >= of.edges[depth - 1].first_sum:
            sibling, of.topmost[channel] = of.totals[of.sums[below].slot * size :], below
            for cell in strides(0, size):
                store(sibling, cell, load(sibling, cell) + load(total, cell))
        else:
            kept, of.topmost[channel] = of.sums[n_kept], n_kept
            entry.slot = kept.slot
            kept.channel, kept.slot, kept.below, n_kept = channel, slot, below, n_kept + 1
    of.n_sums, of.latest[edge.feature] = n_kept, edge.earlier


@inline
def explain_tree(of: Explainer, n_vectors: int, n_steps: int, trees: Trees, tree: int) -> None:
    nodes, edges, size = trees.nodes, of.edges, n_vectors * n_steps * LANES
    places = trees.places[trees.place_starts[tree] :]
    shares = trees.shares[trees.share_starts[tree] :]
    edges[0].node, depth = trees.node_starts[tree], 1
    for i in range(trees.node_starts[tree] + 1, trees.node_starts[tree + 1]):
        node, edges[depth].node, edges[depth].share = nodes[i], i, of.weight_shares[i]
        take_edge(of, n_vectors, n_steps, depth, nodes[edges[depth - 1].node], places)
        if node.link > 0:
            multiply(of, n_vectors, n_steps, depth, 1.0, of.products[depth * size :])
            depth += 1
            continue
        if node.index >= 0:
            add_part(of, n_vectors, n_steps, depth, node.index, node.value)
        else:
            parts = shares[~node.index :]
            for part in range(parts[0].following + 1):
                add_part(of, n_vectors, n_steps, depth, parts[part].channel, parts[part].value)
        is_right = True
        while depth and is_right:  # in preorder, the next node is a right child
            leave_edge(of, n_vectors, n_steps, depth)
            is_right = edges[depth].node != edges[depth - 1].node + 1
            depth -= is_right
    for position in range(of.n_sums):
        of.topmost[of.sums[position].channel] = -1
    of.n_sums = 0


@rare_kernel
def explain(of: Explainer, trees: Trees, first_tree: int, last_tree: int) -> None:
    """Add the Shapley values of some trees to `of.values`."""
    for tree in range(first_tree, last_tree):
        # For one row the loops would cost more than their bodies. Constants let them be left out.
        if of.n_vectors == 1 and of.n_steps == 1:
            explain_tree(of, 1, 1, trees, tree)
        elif of.n_vectors == 1:
            explain_tree(of, 1, of.n_steps, trees, tree)
        else:
            explain_tree(of, of.n_vectors, of.n_steps, trees, tree)
