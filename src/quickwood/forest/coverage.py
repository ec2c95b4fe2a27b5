"""What explanations need to know of a forest's paths."""

import numpy as np

from ..kernels.coverage import measure_paths, share_out_weight
from ..kernels.language.memory import Array
from ..kernels.walk import Trees


class Coverage:
    def __init__(self, trees: Trees, leaf_weights: Array) -> None:
        self.shares = np.empty(trees.node_starts[-1])  # each node's, of its parent's weight
        self.mean_answer = np.zeros(trees.n_channels)
        share_out_weight(trees, leaf_weights, len(leaf_weights), self.shares, self.mean_answer)
        self.mean_answer /= trees.count
        path = np.empty(np.diff(trees.node_starts).max(), np.int64)
        self.depth, self.most_features = measure_paths(
            trees, np.zeros(trees.n_features, np.int64), path
        )
