"""Connect to a cluster, hand it tasks, and leave none behind."""

import math
import pkgutil
import sys
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4
from weakref import WeakSet

import dask
from distributed import Client, Future, KilledWorker, LocalCluster

import quickwood

LOOPBACK = "127.0.0.1"
FAN_IN = 8
PATIENCE = 10  # seconds to wait before looking at the workers
MOST_STALLS = 3


class Cluster:
    """A client, and the futures that were made through it."""

    def __init__(self, client: Client) -> None:
        self.client, self.futures = client, WeakSet[Future]()
        workers = self.find_workers().values()
        versions = client.run(pkgutil.resolve_name, "quickwood:__version__", on_error="return")
        for address, version in versions.items():
            if not isinstance(version, OSError):  # as from a worker that has just died
                require_version(quickwood.__version__, version, f"The worker at {address}")
        self.memory = min(worker["memory_limit"] or math.inf for worker in workers)
        self.most_threads = max(worker["nthreads"] for worker in workers)

    def count_threads(self) -> dict[str, int]:
        """Of each worker that is there now."""
        return {address: worker["nthreads"] for address, worker in self.find_workers().items()}

    def find_workers(self) -> dict[str, Any]:
        """Wait for one, if need be. `Client.wait_for_workers` would not count a paused one."""
        n_looks = 0
        while not (workers := self.client.scheduler_info(n_workers=-1)["workers"]):
            time.sleep(PATIENCE / 100)
            if (n_looks := n_looks + 1) == 100:
                print("quickwood: waiting for the cluster's first worker.", file=sys.stderr)
        return workers

    def send(self, payload: Any) -> Future:
        """Give every worker a copy."""
        self.find_workers()
        return self._keep(self.client.scatter([payload], broadcast=True, hash=False))[0]

    def compute(self, lazy: list[Any]) -> list[Future]:
        return self._keep(self.client.compute(lazy, optimize_graph=False))

    def reduce(self, join: Callable[[list[Any]], Any], lazy: list[Any]) -> Any:
        while len(lazy) > 1:
            lazy = [delay(join, lazy[i : i + FAN_IN]) for i in range(0, len(lazy), FAN_IN)]
        return self.result(self.compute(lazy)[0])

    def stream(
        self, work: Callable[..., Any], shared: Any, items: Iterable[Any], *rest: Any
    ) -> Iterator[Any]:
        """work(shared, item, *rest) for each, in order, with only a few items away at a time."""
        sent, away = self.send(shared), deque[Future]()
        most_away = 2 * sum(self.count_threads().values())
        for item in items:
            away.append(self.submit(work, sent, item, *rest))
            if len(away) > most_away:
                yield self.result(away.popleft())
        yield from map(self.result, away)

    def submit(self, work: Callable[..., Any], *arguments: Any, near: Any = None) -> Future:
        """`near` is the worker to prefer. An idle one may still take the task over."""
        where = {} if near is None else {"workers": [near], "allow_other_workers": True}
        task = run_as, quickwood.__version__, work, *arguments
        return self._keep([self.client.submit(*task, key=_new_key(work), **where)])[0]

    def result(self, future: Future) -> Any:
        return next(self.results([future], lambda _: None))

    def results(self, futures: list[Future], on_result: Callable[[Any], Any]) -> Iterator[Any]:
        """In order. Each is fetched as soon as it is ready, which frees its worker's memory."""
        done, ready = SimpleQueue[tuple[int, Future]](), dict[int, Any]()
        for place, future in enumerate(futures):
            future.add_done_callback(lambda future, place=place: done.put((place, future)))
        for wanted in range(len(futures)):
            while wanted not in ready:
                place, future = self._wait_for(done)
                ready[place] = future.result()
                on_result(ready[place])
                future.release()
            yield ready.pop(wanted)

    def _wait_for(self, done: SimpleQueue[Any]) -> Any:
        """Dask pauses a worker that is short of memory, and would wait for it forever."""
        n_stalls = 0
        while n_stalls < MOST_STALLS:
            with suppress(Empty):
                return done.get(timeout=PATIENCE)
            is_stalled = all(w["status"] == "paused" for w in self.find_workers().values())
            n_stalls = n_stalls + 1 if is_stalled else 0
        raise ChildProcessError(
            "All workers are paused for lack of memory. Give each 1 GB or more, or use smaller "
            "partitions."
        )

    def _keep(self, futures: list[Future]) -> list[Future]:
        self.futures.update(futures)
        return futures


def require_version(wanted: str, found: Any, who: str) -> None:
    if found != wanted:
        has = f"has quickwood {found}" if isinstance(found, str) else f"lacks quickwood ({found})"
        raise ValueError(f"{who} {has}, but the client has {wanted}. Install the same on all.")


def run_as(version: str, work: Callable[..., Any], *arguments: Any) -> Any:
    """Workers may join after the others were checked."""
    require_version(version, quickwood.__version__, "A worker")
    return work(*arguments)


def delay(work: Callable[..., Any], *arguments: Any, n_results: int | None = None) -> Any:
    call = dask.delayed(run_as, nout=n_results)
    return call(quickwood.__version__, work, *arguments, dask_key_name=_new_key(work))


def _new_key(work: Callable[..., Any]) -> str:
    """Dask shows a task, and estimates its duration, by the first part."""
    return f"{work.__name__.strip('_')}-{uuid4().hex}"


@contextmanager
def connect(client: Client | str | None, n_local_threads: int | None = None) -> Iterator[Cluster]:
    """Leaving, as on Ctrl-C, cancels all work. Only a client that was opened here is closed."""
    with ExitStack() as stack:
        if not isinstance(client, str | None):
            connected = client
        elif client or (connected := _current_client()) is None:
            address = client or stack.enter_context(start_local_cluster(n_local_threads))
            connected = stack.enter_context(Client(address, set_as_default=False))
        cluster = Cluster(connected)
        try:
            yield cluster
        except KilledWorker as error:
            raise ChildProcessError(
                f"{error.allowed_failures + 1} workers in a row died on one task, most likely for "
                "lack of memory. Use smaller partitions or samples, or larger workers."
            ) from error
        except KeyboardInterrupt as interrupt:
            # A future that was just being made is held only by those frames, which notebooks keep.
            traceback.clear_frames(interrupt.__traceback__)
            raise
        finally:
            for future in list(cluster.futures):  # Client.cancel can cost the client its other work
                future.release()


def start_local_cluster(n_threads: int | None) -> LocalCluster:
    """Kernels release the GIL, so one worker in this process can use all cores and all memory."""
    anywhere = f"{LOOPBACK}:0"
    return LocalCluster(
        n_workers=1,
        threads_per_worker=n_threads,
        processes=False,
        protocol="tcp://",
        host=LOOPBACK,
        scheduler_kwargs={"dashboard": False, "dashboard_address": anywhere},
        worker_dashboard_address=None,
        silence_logs="CRITICAL",  # a task's error is raised here anyway
    )


def _current_client() -> Client | None:
    try:
        return Client.current()
    except ValueError:
        return None
