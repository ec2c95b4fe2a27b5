"""Deal the rows of all partitions into samples that each fit a worker, and grow trees on those."""

import copy
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any, NamedTuple

import dask
import numpy as np
from dask.utils import format_bytes
from distributed import Future
from distributed.system import MEMORY_LIMIT
from sklearn.base import is_classifier, is_regressor

from ..analysis.convergence import MOST_TREES
from ..estimators.bagged import Bagged
from ..formats.fitted import Fitted
from ..kernels.language.memory import Array
from ..learn.bags import MAX_DRAWS, Bagging, Origin
from ..table.overlap import sketch_rows
from ..table.sampling import sample_rows
from ..table.schema import MAX_ROWS
from ..table.targets import Targets, as_columns
from ..table.training import TrainingSet
from ..table.weights import combine_weights, read_weights
from .cluster import Cluster, delay
from .growth import Lodged, spread
from .partitions import Rows
from .survey import Survey

USABLE_SHARE = 0.7  # of a worker's memory limit; past it, Dask would spill the sample in use
CELLS_SHARE = 0.2  # the most that can be copied at once, on top of that, without Dask killing it
IDLE_BYTES, LEAST_SHARE = 350 * 10**6, 0.1  # what Python and its libraries take, and always leave
RANK_BYTES, ROW_BYTES, THREAD_ROW_BYTES = 4, 40, 100  # rows have targets, and a tree with buffers
PROBE_ROWS, PROBE_CELLS, LEAST_PROBE_ROWS = 20_000, 2**22, 1000
MOST_DRAWS_A_ROW = 5  # which reach 99% of a sample
DEALT_SHARE = 0.5  # of a sample's size: the most that one task deals


def rows_that_fit(memory: float, n_threads: int, n_columns: int, item_size: int) -> int:
    room = max(USABLE_SHARE * memory - IDLE_BYTES, LEAST_SHARE * memory)
    each = n_columns * (item_size + RANK_BYTES) + ROW_BYTES + n_threads * THREAD_ROW_BYTES
    return max(1, int(min(room / each, CELLS_SHARE * memory / n_columns / item_size, MAX_ROWS)))


class Part(NamedTuple):
    """Some trees of a sample."""

    fitted: Fitted
    bags_in_probe: list[Bagging]  # the rows of the probe that each tree saw


