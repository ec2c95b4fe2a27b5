"""What every node of a tree saw in training, worked out from its leaves."""

from typing import NamedTuple

import numpy as np

from ..kernels.language.memory import Array
from ..kernels.statistics import Statistics, sum_up_tree
from .criteria import CRITERIA
from .forest import Forest


class NodeStatistics(NamedTuple):
    rows: Array
    weights: Array
    impurities: Array
    # The impurity that a split removes, times its share of the tree's weight. A leaf has 0.
    gains: Array
    answers: Array  # nodes x channels, if asked for


def describe_nodes(
    forest: Forest,
    tree: int,
    criterion: str,
    *,
    with_answers: bool = False,
    value_scale: float = 1.0,
) -> NodeStatistics:
    """`value_scale` multiplies the leaves' answers first, to keep their squares within range."""
    nodes, impure, measure = forest.nodes[tree], forest.impurities[tree], CRITERIA[criterion]
    count, unit = len(nodes), measure.unit / len(forest.output_sizes)
    weights, losses, gains = np.zeros((3, count))
    # A power of two keeps counts exact.
    weight_unit = 2.0 ** (np.frexp(float(forest.leaf_weights[tree].max()))[1] - 1)
    weights[nodes["link"] < 0] = forest.leaf_weights[tree] / weight_unit
    losses[impure["node"]] = impure["value"] * weights[impure["node"]] / unit
    rows = np.zeros(count, np.int64)
    means = np.empty((forest.n_channels if with_answers else 1, count))
    statistics = Statistics(
        is_log_loss=measure.is_log_loss,
        value_scale=value_scale,
        rows=rows,
        weights=weights,
        losses=losses,
        gains=gains,
        means=means,
        mean_stride=count * with_answers,
        nodes=nodes,
        shares=forest.shares[tree],
    )
    sum_up_tree(statistics, count, forest.n_channels)
    impurities, gains = losses * unit / weights, gains * unit / weights[0]
    answers = means.T
    if len(forest.medians[tree]):
        kept = forest.medians[tree].reshape(count, -1)
        impurities, answers = kept[:, 0] * value_scale, kept[:, 1:] * value_scale
        splits, losses = np.flatnonzero(nodes["link"] > 0), impurities * weights / weights[0]
        gains[splits] = losses[splits] - losses[splits + 1] - losses[splits + nodes["link"][splits]]
    return NodeStatistics(rows, weights * weight_unit, impurities, gains, answers)
