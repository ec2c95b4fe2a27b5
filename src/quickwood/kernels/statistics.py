"""Work out what a tree's splits saw in training from what its leaves keep."""

from .language.compiler import inline, kernel, rare_kernel
from .language.memory import Floats, Longs, Records, Struct
from .language.vectors import lane_max, splat, where
from .split.loss import log_saving
from .tree import TreeNode
from .walk import Trees, add_answer


class Statistics(Struct):
    """One entry a node. Weights and losses are given for the leaves."""

    trees: Trees
    is_log_loss: bool
    value_scale: float
    rows: Longs
    weights: Floats
    losses: Floats
    gains: Floats
    keeps_means: bool
    means: Floats  # nodes x channels, or else room for a stack as high as a tree is deep


@inline
def saving(is_log_loss: bool, child_mean: float, mean: float) -> float:
    """The loss that one unit of weight saves by moving from its parent's mean to its own."""
    change = child_mean - mean
    return lane_max(log_saving(splat(change), splat(mean))) if is_log_loss else change * change


@kernel
def sum_up_trees(of: Statistics) -> None:
    """Children come after their parents, so a backward sweep reaches them first."""
    trees, nodes, weights, n_channels = of.trees, of.trees.nodes, of.weights, of.trees.n_channels
    for tree in range(trees.count):
        top = -1  # of the stack of subtrees that have no parent yet
        for i in range(trees.node_starts[tree + 1] - 1, trees.node_starts[tree] - 1, -1):
            left, right = i + 1, i + nodes[i].link
            top += where(right < i, 1, -1)
            means = of.means[where(of.keeps_means, i, top) * n_channels :]
            if right < i:
                of.rows[i] = -nodes[i].link
                for channel in range(n_channels):
                    means[channel] = 0.0
                add_answer(
                    nodes[i], trees.shares[trees.share_starts[tree] :], means, of.value_scale
                )
                continue
            weights[i], of.rows[i] = weights[left] + weights[right], of.rows[left] + of.rows[right]
            lefts = means[n_channels:]
            rights = of.means[right * n_channels :] if of.keeps_means else means
            share, gain = weights[right] / weights[i], 0.0
            for channel in range(n_channels):
                a, b = lefts[channel], rights[channel]
                means[channel] = mean = a + (b - a) * share
                if not of.is_log_loss or a != b:
                    gain += weights[left] * saving(of.is_log_loss, a, mean)
                    gain += weights[right] * saving(of.is_log_loss, b, mean)
            of.gains[i], of.losses[i] = gain, of.losses[left] + of.losses[right] + gain


@rare_kernel
def credit_splits(
    nodes: Records[TreeNode],
    count: int,
    n_channels: int,
    answers: Floats,
    weights: Floats,
    sums: Floats,
    removed: Floats,
) -> None:
    """The impurity that each split removes from rows that it never saw, given at the leaves.

    On training rows, that is the square of the gap between its children's means, times a weight.
    Here one of the two factors is the unseen rows' gap, which for a split on noise is 0 on average.
    """
    for i in range(count - 1, -1, -1):
        left, right = i + 1, i + nodes[i].link
        if right < i or weights[left] + weights[right] == 0:
            continue
        weights[i] = weights[left] + weights[right]
        for channel in range(n_channels):
            a, b = left * n_channels + channel, right * n_channels + channel
            sums[i * n_channels + channel] = sums[a] + sums[b]
            gap = (sums[a] * weights[right] - sums[b] * weights[left]) / weights[i]
            removed[i] += gap * (answers[a] - answers[b])
