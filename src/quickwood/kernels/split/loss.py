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
from ..language.vectors import FloatLanes, convert, maximum, reinterpret

SMALLEST = 1e-290
LOG_2 = math.log(2)
MANTISSA_BITS = 52


@inline
def log_ratio(a: FloatLanes, b: FloatLanes) -> FloatLanes:
    """log(a / b) for positive a and b, with one division and full accuracy near 0."""
    raw = reinterpret(b, np.int64)
    exponent = (reinterpret(a, np.int64) - raw + 2 ** (MANTISSA_BITS - 1)) >> MANTISSA_BITS
    near = reinterpret(raw + (exponent << MANTISSA_BITS), np.float64)
    # log(a / near) = 2 * atanh(s), and |s| <= 0.2, where eleven terms of the series suffice.
    s = (a - near) / (a + near)
    s2 = s * s
    s4 = s2 * s2
    even = 2 + s4 * (2 / 5 + s4 * (2 / 9 + s4 * (2 / 13 + s4 * (2 / 17 + s4 * (2 / 21)))))
    odd = 2 / 3 + s4 * (2 / 7 + s4 * (2 / 11 + s4 * (2 / 15 + s4 * (2 / 19))))
    return convert(convert(exponent, np.int32), np.float64) * LOG_2 + s * (even + s2 * odd)


@helper
def log_saving(residual: FloatLanes, expected: FloatLanes) -> FloatLanes:
    """Never negative, and it falls as `expected` rises, even where the sum would drop below 0."""
    total, floor = maximum(expected + residual, SMALLEST), maximum(expected, SMALLEST)
    return total * log_ratio(total, floor) - residual
