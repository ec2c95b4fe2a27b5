"""Spread the trees of one training set over the workers that hold it."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from dask.sizeof import sizeof
from dask.utils import format_bytes
from distributed import Future, Reschedule, get_worker

from ..forest.forest import Forest
from ..kernels.language.memory import Array
from ..learn.growth import START_GROWTH, Growth, Plan
from ..progress import progress_bar
from .cluster import Cluster

TASK_ROWS = 2**20  # rows x trees: long enough to hide the scheduler, short enough to share evenly
TASKS_A_THREAD = 4
MOST_SENDS = 4
GLANCE = 0.1  # seconds between looks at whether a task is still wanted


class Lodged:
    """A plan on a worker, whose threads share one preparation of it."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.lock = plan, threading.Lock()
        self.growth: Growth | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"lock": None, "growth": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state | {"lock": threading.Lock()}

    def __sizeof__(self) -> int:
        """Dask weighs this to decide what to move or spill. Ranks take up to as much as X."""
        return 2 * sizeof(self.plan.data.X) + sizeof(self.plan.data.targets.columns)

    def grow(self, seeds: Array) -> Forest:
        with self.lock:
            self.growth = self.growth or Growth(self.plan, get_worker().state.nthreads)
        with _while_wanted() as stop:
            return self.growth.grow(seeds, 1, stop=stop)


@contextmanager
def _while_wanted() -> Iterator[Array]:
    """A byte that is set if the running task is cancelled, which Dask itself would let finish."""
    worker, stop = get_worker(), np.zeros(1, np.uint8)
    task = worker.state.tasks[worker.get_current_task()]
    is_over, was_cancelled = threading.Event(), threading.Event()

    def watch() -> None:
        while not is_over.wait(GLANCE):
            if task.state == "cancelled":
                was_cancelled.set()
                stop.fill(1)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield stop
    finally:
        is_over.set()
    if was_cancelled.is_set():  # the scheduler may want it again, and must not get half a result
        raise Reschedule


def spread(
    cluster: Cluster,
    grow: Callable[[Any, Array], Any],
    lodged: Future,
    seeds: Array,
    bag_size: int,
    workers: dict[str, int],
) -> list[Future]:
    """Deal out batches of the seeds among the threads of some workers."""
    threads = [address for address, count in workers.items() for _ in range(count)]
    size = max(1, min(TASK_ROWS // bag_size, len(seeds) // (TASKS_A_THREAD * len(threads))))
    return [
        cluster.submit(grow, lodged, seeds[first : first + size], near=address)
        for first, address in zip(range(0, len(seeds), size), cycle(threads))
    ]


class ClusterGrowth:
    """Stands in for a `Growth`, and gives the same trees."""

    def __init__(self, cluster: Cluster, plan: Plan, _: int | None) -> None:
        self.cluster, self.lodged = cluster, Lodged(plan)
        self.sent: Future | None = None
        if (size := sizeof(self.lodged)) > cluster.memory:
            raise ValueError(
                f"Fitting on these rows takes about {format_bytes(size)}, but a worker has only "
                f"{format_bytes(cluster.memory)}. Pass them as a Dask DataFrame or array."
            )

    def grow(self, seeds: Array, _: int | None, *, verbose: bool) -> Forest:
        with tree_counter(len(seeds), verbose) as bar:
            return Forest.join(self._grow_batches(seeds, bar), len(seeds))

    def _grow_batches(self, seeds: Array, bar: Any) -> Iterator[Forest]:
        cluster, bag_size, n_done = self.cluster, self.lodged.plan.bagging.most_rows, 0
        for _ in range(MOST_SENDS):
            try:
                self.sent = self.sent or cluster.send(self.lodged)
                rest, workers = seeds[n_done:], cluster.count_threads()
                tasks = spread(cluster, Lodged.grow, self.sent, rest, bag_size, workers)
                for batch in cluster.results(tasks, lambda grown: bar.update(len(grown))):
                    n_done += len(batch)
                    yield batch
                return
            except ChildProcessError:  # it names its own cause
                raise
            except (CancelledError, OSError) as error:  # every worker that had the rows has died
                self.sent, cause = None, error
                bar.update(n_done - bar.n)
        raise ChildProcessError(
            f"The cluster lost the rows {MOST_SENDS} times, as when its workers lack the memory."
        ) from cause


def tree_counter(n_trees: int, verbose: bool) -> Any:
    return progress_bar(n_trees, "Growing trees", "tree", verbose or None)


@contextmanager
def growing_on(cluster: Cluster) -> Iterator[None]:
    """Meanwhile, every forest that this thread fits has its trees grown by the cluster."""
    token = START_GROWTH.set(partial(ClusterGrowth, cluster))
    try:
        yield
    finally:
        START_GROWTH.reset(token)
