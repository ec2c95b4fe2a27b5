"""How far to reach so that the truth is covered as often as asked: for sets and for intervals."""

import math
from numbers import Real
from typing import Any

import numpy as np

from ..forest.forest import Forest
from ..forest.members import Distribution
from ..kernels.language.memory import Array
from ..kernels.walk import IN_BAG
from ..learn.bags import OUT_OF_BAG_SHARE

STEPS = 1000
COVERAGES = np.arange(1, STEPS) / STEPS  # that a table of limits has an entry for
USUAL = [799, 899, 949]
FLOORS = 0.03, 0.1, 0.25, 0.5, 1, 2, 5, 50  # to add to a row's spread, in mean residuals
EXTRAPOLATION = 0.5  # a straight line in 1 / trees says 0.63, but the curve bends
FEW_TREES = 3


def place_of(coverage: Any) -> int:
    if not (isinstance(coverage, Real) and 0 < float(coverage) <= COVERAGES[-1]):
        raise ValueError(
            f"coverage is a share such as 0.9, above 0 and up to {COVERAGES[-1]}; not {coverage!r}."
        )
    return max(math.ceil(float(coverage) * STEPS - 1e-9), 1) - 1


def find_limits(scores: Array, weights: Array | None = None) -> Array:
    """For each coverage, the score that a new row stays within; infinity if rows are too few."""
    if weights is None or not len(scores):
        rising, passed, new = np.sort(scores), np.arange(1.0, len(scores) + 1), 1.0
    else:
        # A new row counts by its weight too, so the one to allow for is a heavy one.
        order, scaled = np.argsort(scores), weights / weights.mean()
        rising, passed, new = scores[order], np.cumsum(scaled[order]), np.mean(scaled**2)
    places = np.searchsorted(passed, COVERAGES * (len(scores) + new) - 1e-9)
    return np.append(rising, np.inf)[places]


def limits_for_sets(shares: Array, labels: Array, weights: Array | None) -> Array:
    """Classes x coverages: the least share at which a class joins a row's set."""
    order = np.argsort(labels.astype(np.min_scalar_type(shares.shape[1])), kind="stable")
    by_class = np.split(order, np.bincount(labels, minlength=shares.shape[1]).cumsum()[:-1])
    return -np.array(
        [
            find_limits(-shares[rows, label], None if weights is None else weights[rows])
            for label, rows in enumerate(by_class)
        ]
    )


def half_votes(forest: Forest) -> Array:
    """For each class, half of what one tree's vote for it adds to an out-of-bag share.

    A third of the trees give coarse shares. A rare class's limit may be one of their votes, which
    stands for any share from half a vote up; taken as it is, it would cover too few new rows.
    """
    _, channels, values = forest.between(0, min(len(forest), FEW_TREES)).list_answers()
    totals, counts = (
        np.bincount(channels, part, forest.n_channels) for part in (values, values > 0)
    )
    return totals / np.maximum(counts, 1) / (2 * OUT_OF_BAG_SHARE * len(forest))


def limits_for_intervals(
    distribution: Distribution, leaves: Array, y: Array, weights: Array | None, is_out_of_bag: bool
) -> Array:
    """A floor, and then for each coverage how many times (spread + floor) an interval reaches.

    The floor is the one that gives the narrowest intervals. A high one makes their width constant.
    """
    halves = [
        distribution.moments(np.where(np.arange(leaves.shape[1]) % 2 == i, leaves, IN_BAG))
        for i in (0, 1)
    ]

    def limits_of(moments: Array, floor: float) -> Array:
        rows = np.flatnonzero(moments[:, 0])
        middles, spreads = distribution.middle_and_spread(moments[rows])
        scores = np.abs(y[rows] - middles) / (spreads + floor)
        return find_limits(scores, None if weights is None else weights[rows])

    whole = halves[0] + halves[1]
    if not (is_answered := whole[:, 0] > 0).any():
        return np.append(1, np.full(len(COVERAGES), np.inf))
    middles, spreads = distribution.middle_and_spread(whole[is_answered])
    floors = (np.abs(y[is_answered] - middles).mean() or 1e-300) * np.array(FLOORS)
    tables = [limits_of(whole, floor) for floor in floors]
    widths = [
        np.nan_to_num(limits[USUAL], posinf=0).sum() * (spreads.mean() + floor)
        for limits, floor in zip(tables, floors, strict=True)
    ]
    floor, limits = floors[np.argmin(widths)], tables[np.argmin(widths)]
    if is_out_of_bag:
        # Out of bag only a third of the trees answer, so rows score worse than new ones will. What
        # halving the trees again costs tells how much.
        with np.errstate(all="ignore"):
            ratios = limits / np.mean([limits_of(half, floor) for half in halves], axis=0)
        ratios = np.where((ratios > 0) & (ratios < 1), ratios, 1)
        limits = np.maximum.accumulate(limits * ratios**EXTRAPOLATION)
    return np.append(floor, limits)
