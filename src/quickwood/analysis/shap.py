"""Lay out rows and room for `kernels.shap`, and share the work among threads."""

import functools
import math
from itertools import pairwise, product
from typing import Any

import numpy as np

from .. import threads
from ..forest.forest import Forest
from ..forest.sparse import as_dense
from ..kernels.language.memory import Array, scratch
from ..kernels.language.vectors import LANES
from ..kernels.shap import N_TERMS, Edge, Explainer, Sum, explain
from ..progress import progress_bar

MOST_ROWS = 128  # in a block, whose products should stay in the cache
MOST_FLOATS = 2**24  # of one thread's room
JOB_SIZE = 2**24  # nodes x lanes: over soon enough for Ctrl-C
LEAST_JOBS, WORTH_THREADS = 4, 2**20


def shapley_values(forest: Forest, X: Any, n_jobs: int | None) -> Array:
    """Rows x features x channels."""
    n_rows, coverage, n_nodes = X.shape[0], forest.coverage, len(forest.nodes.values)
    # Half the polynomial's degree is exact. Beyond 4 times its root, the error is below rounding.
    n_points = max(1, math.ceil(min(coverage.most_features / 2, 4 * coverage.most_features**0.5)))
    n_sums = min(coverage.depth + 1, n_nodes) * forest.n_channels
    room_a_row = n_points * (n_sums + coverage.depth + 1) + forest.n_features * forest.n_channels
    most = int(np.clip(MOST_FLOATS // room_a_row // LANES * LANES, LANES, MOST_ROWS))
    blocks = [slice(first, first + most) for first in range(0, n_rows, most)]
    # The batches depend on the task alone, so the number of threads changes no bit.
    work_a_block = n_nodes * np.clip(n_rows, LANES, most)
    is_small = work_a_block < WORTH_THREADS and len(blocks) == 1
    n_batches = 1 if is_small else min(max(work_a_block // JOB_SIZE, LEAST_JOBS), len(forest))
    batches = list(pairwise(np.linspace(0, len(forest), n_batches + 1).astype(int).tolist()))

    def work(job: tuple[slice, tuple[int, int]]) -> Array:
        rows = as_dense(X[job[0]])
        # Few rows leave lanes to spare, which then take several points at once.
        copies = LANES >> min(len(rows) - 1, LANES - 1).bit_length()
        explainer = _make_explainer(
            forest, rows.repeat(copies, 0), copies, *_quadrature(n_points), n_sums
        )
        explain(explainer, forest.compiled, *job[1])
        lanes = explainer.values.reshape(forest.n_features, forest.n_channels, -1, copies)
        return lanes[:, :, : len(rows)].sum(axis=3).transpose(2, 0, 1)

    values = np.zeros((n_rows, forest.n_features, forest.n_channels))
    jobs = list(product(blocks, batches))
    n_threads = 0 if is_small else threads.count_threads(n_jobs)
    with (
        progress_bar(len(jobs), "Explaining rows", "part") as bar,
        threads.in_background(work, jobs, n_threads) as parts,
    ):
        for (rows, _), part in zip(jobs, parts, strict=True):
            values[rows] += part
            bar.update()
    if (skipped := _skipped_channel(forest)) >= 0:
        values[..., skipped] -= values.sum(axis=2)
    values /= len(forest)
    return values


def _skipped_channel(forest: Forest) -> int:
    """The values of one output's classes add up to 0, so those of the commonest come for free."""
    has_classes = len(forest.output_sizes) == 1 and forest.n_channels > 1
    return int(forest.coverage.mean_answer.argmax()) if has_classes else -1


@functools.cache
def _quadrature(count: int) -> tuple[Array, Array]:
    """Gauss-Legendre points from 0 to 1, and their weights."""
    points, weights = np.polynomial.legendre.leggauss(count)
    return (points + 1) / 2, weights / 2


def _make_explainer(
    forest: Forest, rows: Array, copies: int, points: Array, weights: Array, n_sums: int
) -> Explainer:
    coverage, n_steps = forest.coverage, -(-len(points) // copies)
    width, n_edges = len(rows) + -len(rows) % LANES, coverage.depth + 1

    def by_lane(per_point: Array, filler: float) -> Array:
        padded = np.append(per_point, np.full(n_steps * copies - len(per_point), filler))
        return np.tile(padded.reshape(n_steps, copies), LANES // copies)

    explainer = Explainer(
        n_vectors=width // LANES,
        n_steps=n_steps,
        points=np.hstack(
            [by_lane(points, 0.5), by_lane(weights, 0), by_lane(weights / (points - 1), 0)]
        ),
        weight_shares=coverage.shares,
        X=scratch(forest.n_features * width),
        values=scratch(forest.n_features * forest.n_channels * width),
        n_channels=forest.n_channels,
        skipped=_skipped_channel(forest),
        offset=coverage.mean_answer[0] if forest.n_channels == 1 else 0,
        edges=np.zeros(n_edges, Edge.dtype),
        latest=np.zeros(forest.n_features, np.int64),
        terms=scratch(n_edges * n_steps * N_TERMS),
        follows=np.full(n_edges * width // LANES, 2**LANES - 1),
        products=scratch(n_edges * width * n_steps),
        sums=np.zeros(n_sums, Sum.dtype),
        topmost=np.full(forest.n_channels, -1),
        totals=scratch(n_sums * width * n_steps),
    )
    explainer.X.reshape(-1, width)[:, : len(rows)] = rows.T
    explainer.sums["slot"] = np.arange(n_sums)
    explainer.edges["z"][0] = 1
    explainer.terms[: n_steps * N_TERMS] = explainer.products[: width * n_steps] = 1
    return explainer
