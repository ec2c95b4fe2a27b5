"""Thresholds for libraries that round their input to float32."""

import numpy as np

from ..kernels.language.memory import Array
from .fitted import Fitted

LARGEST = float(np.finfo(np.float32).max)


def rounded_down(thresholds: Array) -> Array:
    """The float32 thresholds that part all float32 values as these do."""
    nearest = np.where(np.isfinite(thresholds), np.minimum(thresholds, LARGEST), thresholds)
    with np.errstate(over="ignore"):
        nearest = nearest.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def before_rounding(thresholds: Array) -> Array:
    """The thresholds that part float64 values as these part them once rounded to float32."""
    below = rounded_down(thresholds)
    with np.errstate(over="ignore", invalid="ignore"):
        middle = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
        last = np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))
    return np.where(np.isfinite(below) & (below < LARGEST), last, thresholds)


def check_float32_suffices(model: Fitted, remedy: str) -> None:
    for index, column in sorted(model.schema.special.items()):
        if column.needs_float64:
            raise ValueError(
                f"The model parts values of column {model.schema.name_of(index)} that float32 "
                f"would merge. {remedy}"
            )