class Sample(Lodged):
    """The first has a probe: a few of its rows, by which the client can judge the whole forest."""

    def __init__(self, model: Any, data: TrainingSet, has_probe: bool, is_all: bool) -> None:
        self.model, self.data, self.sketch = model, data, sketch_rows(data)
        super().__init__(model._plan_growth(data))
        most = min(PROBE_ROWS, max(PROBE_CELLS // data.X.shape[1], LEAST_PROBE_ROWS))
        self.probed = sample_rows(data.counted, most) if has_probe else np.zeros(0, int)
        # Other bags number rows in a way that the user cannot, or hold something of each row.
        self.tells_bags = is_all and self.plan.bagging.is_plain

    def probe(self) -> TrainingSet:
        return self.data.take(self.probed)

    def grow_part(self, seeds: Array) -> Part:
        model = copy.copy(self.model)
        model._adopt(self.grow(seeds), seeds, self.plan)
        model._fill_leaves(self.data)
        model._sketch, bags = self.sketch, list(map(self._bag_in_probe, model._origins))
        if not self.tells_bags:
            model._origins = [origin._replace(bagging=None) for origin in model._origins]
        return Part(model._describe(), bags)

    def _bag_in_probe(self, origin: Origin) -> Bagging:
        seen = np.flatnonzero(np.isin(self.probed, origin.rows() if len(self.probed) else []))
        return Bagging(len(seen), 0, kept=seen)


class Samples:
    """No two share a row, and each has an equal share of every partition and every class.

    They are dealt in one pass, and wait in pieces, which the workers spill to their disks.
    """

    def __init__(
        self, cluster: Cluster, model: Any, partitions: list[Any], found: Survey, most: int | None
    ) -> None:
        width = found.plain.n_features
        fitting = rows_that_fit(cluster.memory, cluster.most_threads, width, found.item_size)
        self.cluster, self.count = cluster, -(-found.n_rows // (most or fitting))
        self.size = -(-found.n_rows // self.count)
        n_trees = MOST_TREES if isinstance(model.n_estimators, str) else model.n_estimators
        used = range(min(self.count, n_trees))
        # A file that holds more than one task may deal is read several times.
        step = max(1, int(DEALT_SHARE * fitting * self.count / found.most_rows))
        shared, hands = dask.delayed(copy.copy(model).set_params(n_jobs=1), traverse=False), []
        for (place, partition), first in product(enumerate(partitions), used[::step]):
            some = used[first : first + step]
            pieces = delay(_deal, partition, shared, self.count, some, place, n_results=len(some))
            hands.extend(pieces)
        self.model, *dealt = cluster.compute([shared, *hands])
        self.hands = [dealt[number :: len(used)] for number in used]

    def probe(self) -> TrainingSet:
        return self.cluster.result(self.cluster.submit(Sample.probe, self._gather(0, None)))

    def grow(self, seeds: Array, n_before: int, bar: Any) -> Iterator[Part]:
        """Tree i learns from sample i, counting round. A worker has one sample at a time."""
        turns = (n_before + np.arange(len(seeds))) % self.count
        numbers = np.unique(turns).tolist()
        while numbers:
            workers, tasks = list(self.cluster.count_threads().items()), []
            some, numbers = numbers[: len(workers)], numbers[len(workers) :]
            for i, number in enumerate(some):
                sample, team = self._gather(number, workers[i][0]), dict(workers[i :: len(some)])
                own = seeds[turns == number]
                tasks += spread(self.cluster, Sample.grow_part, sample, own, self.size, team)
            del sample  # so that its worker lets go of it after the last tree
            parts = self.cluster.results(tasks, lambda part: bar.update(len(part.fitted.forest)))
            for part in parts:
                self._require_room(part.fitted, n_before + len(seeds))
                yield part

    def _gather(self, number: int, worker: str | None) -> Future:
        given = self.model, self.hands[number], number, self.count
        return self.cluster.submit(_gather, *given, near=worker)

    def _require_room(self, some: Fitted, n_trees: int) -> None:
        """The client needs room for the forest twice: in parts, and joined."""
        forests = some.forest, *(each.members for each in some.distributions)
        size = sum(forest.n_bytes for forest in forests) * n_trees // len(some.forest)
        if 2 * size > MEMORY_LIMIT:
            raise ValueError(
                f"{n_trees} trees of {self.size:,} rows would take about {format_bytes(size)}, "
                "over half of the client's memory. Raise min_samples_leaf, or set max_samples."
            )


def _deal(
    partition: Iterable[Rows], model: Any, count: int, wanted: range, place: int
) -> list[list[Rows]]:
    """For each wanted sample its rows, as numbers."""
    rng, hands = np.random.default_rng([model.random_state, place]), [list[Rows]() for _ in wanted]
    for rows in (each for each in partition if each.X.shape[0]):
        X, y, weights = _encode(model, rows)
        order, first = rng.permutation(len(X)), rng.integers(count)
        if is_classifier(model):
            order = order[np.argsort(y[order, 0], kind="stable")]
        for number, hand in zip(wanted, hands, strict=True):
            own = np.sort(order[(first + number) % count :: count])
            hand.append(Rows(X[own], y[own], None if weights is None else weights[own]))
    return hands


def _encode(model: Any, rows: Rows) -> Rows:
    X = model._schema.encode(rows.X, type(model).__name__)
    if classes := model._classes_by_output():
        y = model._read_targets(rows.y, len(X)).in_terms_of(classes).columns
    else:
        y = as_columns(rows.y, len(X), np.float64) if is_regressor(model) else np.empty((0, len(X)))
    return Rows(X, y.T, None if rows.weights is None else read_weights(rows.weights, len(X)))


def _has_usual_bags(model: Any) -> bool:
    is_bootstrap = isinstance(model, Bagged) and model.bootstrap and model.replace
    return is_bootstrap and model.max_samples is None and not getattr(model, "balanced_bags", False)


def _gather(model: Any, hands: list[list[Rows]], number: int, count: int) -> Sample:
    columns = zip(*(rows for hand in hands for rows in hand), strict=True)
    X, y, weights = Rows(*(None if each[0] is None else np.concatenate(each) for each in columns))
    if not len(X):
        raise ValueError("A sample came out empty. Raise sample_rows.")
    model, classes = copy.copy(model), model._classes_by_output()
    targets = Targets(y.T.copy(), classes) if classes else model._read_targets(y, len(X))
    model._note_outputs(len(targets.columns), classes)
    if count > 1 and _has_usual_bags(model):
        # A bootstrap of the whole table has this many draws. Here they reach more distinct rows.
        model.max_samples = min(min(count, MOST_DRAWS_A_ROW) * len(X), MAX_DRAWS)
    weights = combine_weights(weights, model._weights_by_class(), targets)
    data = TrainingSet(X, model._schema.level_counts, targets, weights)
    return Sample(model, data, number == 0 and model._judges_fit(), count == 1)
