"""Find the columns on which a forest parts values that float32 cannot tell apart.

Exports to float32 refuse such a model. Among many rows of any float64 column a few neighbours are
that close by chance, which does no harm, so this looks at a sample and asks for more than a few.
"""

import numpy as np

from ..forest.forest import Forest
from ..kernels.language.memory import Array
from ..kernels.tree import FLAG_BITS, ON_LEVELS

MAX_ROWS = 2048
HARMLESS_SHARE = 0.002
MANY_COLUMNS = 1000


def columns_needing_float64(forest: Forest, X: Array) -> list[int]:
    if X.dtype != np.float64:
        return []
    nodes = forest.nodes.values
    sample = X[:: -(-X.shape[0] // MAX_ROWS)]
    columns = np.arange(X.shape[1])
    if len(columns) > MANY_COLUMNS:
        columns = np.unique(nodes["index"][nodes["link"] > 0] >> FLAG_BITS)
        sample = sample[:, columns]
    values = np.array((sample if isinstance(sample, np.ndarray) else sample.toarray()).T, order="C")
    values.sort()
    with np.errstate(over="ignore"):
        rounded = values.astype(np.float32)
    is_merged = (values[:, 1:] > values[:, :-1]) & (rounded[:, 1:] == rounded[:, :-1])
    is_crowded = is_merged.any(axis=1)
    if not is_crowded.any():
        return []
    splits = nodes[(nodes["link"] > 0) & (nodes["index"] & ON_LEVELS == 0)]
    found = []
    for i in np.flatnonzero(is_crowded):
        thresholds = np.sort(splits["value"][splits["index"] >> FLAG_BITS == columns[i]])
        is_moved = np.searchsorted(thresholds, values[i]) != np.searchsorted(thresholds, rounded[i])
        if is_moved.mean() > HARMLESS_SHARE:
            found.append(int(columns[i]))
    return found
