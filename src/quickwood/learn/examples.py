"""Lay out targets and weights as the tree builder reads them."""

import numpy as np

from ..kernels.bags import LIGHTEST, Examples
from ..kernels.language.memory import Array
from ..kernels.sort import ROW_BITS
from ..table.targets import Targets, require_few_shares
from ..table.weights import unit_of

COPIES = 4  # of the targets, which each thread arranges for its tree


def arrange_examples(targets: Targets, weights: Array | None, balances: bool) -> Examples:
    columns, classes = targets.columns, targets.classes
    order = np.arange(columns.shape[1])
    examples = Examples(order=order, value_unit=1.0, weight_unit=1.0)
    if not classes:
        examples.value_unit = unit_of(columns)
        examples.n_targets = len(columns)
        examples.targets = np.divide(columns, examples.value_unit, order="C")
    elif len(classes) == 1:
        order = np.argsort(columns[0].astype(np.min_scalar_type(len(classes[0]))), kind="stable")
        examples.order = order | columns[0, order].astype(np.int64) << ROW_BITS
    else:
        # Rows cannot be grouped by several outputs at once, so each class becomes a 0/1 target.
        require_few_shares(COPIES * len(order), targets.n_channels, "Learning several outputs")
        examples.n_targets = targets.n_channels
        examples.targets = np.ascontiguousarray(targets.indicators().T, float)
    if classes and balances:
        examples.n_balanced, examples.n_labels = len(classes), max(map(len, classes))
        examples.labels = np.ascontiguousarray(columns[:, order])
    if weights is not None:
        examples.is_weighted, examples.weight_unit = True, unit_of(weights)
        examples.weights = np.maximum(weights / examples.weight_unit, LIGHTEST)
    return examples
