"""Scores with their sampling errors.

Each score comes with every row's influence on it: how far the score would move were that row to
count once more. The spread of those, summed over any groups of rows, is the standard error.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..kernels.language.memory import Array

LEAST_CHANCE = np.finfo(float).eps  # as scikit-learn clips the log loss


class Influenced(NamedTuple):
    value: Any
    influences: Any


@dataclass(frozen=True)
class Sample:
    weights: Array  # which add up to 1
    groups: Array | None

    def mean(self, values: Array) -> Influenced:
        return self.ratio(values, np.ones(len(values)))

    def ratio(self, above: Array, below: Array) -> Influenced:
        """Of two means; 0 if nothing is below."""
        whole = self.weights @ below or np.inf
        value = self.weights @ above / whole
        return Influenced(value, (above - value * below) / whole)

    def error(self, score: Influenced) -> float:
        moves = self.weights * score.influences
        count = len(moves) if self.groups is None else np.count_nonzero(np.bincount(self.groups))
        moves = moves if self.groups is None else np.bincount(self.groups, moves)
        return float(np.sqrt(moves @ moves * count / (count - 1 or np.nan)))


def of_values(sample: Sample, truth: Array, guess: Array) -> dict[str, Influenced]:
    squares = (truth - guess) ** 2
    spreads, mse = (truth - sample.weights @ truth) ** 2, sample.mean(squares)
    unexplained, root = sample.ratio(squares, spreads), np.sqrt(mse.value)
    return {
        "r2": Influenced(
            1 - unexplained.value if np.ptp(truth) else np.nan, -unexplained.influences
        ),
        "rmse": Influenced(root, mse.influences / (2 * root or 1)),
        "mae": sample.mean(np.abs(truth - guess)),
        "mse": mse,
    }


def of_classes(sample: Sample, truth: Array, guess: Array, shares: Array) -> dict[str, Influenced]:
    of_truth = shares[np.arange(len(truth)), truth]
    return {
        "accuracy": sample.mean(truth == guess),
        "log_loss": sample.mean(-np.log(np.clip(of_truth, LEAST_CHANCE, 1 - LEAST_CHANCE))),
    }


def of_one_class(
    sample: Sample, is_it: Array, is_called: Array, chances: Array
) -> dict[str, Influenced]:
    hits = is_it & is_called
    return {
        "precision": sample.ratio(hits, is_called),
        "recall": sample.ratio(hits, is_it),
        "f1": sample.ratio(2.0 * hits, 1.0 * is_it + is_called),
        **_of_ranking(sample.weights, is_it, chances),
    }


def _of_ranking(weights: Array, is_it: Array, chances: Array) -> dict[str, Influenced]:
    if is_it.all() or not is_it.any():
        return dict.fromkeys(["auc", "average_precision"], Influenced(np.nan, np.nan))
    _, places = np.unique(-chances, return_inverse=True)
    own, others = (np.bincount(places, weights * side) for side in (is_it, ~is_it))
    own_above = own.cumsum()
    others_above = others.cumsum()
    n_own = own.sum()
    n_others = others.sum()
    # At each chance: the share of other rows that it beats, and of the class's that beat it.
    beats, beaten = 1 - (others_above - others / 2) / n_others, (own_above - own / 2) / n_own
    auc = own @ beats / n_own
    precisions = own_above / (own_above + others_above)
    average = own @ precisions / n_own
    # A row also moves the precision at every chance up to its own.
    pulls = own / (own_above + others_above)
    raises, lowers = (part[::-1].cumsum()[::-1] for part in (pulls, pulls * precisions))
    moves = is_it * (precisions - average + raises)[places] - lowers[places]
    return {
        "auc": Influenced(
            auc, np.where(is_it, (beats[places] - auc) / n_own, (beaten[places] - auc) / n_others)
        ),
        "average_precision": Influenced(average, moves / n_own),
    }
