"""The two losses behind four criteria.

A node's targets form channels: one per class, or one per output. With W a child's weight and D its
summed residual in a channel, predicting the child's own mean saves

    D**2 / W                 of squared loss (Gini, squared error), or
    S * log(S / E) - D       of log loss (entropy, Poisson), where E = W * mean and S = E + D.

A split gains what its two children save. Working from residuals keeps that accurate when a class
is rare or the target has a large offset.
"""

import math

import numpy as np

from ..language.compiler import helper, inline
from ..language.vectors import FloatLanes, convert, maximum, reinterpret, where

SMALLEST = 1e-290
LOG_2 = math.log(2)
MANTISSA_BITS = 52


@inline
def scaled_near(a: FloatLanes, b: FloatLanes) -> tuple[FloatLanes, FloatLanes]:
    """b times the power of two that brings it nearest to a, and the logarithm of that power."""
    raw = reinterpret(b, np.int64)
    exponent = (reinterpret(a, np.int64) - raw + 2 ** (MANTISSA_BITS - 1)) >> MANTISSA_BITS
    near = reinterpret(raw + (exponent << MANTISSA_BITS), np.float64)
    return near, convert(convert(exponent, np.int32), np.float64) * LOG_2


@inline
def series_tail(s: FloatLanes) -> FloatLanes:
    """log((1 + s) / (1 - s)) - 2 * s for |s| <= 0.2, where ten terms suffice."""
    s2 = s * s
    s4 = s2 * s2
    even = 2 / 5 + s4 * (2 / 9 + s4 * (2 / 13 + s4 * (2 / 17 + s4 * (2 / 21))))
    odd = 2 / 3 + s4 * (2 / 7 + s4 * (2 / 11 + s4 * (2 / 15 + s4 * (2 / 19))))
    return s * s2 * (odd + s2 * even)


@inline
def log_ratio(a: FloatLanes, b: FloatLanes) -> FloatLanes:
    """log(a / b) for positive a and b, with one division."""
    near, log_scale = scaled_near(a, b)
    s = (a - near) / (a + near)
    return log_scale + (s + s + series_tail(s))


@helper
def log_saving(residual: FloatLanes, expected: FloatLanes) -> FloatLanes:
    """Never negative, and it falls as `expected` rises, even where the sum would drop below 0."""
    total = maximum(expected + residual, SMALLEST)
    near, log_scale = scaled_near(total, maximum(expected, SMALLEST))
    # For a small residual the first-order terms cancel, which is done here on paper.
    gap = where((log_scale == 0) & (total > SMALLEST), residual, total - near)
    s = gap / (total + near)
    return total * (log_scale + series_tail(s)) + gap * s + (gap - residual)
