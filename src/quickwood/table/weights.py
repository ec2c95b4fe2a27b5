"""Check and combine the weights of rows and classes."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.validation import _check_sample_weight

from ..kernels.language.memory import Array
from .targets import Targets


def read_weights(given: Any, count: int, name: str = "sample_weight") -> Array:
    try:
        weights = _check_sample_weight(
            given, np.empty((count, 0)), dtype=np.float64, allow_all_zero_weights=True
        )
    except ValueError as error:
        raise ValueError(
            f"{name} cannot be used: {str(error).replace('sample_weight', name)}"
        ) from None
    is_bad = ~(np.isfinite(weights) & (weights >= 0))
    if is_bad.any():
        raise ValueError(f"{name} must be finite and not negative, but holds {weights[is_bad][0]}.")
    return weights


def combine_weights(sample_weight: Any, class_weight: Any, targets: Targets) -> Array | None:
    """Each row's weight, or None if nothing sets one."""
    if sample_weight is None and class_weight is None:
        return None
    given = read_weights(1.0 if sample_weight is None else sample_weight, targets.columns.shape[1])
    weights = given.copy()
    if class_weight is not None and targets.classes:
        rules = _rule_for_each_output(class_weight, len(targets.classes))
        for rule, classes, codes in zip(rules, targets.classes, targets.columns, strict=True):
            by_class = _balance(codes, given) if isinstance(rule, str) else _look_up(rule, classes)
            weights *= by_class[codes]
    if not 0 < weights.sum() < np.inf:
        cause = "their sum overflows" if weights.any() else "every weight is zero"
        raise ValueError(f"sample_weight and class_weight leave nothing to learn from: {cause}.")
    return weights


def _rule_for_each_output(class_weight: Any, n_outputs: int) -> list[Any]:
    if isinstance(class_weight, str):
        return [class_weight] * n_outputs
    rules = class_weight if isinstance(class_weight, list) else [class_weight]
    if len(rules) != n_outputs or not all(isinstance(rule, Mapping) for rule in rules):
        raise ValueError(
            "class_weight should be a list of dicts, and the number of elements in class_weight "
            f"should match number of outputs ({n_outputs})."
        )
    return rules


def _balance(codes: Array, weights: Array) -> Array:
    totals = np.bincount(codes, weights)
    share = totals.sum() / (np.count_nonzero(totals) or 1)
    return np.divide(share, totals, out=np.zeros_like(totals), where=totals > 0)


def _look_up(rule: Mapping[Any, float], classes: Array) -> Array:
    """A class that y lacks is no fault, since a fold may lack it; one of another kind is a slip."""
    for label in rule:
        if isinstance(label, str) != isinstance(classes[0], str):
            raise ValueError(f"class_weight names {label!r}, but y has {classes[:5].tolist()}.")
    return read_weights([rule.get(label, 1.0) for label in classes], len(classes), "class_weight")


def unit_of(values: Array) -> float:
    """A power of two near the largest value. Dividing by it is exact and keeps squares in range."""
    return math.ldexp(1, math.frexp(max(values.max(), -float(values.min())))[1] - 1)
