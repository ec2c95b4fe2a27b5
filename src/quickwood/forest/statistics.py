"""What every node of a tree saw in training, worked out from its leaves."""

from typing import NamedTuple

import numpy as np

from ..kernels.language.memory import Array
from ..kernels.statistics import Statistics, sum_up_trees
from ..table.targets import require_few_shares
from ..table.weights import unit_of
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
    forest: Forest, criterion: str, *, with_answers: bool = False, value_scale: float = 1.0
) -> NodeStatistics:
    """`value_scale` multiplies the leaves' answers first, to keep their squares within range."""
    nodes, starts, measure = forest.nodes.values, forest.nodes.starts, CRITERIA[criterion]
    count, unit = len(nodes), measure.unit / len(forest.output_sizes)
    weights, losses, gains = np.zeros((3, count))
    weight_unit = unit_of(forest.leaf_weights.values)
    weights[nodes["link"] < 0] = forest.leaf_weights.values / weight_unit
    impure = forest.list_impure_leaves()
    losses[impure] = forest.impurities.values["value"] * weights[impure] / unit
    rows = np.empty(count, np.int64)
    require_few_shares(count * with_answers, forest.n_channels, "The answers of all nodes")
    answers = np.empty((count if with_answers else forest.depth + 2, forest.n_channels))
    sum_up_trees(
        Statistics(
            trees=forest.compiled,
            is_log_loss=measure.is_log_loss,
            value_scale=value_scale,
            rows=rows,
            weights=weights,
            losses=losses,
            gains=gains,
            keeps_means=with_answers,
            means=answers,
        )
    )
    impurities, gains = losses * unit / weights, gains * unit
    if len(forest.medians.values):
        kept = forest.medians.values.reshape(count, -1)
        impurities, answers = kept[:, 0] * value_scale, kept[:, 1:] * value_scale
        splits, losses = np.flatnonzero(nodes["link"] > 0), impurities * weights
        gains[splits] = losses[splits] - losses[splits + 1] - losses[splits + nodes["link"][splits]]
    gains /= weights[starts[:-1]].repeat(np.diff(starts))
    return NodeStatistics(rows, weights * weight_unit, impurities, gains, answers)
