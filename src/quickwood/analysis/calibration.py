"""Bend a forest's class shares into probabilities that come true as often as they say.

Each class gets a score of its own offset plus a rising function of its share, and the scores go
through a softmax. For two classes this is Platt's scaling with a more flexible curve. It has so
few parameters that a handful of rare rows can fit it, and it keeps the rows' order.
"""

import numpy as np
from scipy.special import log_softmax, softmax

from ..kernels.language.memory import Array

UNCHANGED = np.array([0.0, 0.0, 1.0])  # the slopes that leave shares nearly as they are
LEAST_SLOPE = 1e-3
PRIOR_ROWS = 0.3  # how strongly parameters are drawn to leaving shares unchanged


def _curves(shares: Array) -> Array:
    return np.stack([shares, np.log(shares + 0.03), np.log(shares + 0.001)], axis=-1)


def calibrated(shares: Array, parameters: Array) -> Array:
    slopes, offsets = np.split(parameters, [len(UNCHANGED)])
    return softmax((_curves(shares) * slopes).sum(axis=-1) + offsets, axis=1)


def fit_calibration(shares: Array, labels: Array, weights: Array) -> Array:
    from scipy.optimize import minimize

    (n_rows, n_classes), curves = shares.shape, _curves(shares)
    start, weights = np.append(UNCHANGED, np.zeros(n_classes)), weights / weights.sum()
    truth = np.arange(n_rows), labels
    # The offsets are left almost free, since weights and balanced bags shift them a long way.
    pull = PRIOR_ROWS / n_rows * np.append(np.ones(len(UNCHANGED)), np.full(n_classes, 0.05))

    def loss_and_slope(parameters: Array) -> tuple[float, Array]:
        slopes, offsets = np.split(parameters, [len(UNCHANGED)])
        logs, moved = log_softmax(curves @ slopes + offsets, axis=1), parameters - start
        errors = np.exp(logs) * weights[:, None]
        errors[truth] -= weights
        gradient = np.append(np.tensordot(errors, curves), errors.sum(axis=0))
        return pull @ moved**2 - weights @ logs[truth], gradient + 2 * pull * moved

    bounds = [(LEAST_SLOPE, None)] * len(UNCHANGED) + [(None, None)] * n_classes
    options = {"ftol": 1e-10, "gtol": 1e-7}
    return minimize(loss_and_slope, start, jac=True, bounds=bounds, options=options).x
