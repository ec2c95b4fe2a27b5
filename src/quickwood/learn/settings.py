"""The rules by which trees grow, with every share and keyword resolved to a number."""

from dataclasses import dataclass

UNLIMITED = 2**31 - 1


@dataclass(frozen=True)
class Settings:
    criterion: str
    max_features: int
    features_per_tree: int
    has_random_thresholds: bool = False
    level_order: str = "noisy"  # or "exact", or "random"
    max_depth: int = UNLIMITED
    max_leaves: int = 0  # if above 0, the best split is always made first
    min_rows_to_split: int = 2
    min_rows_in_leaf: int = 1
    min_weight_share: float = 0.0  # of the tree's weight, in a leaf
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    directions: tuple[int, ...] = ()  # the monotonic constraint on each feature, if any has one
    balances_each_bag: bool = False
