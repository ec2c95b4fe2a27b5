"""Give rows coordinates, such that those which share leaves lie together."""

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from ..forest.forest import Forest
from ..forest.predict import find_leaves
from ..kernels.language.memory import Array

CHUNK_ROWS = 2**14
N_ROUNDS = 15


def place_rows(
    forest: Forest, known: Array, X: Array, n_dimensions: int, seed: int, n_jobs: int | None
) -> Array:
    """Coordinates for X, from the leading eigenvectors of the proximities among the known rows.

    A shared leaf counts for less the more rows it holds. Those proximities are a matrix of rows x
    leaves times its transpose, so its singular vectors serve, and they need never be spelled out.
    """

    def leaves_of(rows: Array) -> csr_array:
        leaves = find_leaves(forest, rows, n_jobs) + forest.nodes.starts[:-1]
        parts = np.ones(leaves.size), leaves.ravel(), np.arange(0, leaves.size + 1, len(forest))
        return csr_array(parts, (len(rows), len(forest.nodes.values)))

    reached = leaves_of(known)
    sizes = np.maximum(reached.sum(axis=0), 1)
    # One of the leading vectors is constant, and drops out below.
    vectors, _, _ = randomized_svd(
        (reached * sizes**-0.5).tocsr(), n_dimensions + 1, n_iter=N_ROUNDS, random_state=seed
    )
    of_leaves = reached.T @ (vectors - vectors.mean(axis=0)) / sizes[:, None]
    chunks = np.split(X, range(CHUNK_ROWS, len(X), CHUNK_ROWS))
    places = np.vstack([leaves_of(chunk) @ of_leaves for chunk in chunks])
    places = places @ np.linalg.eigh(places.T @ places).eigenvectors[:, ::-1]
    places *= len(known) ** 0.5 / len(forest)
    return np.pad(places, [(0, 0), (0, n_dimensions)])[:, :n_dimensions]
