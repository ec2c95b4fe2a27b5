"""The rules by which trees grow, with every share and keyword resolved to a number."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    criterion: str
    max_features: int
    max_depth: int
    min_rows_to_split: int
    min_rows_in_leaf: int
    min_weight_share: float  # of the tree's weight, in a leaf
    min_impurity_decrease: float
    balances_each_bag: bool
