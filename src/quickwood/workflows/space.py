"""What to try when no grid is given, within ten times the cost of one fit."""

from typing import Any

from .families import can_be_cut
from .trials import Trials

DEPTHS = 4, 8, 12, 16
SPLITS = 5, 10, 20, 40, 100
LEAF_SIZES = 5, 20
MORE_FEATURES, FEWER_FEATURES = (2, 3), (1 / 2, 1 / 3, 1 / 6)
WORTH_GOING_ON = 0.005  # of the score
# In fits, as `cost_of` reckons them: a clock would make the result depend on the machine.
BUDGET, COST_OF_CUTS = 9.5, 1.3


def explore(trials: Trials) -> None:
    """First `max_features`, then depths and node sizes by cutting, then leaf sizes."""
    names = "max_features", "max_depth", "min_samples_split", "min_samples_leaf"
    own = {name: getattr(trials.estimator, name) for name in names}
    trials.attempt([own])
    limits = trials.last_settings

    def cost_of(settings: dict[str, Any]) -> float:
        count = settings["max_features"]
        share = 1 if count is own["max_features"] else count / limits.max_features
        return max(1.3, 0.4 + 0.75 * share)

    spent = cost_of(own) + COST_OF_CUTS

    def improves(settings: dict[str, Any]) -> bool:
        """Try one more forest, if that leaves enough to fit the best at the end."""
        nonlocal spent
        before = trials.best
        if spent + cost_of(settings) + max(cost_of(settings), cost_of(before.parameters)) > BUDGET:
            return False
        spent += cost_of(settings)
        trials.attempt([settings])
        return trials.best.score - before.score > WORTH_GOING_ON * abs(before.score)

    tried = {limits.max_features}
    for factors in MORE_FEATURES, FEWER_FEATURES:
        for factor in factors if trials.best is trials.done[0] else ():
            count = min(max(round(limits.max_features * factor), 1), limits.features_per_tree)
            if count in tried:
                continue
            tried.add(count)
            # Half of all features may gain nothing where the textbook's third does.
            is_half_or_more = count * 2 >= limits.features_per_tree - 1
            if not improves(own | {"max_features": count}) and not is_half_or_more:
                break

    grown = trials.best.parameters
    depths = [{"max_depth": depth} for depth in DEPTHS if depth < limits.max_depth]
    splits = [{"min_samples_split": size} for size in SPLITS if size > limits.min_rows_to_split]
    if can_be_cut(trials.estimator):
        trials.attempt([grown | cut for cut in depths + splits], forest=grown)
    for size in LEAF_SIZES:
        if size > limits.min_rows_in_leaf and not improves(grown | {"min_samples_leaf": size}):
            break
