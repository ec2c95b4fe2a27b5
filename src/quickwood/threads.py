"""Run jobs on threads. Kernels release the GIL, so threads share the data and use every core."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import joblib

from .kernels.language.compiler import load_kernels

Job = TypeVar("Job")
Result = TypeVar("Result")


def count_threads(n_jobs: int | None) -> int:
    """How many threads `n_jobs` stands for, here and now."""
    if n_jobs is None:
        backend, n_jobs = joblib.parallel.get_active_backend()
        if n_jobs is None or backend.nesting_level:
            return _free_cores(is_joblib_worker=bool(backend.nesting_level))
    return n_jobs if n_jobs > 0 else max(1, int(joblib.cpu_count()) + 1 + n_jobs)


def _free_cores(is_joblib_worker: bool) -> int:
    # joblib hands each worker process its share of the cores in this variable.
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    has_limit = limit.isdecimal() and int(limit) > 0
    in_main_thread = threading.current_thread() is threading.main_thread()
    if is_joblib_worker and not (has_limit and in_main_thread):
        return 1
    cores = int(joblib.cpu_count())  # within affinity and container limits
    return min(cores, int(limit)) if has_limit else cores


@contextmanager
def in_background(
    work: Callable[[Job], Result],
    jobs: Iterable[Job],
    n_threads: int,
    cancel: Callable[[], None] = lambda: None,
) -> Iterator[Iterator[Result]]:
    """Provide the jobs' results in order. Leaving early, as on Ctrl-C, stops the rest.

    With 0 threads, the caller does each job when it asks for the result.
    """
    load_kernels()
    if n_threads == 0:
        yield map(work, jobs)
        return
    pool = ThreadPoolExecutor(n_threads, "quickwood")
    try:
        yield pool.map(work, jobs)
    finally:
        cancel()
        pool.shutdown(cancel_futures=True)


def run(work: Callable[[Job], Result], jobs: Sequence[Job], n_threads: int) -> list[Result]:
    """The results of short jobs, in order."""
    if min(n_threads, len(jobs)) <= 1:
        return [work(job) for job in jobs]
    with in_background(work, jobs, n_threads) as results:
        return list(results)
