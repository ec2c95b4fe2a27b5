"""Choose the rows that a score is taken on."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..kernels.language.memory import Array

USUAL_SHARE = 0.2
N_FOLDS = 3


class Holdout(NamedTuple):
    past: Array  # the rows to learn from
    test: Array
    words: str
    times: Array | None = None


def latest_rows(column: pd.Series, groups: Array | None, share: float, seed: int) -> Holdout | None:
    """Rows of one time stay together, and those of no time are learned from."""
    times = pd.factorize(column, sort=True)[0]
    if times.max() < 1:
        return None
    is_test = times >= max(np.quantile(times[times >= 0], 1 - share, method="higher"), 1)
    is_past, whose = ~is_test, ""
    if groups is not None and len(in_both := np.intersect1d(groups[is_past], groups[is_test])):
        # A group that spans the cut gives either its earlier rows or its later ones.
        tested = np.random.default_rng(seed).permutation(in_both)[::3]
        is_past &= ~np.isin(groups, tested)
        is_test &= ~np.isin(groups, np.setdiff1d(in_both, tested))
        whose = " of other groups"
    if not is_past.any():
        return None
    words = f"the latest {is_test.sum():,} rows{whose} by {column.name!r}"
    return Holdout(np.flatnonzero(is_past), np.flatnonzero(is_test), words, times)


def random_rows(labels: Any, groups: Array | None, share: float, seed: int, n_rows: int) -> Holdout:
    """Whole groups if there are any, and otherwise each class's share."""
    rng = np.random.default_rng(seed)
    units = np.arange(n_rows) if groups is None else pd.factorize(groups)[0]
    order = rng.permutation(units.max() + 1)
    if labels is not None and groups is None:
        order = order[np.argsort(pd.factorize(labels)[0][order], kind="stable")]
    is_chosen = np.diff(np.floor(np.arange(len(order) + 1) * share + 0.5)) > 0
    if is_chosen.all() or not is_chosen.any():
        raise ValueError(
            f"A share of {share} of {len(order)} rows or groups leaves none to learn from or to "
            f"score."
        )
    is_test = np.isin(units, order[is_chosen])
    whose = "" if groups is None else " of other groups"
    words = f"{is_test.sum():,} held-out rows{whose}"
    return Holdout(np.flatnonzero(~is_test), np.flatnonzero(is_test), words)


def forward_folds(times: Array) -> list[tuple[Array, Array]] | None:
    """Each fold learns from the past, and is scored on the stretch after it."""
    cuts = np.unique(np.quantile(times, np.linspace(0.5, 1, N_FOLDS + 1)[:-1], method="higher"))
    ends = [*cuts[1:], np.inf]
    folds = [
        (np.flatnonzero(times < cut), np.flatnonzero((times >= cut) & (times < end)))
        for cut, end in zip(cuts, ends, strict=True)
    ]
    return [(past, later) for past, later in folds if len(past)] or None
