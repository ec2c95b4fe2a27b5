"""Turn the parameters about bags into how many rows, groups or rows of each class to draw."""

import math
import warnings
from numbers import Integral

import numpy as np

from ..kernels.language.memory import Array
from ..table.training import TrainingSet
from .bags import MAX_DRAWS, OUT_OF_BAG_SHARE, Bagging

Size = int | float | None
FEW_DRAWS = 10


def plan_bags(
    data: TrainingSet, kept: Array | None, max_samples: Size, replaces: bool, is_balanced: bool
) -> Bagging:
    n_rows = data.X.shape[0]
    if data.groups is None and not is_balanced:
        # A row that can be drawn only once could not be drawn as often as its weight asks.
        weights = data.weights if replaces else None
        whole = n_rows if weights is None or max_samples is None else weights.sum()
        n_draws = _count(max_samples, whole, 1, replaces)
        if n_draws < FEW_DRAWS and 2 * n_draws < _count(max_samples, n_rows, 1, replaces):
            warnings.warn(
                f"A bag has only {n_draws} row(s), since max_samples is a share of the weights' "
                f"sum, {whole:.3g}. Scale the weights up, or give max_samples as a number of rows.",
                stacklevel=1,
            )
        return Bagging(n_rows, n_draws, replaces, weights, kept)
    groups, labels, n_draws, n_per_class = None, None, 0, 0
    if data.groups is not None:
        distinct, groups = np.unique(data.groups, return_inverse=True)
        if len(distinct) < 2:
            raise ValueError("groups puts all rows in one group, so no bag could leave any out.")
        size = None if is_balanced else max_samples
        n_draws = _count(size, len(distinct), n_rows / len(distinct), replaces)
    if is_balanced:
        if len(data.targets.columns) > 1:
            raise ValueError("balanced_bags needs a single output, whose classes it balances.")
        labels = data.targets.columns[0]
        sizes = np.unique_counts(labels).counts
        n_per_class = _count(max_samples, int(sizes.min()), len(sizes), replaces)
    return Bagging(n_rows, n_draws, replaces, None, kept, groups, labels, n_per_class)


def _count(max_samples: Size, whole: float, rows_each: float, replaces: bool) -> int:
    """The draws that `max_samples` asks for, if `whole` would take all rows."""
    if max_samples is None:
        return int(whole) if replaces else math.ceil(whole * (1 - OUT_OF_BAG_SHARE))
    wanted = max_samples / rows_each if isinstance(max_samples, Integral) else max_samples * whole
    limit = MAX_DRAWS if replaces else whole
    if wanted > limit:
        cause = "" if replaces else ", since replace=False draws each row at most once"
        raise ValueError(
            f"max_samples asks for {wanted * rows_each:,.0f} rows a bag; "
            f"the limit is {limit * rows_each:,.0f}{cause}."
        )
    return max(1, int(wanted))
