"""How many trees are enough.

With V the variance of one tree's answer, the squared error or Brier score of n trees exceeds that
of endlessly many by exactly V / n. So a first few trees tell what any more would gain.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from ..forest.predict import by_output
from ..kernels.language.memory import Array
from ..table.targets import Targets
from ..table.training import TrainingSet
from .out_of_bag import Unseen, averaged

FIRST_TREES, MOST_TREES = 64, 1000
UNNOTICED_GAIN = 2.5e-4  # in R², or its like for the Brier score
# A classifier that errs on fewer of each class's rows is done once as few votes could still turn.
EASY_ERROR, UNNOTICED_TURNS = 0.02, 0.002


class Disagreement(NamedTuple):
    variance: float  # V, as a share of the targets' variance; NaN if no row can tell
    answers: Array
    targets: Targets


def measure_disagreement(unseen: Unseen, data: TrainingSet) -> Disagreement:
    n_trees, forest = len(unseen.forest), unseen.forest
    (a, n_a), (b, n_b) = (
        unseen.between(*part).totals() for part in ((0, n_trees // 2), (n_trees // 2, n_trees))
    )
    weights = data.relative_weights
    rows = np.flatnonzero((n_a > 0) & (n_b > 0) & (weights > 0))
    if not len(rows):
        return Disagreement(np.nan, a[rows], data.targets.take(rows))
    a, b, n_a, n_b, weights = (part[rows] for part in (a, b, n_a, n_b, weights))
    targets = data.targets.take(rows)
    # The two halves' means differ by chance alone.
    gaps = (averaged(a, n_a) - averaged(b, n_b)) / np.sqrt(1 / n_a + 1 / n_b)[:, None]
    spreads = targets.indicators() - np.average(targets.indicators(), 0, weights)
    pairs = zip(by_output(forest, gaps), by_output(forest, spreads), strict=True)
    variance = max(_share_of_squares(*pair, weights) for pair in pairs)
    return Disagreement(variance, averaged(a + b, n_a + n_b), targets)


def enough_trees(unseen: Unseen, data: TrainingSet) -> int:
    (variance, answers, targets), n_trees = measure_disagreement(unseen, data), len(unseen.forest)
    if math.isnan(variance):
        return MOST_TREES
    count = math.ceil(variance / (UNNOTICED_GAIN + variance / MOST_TREES))
    if targets.classes and len(targets.classes) == 1:
        count = min(count, _trees_to_settle(answers, targets.columns[0]))
    return min(max(count, n_trees), max(MOST_TREES, n_trees))


def _share_of_squares(part: Array, whole: Array, weights: Array) -> float:
    unit = np.abs(whole).max()
    if not unit:
        return 0.0
    return float(((weights @ (part / unit) ** 2).sum()) / (weights @ (whole / unit) ** 2).sum())


def _trees_to_settle(shares: Array, labels: Array) -> int:
    by_class = 1 / np.bincount(labels)[labels]
    if shares.shape[1] < 2 or np.average(shares.argmax(1) != labels, None, by_class) > EASY_ERROR:
        return MOST_TREES
    second, first = np.partition(shares, -2)[:, -2:].T
    lead = (first - second) / np.sqrt(np.maximum(first + second - (first - second) ** 2, 1e-12))
    count = FIRST_TREES
    while (
        count < MOST_TREES
        and np.average(ndtr(-lead * count**0.5), None, by_class) > UNNOTICED_TURNS
    ):
        count *= 2
    return count
