"""More threads, fewer vector instructions, and ten million rows."""

import math
import os
from functools import partial
from unittest.mock import patch

import numpy as np
from llvmlite import binding

from . import data
from .harness import (
    best_of,
    chosen,
    in_fresh_process,
    make,
    peak_megabytes,
    print_heading,
    print_row,
    race,
    seconds,
)

SETS = ["flights", "covertype", "magic", "california_housing"]
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+bmi,+bmi2,+fma,+lzcnt,+popcnt,+sse4.2",
}
FEW_TREES, N_COLUMNS = 4, 28


def job(name, options, **parameters):
    rows = data.load_split(options.data, name)
    model = make("quickwood", f"RandomForest{rows.task}", options, **parameters)
    return partial(model.fit, rows.X, rows.y)


def time_fit(name, options):
    return min(best_of(fit, 2.0) for fit in [job(name, options)] * 2)  # the first may compile


def avx2_over_avx512(name, options):
    if not binding.get_host_cpu_features().get("avx512f"):
        return math.nan
    with patch.dict(os.environ, AVX2):
        limited = in_fresh_process(time_fit, name, options)
    return limited / in_fresh_process(time_fit, name, options)


def measure_size(n_rows, options):
    X, y = data.generate(n_rows, N_COLUMNS, 2)
    model = make("quickwood", "RandomForestClassifier", options, n_estimators=FEW_TREES)
    model.fit(X[:99], y[:99])
    times = []
    peak = peak_megabytes(lambda: times.append(seconds(lambda: model.fit(X, y))))
    working = peak - model._forest.n_bytes / 1e6
    return min(*times, best_of(lambda: model.fit(X, y), 4.0)), working, working * 1e6 / (8 * X.size)


def compare_orders(options):
    X, y = data.generate(50_000, 9, 2)
    order, model = X[:, 0].argsort(), make("quickwood", "RandomForestClassifier", options)
    cases = {
        "ordinary": (X, y),
        "three values": (X.round().clip(-1, 1), y),
        "sorted": (X[order], y[order]),
        "reversed": (X[order[::-1]], y[order[::-1]]),
        "half constant": (X * (np.arange(9) < 5), y),
    }
    ordinary, *times = race(
        {name: partial(model.fit, *case) for name, case in cases.items()}
    ).values()
    print("\nThe time to fit 50,000 rows, over that for ordinary ones.\n")
    print_heading(*list(cases)[1:])
    print_row(*(time / ordinary for time in times))


def run(options):
    print_heading(
        "data", f"{options.threads} threads' speed over one's", "AVX2's time over AVX-512's"
    )
    for name in chosen(SETS, options):
        one, many = race(
            {n: job(name, options, n_jobs=n) for n in (1, options.threads)}, 6
        ).values()
        print_row(name, one / many, avx2_over_avx512(name, options))
    if chosen(["order"], options):
        compare_orders(options)
    if chosen(["large"], options):
        print(f"\n{N_COLUMNS} columns and {FEW_TREES} trees.\n")
        print_heading(
            "rows", "fit, s", "over n log n", "working memory, MB", "over the input as float64"
        )
        unit = None
        for n_rows in 1_000_000, 10_000_000:
            time, *memory = in_fresh_process(measure_size, n_rows, options)
            unit = unit or time / (n_rows * math.log(n_rows))
            print_row(f"{n_rows:,}", time, time / unit / (n_rows * math.log(n_rows)), *memory)
