"""Dask workers beside local threads, and a table that is far too large for them."""

import math
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster

import quickwood
from quickwood import RandomForestClassifier

from . import data
from .harness import chosen, in_fresh_process, peak_megabytes, print_heading, print_row, seconds

N_COLUMNS, WORKER_BYTES, FILE_ROWS = 28, 10**9, 100_000
LINK = 1.25e9  # bytes a second: 10 Gbit/s


@contextmanager
def start_workers(count, **options):
    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": "ERROR"}
    with (
        LocalCluster(n_workers=count, threads_per_worker=1, **where, **options) as cluster,
        Client(cluster) as client,
    ):
        quickwood.dask.fit(RandomForestClassifier(8), *data.generate(99, 12, 2))  # load the code
        yield client


def bytes_on_loopback():
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def whole_table(options):
    (X, y), n_workers, n_trees = data.generate(1_000_000, N_COLUMNS, 2), options.threads, 200
    model = RandomForestClassifier(n_trees, n_jobs=n_workers, random_state=0)
    model.fit(X[:99], y[:99])
    local, answers = seconds(lambda: model.fit(X, y)), model.predict_proba(X[:9999])
    with start_workers(n_workers):

        def measure(count):
            before = np.array([time.perf_counter(), time.process_time(), bytes_on_loopback()])
            quickwood.dask.fit(model.set_params(n_estimators=count), X, y)
            return [time.perf_counter(), time.process_time(), bytes_on_loopback()] - before

        few, many = measure(n_workers), measure(n_trees)
    assert np.array_equal(model.predict_proba(X[:9999]), answers)
    # The client and the scheduler share this process, whose time no number of workers divides.
    each = wall, central, returned = (many - few) / (n_trees - n_workers)
    start, _, sent = few - n_workers * each
    print_heading(
        "threads, s", "workers, s", "ratio", "rows sent, MB", "trees returned, MB", "serial share"
    )
    serial = (start + n_trees * central) / (start + n_trees * wall * n_workers)
    print_row(
        local, many[0], many[0] / local, sent / 1e6, n_trees * returned / 1e6, f"{serial:.1%}"
    )
    tree = f"A tree takes {wall * n_workers:.2f} s, and {central * 1e3:.0f} ms centrally"
    print(f"\nThe start takes {start:.2f} s. {tree}.\n")
    print_heading("projected: workers", "trees", "seconds", "times one worker's speed")
    for count, trees in (16, n_trees), (128, n_trees), (128, 10 * n_trees):
        growing = math.ceil(trees / count) * wall * n_workers
        total = start + count * X.nbytes / LINK + growing + trees * max(central, returned / LINK)
        print_row(count, trees, total, (start + trees * wall * n_workers) / total)


def make_rows(n_rows, seed, noise):
    X, y = data.generate(n_rows, N_COLUMNS, 3, noise=noise, seed=seed)
    return pd.DataFrame(X, dtype=float).add_prefix("x"), y


def working_bytes_a_row():
    """Of a local fit on one thread, with next to no room for the model."""
    (X, y), model = make_rows(1_000_000, 0, 1.0), RandomForestClassifier(1)
    model.fit(X[:99], y[:99])
    return peak_megabytes(lambda: model.fit(X, y)) * 1e6 / len(y)


def large_table(options, noise):
    """Each file holds one class, and the files are in order of it."""
    n_workers, row_bytes = options.threads, 8 * N_COLUMNS
    n_lots = math.ceil(3 * n_workers * WORKER_BYTES / (3 * FILE_ROWS * row_bytes))
    model = RandomForestClassifier(options.trees, random_state=0, n_jobs=n_workers)
    with tempfile.TemporaryDirectory() as folder:
        for lot in range(n_lots):
            X, y = make_rows(3 * FILE_ROWS, lot, noise)
            for label, rows in X.assign(y=y).groupby("y"):
                rows.to_parquet(
                    Path(folder, f"{label}-{lot}.parquet"), index=False, use_dictionary=False
                )
        with start_workers(n_workers, memory_limit=WORKER_BYTES) as client:
            table, times, workers = dd.read_parquet(folder), [], set(client.nthreads())
            idle = max(client.run(lambda: psutil.Process().memory_info().rss).values())
            X, y = table.drop(columns="y"), table["y"]
            peak = peak_megabytes(
                lambda: times.append(seconds(lambda: quickwood.dask.fit(model, X, y)))
            )
            assert workers == set(client.nthreads()), "a worker ran out of memory"
    test, sample = make_rows(300_000, n_lots, noise), int(model[0].tree_.n_node_samples[0])
    score, size = model.score(*test), model._forest.n_bytes / 1e6
    most = int((WORKER_BYTES - idle) / (row_bytes + in_fresh_process(working_bytes_a_row)))
    local = model.fit(*make_rows(most, 0, noise)).score(*test)
    gigabytes = 3 * n_lots * FILE_ROWS * row_bytes / 1e9
    print_row(
        noise,
        gigabytes,
        times[0],
        f"{sample:,}",
        peak,
        size,
        f"{score:.4f}",
        f"{most:,}",
        f"{local:.4f}",
    )


def run(options):
    if chosen(["whole"], options):
        whole_table(options)
    if chosen(["large"], options):
        print()
        titles = "noise", "table, GB", "fit, s", "rows a tree", "client's peak, MB", "model, MB"
        print_heading(*titles, "accuracy", "most rows in one worker", "their accuracy")
        large_table(options, 1.0)
