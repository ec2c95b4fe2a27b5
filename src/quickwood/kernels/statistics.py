"""Work out what a tree's splits saw in training from what its leaves keep."""

from .language.compiler import inline, kernel
from .language.memory import Floats, Longs, Records, Struct
from .language.vectors import lane_max, splat, where
from .split.loss import log_saving
from .tree import Share, TreeNode


class Statistics(Struct):
    """One entry a node. Weights and losses are given for the leaves."""

    nodes: Records[TreeNode]
    shares: Records[Share]
    is_log_loss: bool
    value_scale: float
    rows: Longs
    weights: Floats
    losses: Floats
    gains: Floats
    means: Floats  # channels x nodes
    mean_stride: int  # 0 lets all channels use the same room


@inline
def answer_in(leaf: TreeNode, shares: Records[Share], channel: int) -> float:
    if leaf.index >= 0:
        return where(leaf.index == channel, leaf.value, 0.0)
    parts, answer = shares[~leaf.index :], 0.0
    for i in range(parts[0].following + 1):
        answer = where(parts[i].channel == channel, parts[i].value, answer)
    return answer


@inline
def saving(is_log_loss: bool, child_mean: float, mean: float) -> float:
    """The loss that one unit of weight saves by moving from its parent's mean to its own."""
    change = child_mean - mean
    return lane_max(log_saving(splat(change), splat(mean))) if is_log_loss else change * change


@kernel
def sum_up_tree(of: Statistics, count: int, n_channels: int) -> None:
    """Children come after their parents, so a backward sweep reaches them first."""
    nodes, shares, weights = of.nodes, of.shares, of.weights
    for channel in range(n_channels):
        means = of.means[channel * of.mean_stride :]
        for i in range(count - 1, -1, -1):
            left, right = i + 1, i + nodes[i].link
            if right < i:
                means[i] = answer_in(nodes[i], shares, channel) * of.value_scale
                continue
            weights[i] = weights[left] + weights[right]
            means[i] = means[left] + (means[right] - means[left]) * (weights[right] / weights[i])
            if means[left] != means[right]:
                of.gains[i] += weights[left] * saving(of.is_log_loss, means[left], means[i])
                of.gains[i] += weights[right] * saving(of.is_log_loss, means[right], means[i])
    for i in range(count - 1, -1, -1):
        right = i + nodes[i].link
        of.rows[i] = of.rows[i + 1] + of.rows[right] if right > i else -nodes[i].link
        if right > i:
            of.losses[i] = of.losses[i + 1] + of.losses[right] + of.gains[i]
