"""Choose the probability from which a row is called positive."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..kernels.language.memory import Array

MOST_CALLS = 200  # of a user's own metric


class Outcomes(NamedTuple):
    """Weights of rows, at each threshold."""

    hits: Array
    false_alarms: Array
    misses: Array
    rejections: Array


def _ratio(a: Array, b: Array) -> Array:
    return a / np.where(b > 0, b, 1)


def _correlation(o: Outcomes) -> Array:
    sizes = (o.hits + o.misses) * (o.rejections + o.false_alarms)
    calls = (o.hits + o.false_alarms) * (o.rejections + o.misses)
    return _ratio(o.hits * o.rejections - o.false_alarms * o.misses, np.sqrt(sizes * calls))


METRICS: dict[str, Callable[[Outcomes], Array]] = {
    "accuracy": lambda o: o.hits + o.rejections,
    "balanced_accuracy": lambda o: (
        _ratio(o.hits, o.hits + o.misses) + _ratio(o.rejections, o.rejections + o.false_alarms)
    ),
    "f1": lambda o: _ratio(2 * o.hits, 2 * o.hits + o.false_alarms + o.misses),
    "matthews_corrcoef": _correlation,
}


def choose_positive(classes: Array, counts: Array, wanted: Any) -> int:
    """Of two classes: the one asked for, or else the second number, or else the rarer text."""
    labels = classes.tolist()
    if wanted is None:
        return int(not isinstance(labels[0], str) or counts[1] <= counts[0])
    if wanted not in labels:
        raise ValueError(f"positive={wanted!r} is not one of the classes, {labels}.")
    return labels.index(wanted)


def list_outcomes(chances: Array, is_positive: Array, weights: Array) -> tuple[Array, Outcomes]:
    """Every threshold that makes a difference, from the lowest up, and what it leads to."""
    distinct, places = np.unique(chances, return_inverse=True)
    misses, rejections = (
        np.append(0, np.bincount(places, weights * side / weights.sum()).cumsum())
        for side in (is_positive, ~is_positive)
    )
    middles = distinct[:-1] / 2 + distinct[1:] / 2
    above_all = np.nextafter(distinct[-1] / 2 + 0.5, 2)
    hits, false_alarms = misses[-1] - misses, rejections[-1] - rejections
    return np.r_[0, middles, above_all], Outcomes(hits, false_alarms, misses, rejections)


def worth_trying(outcomes: Outcomes) -> Array:
    """A few thresholds for a slow metric. The best always lies just below some positive row."""
    places = np.flatnonzero(np.diff(outcomes.hits, append=-1))
    return places[np.unique(np.linspace(0, len(places) - 1, MOST_CALLS).round().astype(int))]
