"""Find groups of rows in a table of mixed columns, without labels."""

from dataclasses import field
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClusterMixin

from ..analysis.scaling import place_rows
from ..estimators.forests import ExtraTreesClassifier, RandomForestClassifier
from ..estimators.parameters import Parameter, at_least, with_parameters
from ..forest.forest import Forest
from ..kernels.language.memory import Array
from ..learn.settings import UNLIMITED
from ..table.sampling import sample_rows
from .base import OnTables

MOST_ROWS = 20_000  # to learn from; all are then placed
LEAVES_A_CLUSTER = 12


@with_parameters
class ForestClustering(ClusterMixin, OnTables):
    """Clusters rows of numbers, categories and gaps alike, and draws a map of them.

    As in Breiman and Cutler's program, a forest learns to tell the rows from a copy whose columns
    are shuffled, which it can only do by how the columns go together. Rows that share leaves are
    near. Those proximities are scaled to a few dimensions, and k-means divides the rows there.

    Attributes
    ----------
    labels_ : array of shape (n_samples,)
        Each row's cluster, from the largest down.

    embedding_ : array of shape (n_samples, 2)
        The map.

    Examples
    --------
    >>> rows = [["ant", 6]] * 40 + [["cow", 4]] * 20
    >>> ForestClustering(2, random_state=0).fit_predict(rows)[[0, -1]]
    array([0, 1])
    """

    n_clusters: int = field(default=3, kw_only=False)
    n_estimators: int = 300

    _own_parameters: ClassVar = {
        "n_clusters": Parameter([at_least(1)], "int", "The number of clusters."),
        "n_estimators": Parameter(
            [at_least(1)], "int", "The number of trees, half in each of two forests."
        ),
    }

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of X; y is ignored."""
        return self._fit_atomically(X, y)

    def _fit(self, X: Any, matrix: Array, y: Any, rng: np.random.Generator) -> None:
        from sklearn.cluster import KMeans

        if len(matrix) < self.n_clusters:
            raise ValueError(f"n_samples={len(matrix)} is fewer than n_clusters={self.n_clusters}.")
        real = matrix[sample_rows(len(matrix), MOST_ROWS)]
        seed, n_trees = int(rng.integers(UNLIMITED)), -(-self.n_estimators // 2)
        rows = np.vstack([real, rng.permuted(real, axis=0)])
        is_copy = np.arange(2).repeat(len(real))
        size = max(1, len(real) // (LEAVES_A_CLUSTER * self.n_clusters))
        # Best splits find how columns go together, and random ones fall into the gaps between rows.
        forests = [
            self._set_up(kind(n_trees, min_samples_leaf=size), slice(None), seed).fit(rows, is_copy)
            for kind in (RandomForestClassifier, ExtraTreesClassifier)
        ]
        forest = Forest.join([each._forest for each in forests], 2 * n_trees)
        n_dimensions = max(self.n_clusters - 1, 2)
        # The forests number only the levels that their sample holds.
        known, everything = map(forests[0].encode, (real, matrix))
        places = place_rows(forest, known, everything, n_dimensions, seed, self.n_jobs)
        labels = KMeans(self.n_clusters, n_init=10, random_state=seed).fit_predict(places)
        self.labels_ = np.argsort(-np.bincount(labels), kind="stable").argsort()[labels]
        self.embedding_ = places[:, :2]
