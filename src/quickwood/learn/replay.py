"""Work out again what every training row weighed in a tree."""

import threading

import numpy as np

from ..kernels.bags import Bag, refill_bag
from ..kernels.language.memory import Array
from ..kernels.sort import ROW_MASK
from ..table.training import TrainingSet
from .bags import Bagging
from .examples import arrange_examples


class BagWeights:
    """Call it with a tree's seed, from any thread."""

    def __init__(self, all_rows: TrainingSet, bagging: Bagging, balances_each_bag: bool) -> None:
        data, _ = all_rows.without_weightless_rows()
        weights = bagging.for_splits(data.weights)
        self.examples = arrange_examples(data.targets, weights, balances_each_bag)
        self.bagging, self.n_rows, self.local = bagging, all_rows.X.shape[0], threading.local()
        self.n_channels = data.targets.n_channels

    def __call__(self, seed: int) -> Array:
        if not hasattr(self.local, "bag"):
            stride, self.local.sampler = self.bagging.n_rows + 1, self.bagging.sampler()
            planes = np.empty((2 + self.examples.n_targets, stride), np.int64)
            room = np.empty(self.n_channels)
            self.local.bag = Bag(stride=stride, planes=planes, label_weights=room)
        bag, weights = self.local.bag, np.zeros(self.n_rows)
        refill_bag(bag, self.examples, self.local.sampler, seed)
        rows, amounts = bag.planes[:2, : bag.size]
        weights[self.bagging.original(rows & ROW_MASK)] = amounts.view(np.float64)
        return weights * self.examples.weight_unit
