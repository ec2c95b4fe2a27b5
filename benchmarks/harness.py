"""Timing, peers and printing."""

import importlib
import importlib.util
import math
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

MODULES = {
    "quickwood": ["quickwood"],
    "scikit-learn": ["sklearn.ensemble", "sklearn.tree"],
    "oneDAL": ["sklearnex.ensemble"],
}
LEADS = {}


def make(library, kind, options, **parameters):
    """A library's estimator on the agreed threads, or None if it has none."""
    for module in MODULES[library]:
        if importlib.util.find_spec(module.split(".")[0]) and hasattr(
            importlib.import_module(module), kind
        ):
            model = getattr(importlib.import_module(module), kind)(random_state=0)
            if hasattr(model, "n_jobs") and hasattr(model, "n_estimators"):
                model.set_params(n_estimators=options.trees, n_jobs=options.threads)
            return model.set_params(**parameters)
    return None


def really_ran(library, model):
    """oneDAL silently hands what it cannot do to scikit-learn."""
    return library != "oneDAL" or hasattr(model, "_onedal_estimator")


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def race(jobs, budget=2.0, summary=min):
    """Each job's best time. They take turns, so that a busy spell of the machine hits them all."""
    times = {name: [] for name in jobs}
    while waiting := [n for n in jobs if sum(times[n]) < budget and len(times[n]) < 2000]:
        for name in waiting:
            times[name].append(seconds(jobs[name]))
    return {name: summary(found) for name, found in times.items()}


def best_of(work, budget=1.0):
    return race({"only": work}, budget)["only"]


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_megabytes(work):
    """How far work raises this process's resident memory. Needs Linux."""

    def status(field):
        with open("/proc/self/status") as lines:
            return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1000

    try:
        with open("/proc/self/clear_refs", "w") as file:
            file.write("5")
    except OSError:
        work()
        return math.nan
    before = status("VmRSS")
    work()
    return status("VmHWM") - before


def lead(job, ours, *peers):
    """How many times as fast we are as the fastest peer, from their times. A run lists them all."""
    LEADS[job] = min((time for time in peers if not math.isnan(time)), default=math.nan) / ours
    return LEADS[job]


def chosen(names, options, topic=""):
    words = options.only or [""]
    return [name for name in names if any(word in f"{topic} {name}" for word in words)]


def print_heading(*titles):
    print_row(*titles)
    print("|" + "---|" * len(titles))


def print_row(*cells):
    shown = [_show(cell) if isinstance(cell, float) else str(cell) for cell in cells]
    print("| " + " | ".join(shown) + " |", flush=True)


def _show(number):
    return "-" if math.isnan(number) else f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def geometric_mean(ratios):
    known = [ratio for ratio in ratios if not math.isnan(ratio)]
    return statistics.geometric_mean(known) if known else math.nan
