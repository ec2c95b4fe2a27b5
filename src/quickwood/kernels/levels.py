"""Give each tree its own order of a category's levels, which it then splits like a number.

Choosing the best subset of levels at every node overfits badly once there are many. Instead a level
is placed by its target's mean in a random tenth of the tree's bag, shrunk towards the overall mean,
plus noise of the size of that estimate's error. Trees differ, and their average does not overfit.
"""

import math

import numpy as np

from . import random
from .language.compiler import helper, inline
from .language.memory import Floats, Ints, Longs, Struct
from .matrix import Matrix, value_at
from .ranks import sort_key
from .sort import ROW_BITS, ROW_MASK, sort_by_rank
from .split.node import Node


class Levels(Struct):
    n_categories: int
    categories: Longs  # their columns
    starts: Longs  # of each column's table in `places`, and their end; other columns' are empty
    places: Ints
    is_fixed: bool  # the places are given, and the same for all trees
    weight_unit: float  # makes a weight comparable to a count of rows
    sample_share: float  # 0 orders levels at random

    X: Matrix
    sample: Longs
    direction: Floats
    weights: Floats
    totals: Floats
    items: Longs
    spare_items: Longs


@inline
def count_levels(levels: Levels, column: int) -> int:
    return levels.starts[column + 1] - levels.starts[column]


@helper
def choose_direction(levels: Levels, root: Node, seed: int) -> None:
    """Several classes or outputs are boiled down to one target along a random direction."""
    for channel in range(1, root.n_channels + 1):
        levels.direction[root.planes[channel].label] = random.normal(seed, channel)


@inline
def projected(levels: Levels, root: Node, position: int) -> float:
    if root.by_class:
        return levels.direction[root.rows[position] >> ROW_BITS]
    total = 0.0
    for channel in range(1, root.n_channels + 1):
        total += root.planes[channel].amounts[position] * levels.direction[channel - 1]
    return total / root.weights[position]


@helper
def order_column(levels: Levels, root: Node, column: int, n_sampled: int, seed: int) -> None:
    n_levels, weights, totals = count_levels(levels, column), levels.weights, levels.totals
    for level in range(n_levels):
        weights[level] = totals[level] = 0.0
    choose_direction(levels, root, random.derive(seed, random.DIRECTION))
    weight = total = squares = 0.0
    for i in range(n_sampled):
        position = levels.sample[i]
        w, target = root.weights[position] * levels.weight_unit, projected(levels, root, position)
        weight, total, squares = weight + w, total + w * target, squares + w * target * target
        code = value_at(levels.X, root.rows[position] & ROW_MASK, column)
        if code == code:
            weights[np.int64(code)] += w
            totals[np.int64(code)] += w * target
    mean = total / weight if weight else 0.0
    variance = squares / weight - mean * mean if weight else 0.0
    spread = math.sqrt(variance) if variance > 0 else 1.0
    for level in range(n_levels):
        evidence = (totals[level] - weights[level] * mean) / spread
        estimate = (evidence + random.normal(seed, level) * math.sqrt(1 + weights[level])) / (
            1 + weights[level]
        )
        levels.items[level] = (sort_key(estimate) >> 33) + 2**30 << ROW_BITS | level
    in_order = sort_by_rank(levels.items, n_levels, levels.spare_items)
    places = levels.places[levels.starts[column] :]
    for place in range(n_levels):
        places[in_order[place] & ROW_MASK] = place


@helper
def order_levels(levels: Levels, root: Node, tree_seed: int) -> None:
    seed, n_sampled = random.derive(tree_seed, random.LEVELS), 0
    for position in range(0 if root.is_pure else root.count):  # a pure node may have no residuals
        levels.sample[n_sampled] = position
        n_sampled += random.uniform(seed, root.rows[position] & ROW_MASK) < levels.sample_share
    for i in range(levels.n_categories):
        column = levels.categories[i]
        order_column(levels, root, column, n_sampled, random.derive(~seed, column))
