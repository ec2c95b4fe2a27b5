"""Go back to a forest's training rows, which it does not keep and so must be given again."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..analysis.out_of_bag import Unseen
from ..kernels.language.memory import Array
from ..learn.replay import BagWeights
from ..table.groups import read_groups
from ..table.overlap import MOSTLY, share_seen
from ..table.training import TrainingSet
from ..table.weights import combine_weights
from .bagged import NEEDS_BAGS, Bagged


def weigher(model: Bagged, unseen: Unseen, data: TrainingSet) -> Callable[[int], Array]:
    """A function from a tree's number to what each training row weighed in it."""
    origins = unseen.bags or []
    baggings = [origin.bagging for origin in origins if origin.bagging]
    if len(baggings) < len(origins):
        raise ValueError(
            "This needs all trees to have learned from these rows, but some come from a warm "
            "start on others. Fit again with warm_start=False."
        )
    replays = {each: BagWeights(data, each, model._balances_each_bag()) for each in set(baggings)}

    def weigh(tree: int) -> Array:
        weights = replays[baggings[tree]](origins[tree].seed)
        if not math.isclose(weights.sum(), model._forest.leaf_weights[tree].sum()):
            raise ValueError("This needs the same sample_weight as the trees were fitted with.")
        return weights

    return weigh


def recall(
    model: Bagged,
    data: TrainingSet,
    sample_weight: Any,
    groups: Any,
    otherwise: str,
    *,
    needs_out_of_bag: bool = True,
) -> tuple[Unseen, TrainingSet]:
    """Check that these are the training rows, and find their bags. `otherwise` is advice."""
    if not model._learned_from(data):
        is_foreign = not any(origin.fingerprint for origin in model._origins)
        raise ValueError(
            f"Trees from scikit-learn come without their bags: fit anew. {otherwise}"
            if is_foreign
            else "X and y are not the rows that the model was fitted on, in the same order, "
            f"so the trees' bags do not apply to them. Pass the training rows. {otherwise}"
        )
    data = data._replace(
        weights=combine_weights(sample_weight, model._weights_by_class(), data.targets),
        groups=read_groups(groups, data.X.shape[0]),
    )
    unseen = model._out_of_bag(data)
    baggings = [origin.bagging for origin in unseen.bags or [] if origin.bagging]
    if not baggings:
        raise ValueError(
            "A model file keeps nothing about single training rows. To find the trees' bags "
            "again, pass the same sample_weight and groups as to fit."
        )
    if needs_out_of_bag and data.groups is not None and not _keeps_whole(unseen.groups(), data):
        raise ValueError(
            "The trees' bags split these groups, so out-of-bag results would flatter the model. "
            "Pass the same groups to fit."
        )
    if needs_out_of_bag and not any(bagging.leaves_rows_out for bagging in baggings):
        raise ValueError(f"{NEEDS_BAGS}: fit again with that. {otherwise}")
    return unseen, data


def _keeps_whole(drawn: Array | None, data: TrainingSet) -> bool:
    """Whether each of the data's groups lies within one of those that the bags drew."""
    units = np.arange(data.X.shape[0]) if drawn is None else drawn
    pairs = np.column_stack([np.asarray(data.groups), units])[data.counted]
    return len(np.unique(pairs, axis=0)) == len(np.unique(pairs[:, 0]))


def recall_as_weighed(
    model: Bagged, X: Any, y: Any, sample_weight: Any, groups: Any, otherwise: str = ""
) -> tuple[Unseen, TrainingSet]:
    """The same with the user's weights alone: those by class are a means, not what counts."""
    given = model._read_known(X, y, sample_weight)
    unseen, data = recall(model, given, sample_weight, groups, otherwise)
    return unseen, data._replace(weights=given.weights)


def unseen_rows(
    model: Bagged, X: Any, y: Any, held_out: bool, sample_weight: Any, groups: Any
) -> tuple[Unseen, TrainingSet]:
    if not held_out:
        advice = "For rows that the model never saw, pass held_out=True."
        return recall_as_weighed(model, X, y, sample_weight, groups, advice)
    data = model._read_known(X, y, sample_weight)
    if model._learned_from(data):
        raise ValueError("These are the training rows, not held-out ones: drop held_out=True.")
    if (share := share_seen(model._sketch, data)) > MOSTLY:
        raise ValueError(
            f"About {share:.0%} of these rows were in training, so they are not held out. Pass "
            "other rows or, unless trees learned from samples, all the training rows in their "
            "order."
        )
    data = data._replace(groups=read_groups(groups, data.X.shape[0]))
    return Unseen(model._voters(), None, data.X, model.n_jobs), data
