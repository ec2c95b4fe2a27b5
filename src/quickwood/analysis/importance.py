"""Which features a forest relies on."""

import numpy as np

from .. import threads
from ..forest.forest import Forest
from ..forest.statistics import describe_nodes
from ..kernels.language.memory import Array
from ..kernels.tree import FLAG_BITS


def impurity_importances(forest: Forest, criteria: list[str], n_jobs: int | None) -> Array:
    """Each feature's share of the impurity that a tree removes, averaged over the trees."""

    def of_tree(number: int) -> tuple[Array, Array]:
        tree = forest.between(number, number + 1)
        nodes = tree.nodes.values
        is_split = nodes["link"] > 0
        answers = nodes["value"][~is_split], tree.shares.values["value"]
        largest = max(np.abs(part).max(initial=1e-300) for part in answers)
        gains = describe_nodes(tree, criteria[number], value_scale=1 / largest).gains[is_split]
        return nodes["index"][is_split] >> FLAG_BITS, _shares(np.maximum(gains, 0))

    total = np.zeros(forest.n_features)
    with threads.in_background(of_tree, range(len(forest)), threads.count_threads(n_jobs)) as trees:
        for features, shares in trees:
            total += np.bincount(features, shares, forest.n_features)
    return _shares(total)


def _shares(amounts: Array) -> Array:
    return amounts / (amounts.sum() or 1)
