"""What each criterion measures."""

import math
from typing import NamedTuple


class Criterion(NamedTuple):
    is_log_loss: bool
    unit: float = 1.0  # turns a loss per weight and output into scikit-learn's impurity
    power: int = 0  # how the impurity scales with the target


CRITERIA = {
    "gini": Criterion(is_log_loss=False),
    "entropy": Criterion(is_log_loss=True, unit=1 / math.log(2)),
    "log_loss": Criterion(is_log_loss=True, unit=1 / math.log(2)),
    "gain_ratio": Criterion(is_log_loss=True, unit=1 / math.log(2)),
    "absolute_error": Criterion(is_log_loss=False, power=1),
    "squared_error": Criterion(is_log_loss=False, power=2),
    "poisson": Criterion(is_log_loss=True, power=1),
}
