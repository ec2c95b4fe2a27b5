"""Random forests with default parameters: time, memory and held-out score."""

import math
import pickle
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from sklearn.base import clone

from . import data
from .harness import (
    MODULES,
    chosen,
    geometric_mean,
    in_fresh_process,
    lead,
    make,
    peak_megabytes,
    print_heading,
    print_row,
    race,
    really_ran,
    seconds,
)

REAL = list(data.SHAPES)[:8]
GENERATED = {  # with a quarter more rows, to hold out
    "1,000,000 x 28": partial(data.generate, 1_250_000, 28, 2),
    "200,000 x 28 noise": partial(data.generate, 250_000, 28, 2, noise=1e9),
    "100 x 20,000": partial(data.generate, 125, 20_000, 2),
}


class Result(NamedTuple):
    fit: float = math.nan
    predict: float = math.nan
    peak: float = math.nan
    size: float = math.nan
    score: float = math.nan


class ByteCounter:
    count = 0

    def write(self, content):
        self.count += memoryview(content).nbytes


def measure(library, name, options):
    rows = data.load_split(options.data, name) if name in REAL else data.split(*GENERATED[name]())
    if (model := make(library, f"RandomForest{rows.task}", options)) is None:
        return Result()
    clone(model).fit(rows.X[:80, :9], rows.y[:80]).predict(rows.X[:80, :9])  # load any code
    fits = []
    peak = peak_megabytes(lambda: fits.append(seconds(lambda: model.fit(rows.X, rows.y))))
    while sum(fits) < 4:
        fits.append(seconds(lambda: model.fit(rows.X, rows.y)))
    assert really_ran(library, model)
    predict = race({"": lambda: model.predict(rows.X_test)})[""]
    counter = ByteCounter()
    if library != "oneDAL":
        pickle.dump(model, counter, protocol=5)
    return Result(
        min(fits), predict, peak, counter.count / 1e6, model.score(rows.X_test, rows.y_test)
    )


def run(options):
    print("Ratios are the peer's time over ours. Triples are ours, scikit-learn's and oneDAL's.\n")
    print_heading(
        "data",
        "fit, s",
        "scikit-learn",
        "oneDAL",
        "predict, ms",
        "scikit-learn",
        "oneDAL",
        "peak MB",
        "model, share of scikit-learn's",
        "score",
    )
    ratios, names = [], chosen([*REAL, *GENERATED], options)
    for name in names:
        results = ours, *peers = [
            in_fresh_process(measure, library, name, options) for library in MODULES
        ]
        fit, predict = [p.fit / ours.fit for p in peers], [p.predict / ours.predict for p in peers]
        lead(f"fit: {name}", *(result.fit for result in results))
        ratios.append([*fit, *predict, lead(f"predict: {name}", *(r.predict for r in results))])
        peaks, scores = (
            " / ".join(format(getattr(r, field), form) for r in results)
            for field, form in (("peak", ",.0f"), ("score", ".4f"))
        )
        print_row(
            name,
            ours.fit,
            *fit,
            ours.predict * 1e3,
            *predict,
            peaks,
            ours.size / peers[0].size,
            scores,
        )
    real = [row for name, row in zip(names, ratios, strict=True) if name in REAL] or ratios
    means = [geometric_mean(column) for column in zip(*real, strict=True)]
    print_row("geometric mean of the real sets", "", *means[:2], "", *means[2:4], "", "", "")
    print(f"\nThere, prediction is {means[4]:.2f} times as fast as the faster peer.")
    if options.chart:
        draw(names, np.array(ratios)).savefig(options.chart, dpi=110)


def draw(names, ratios):
    figure, places = Figure((9, 0.42 * len(names) + 1), layout="constrained"), np.arange(len(names))
    for axes, job, first in zip(
        figure.subplots(1, 2, sharey=True), ("fit", "predict"), (0, 2), strict=True
    ):
        for i, peer in enumerate(list(MODULES)[1:]):
            bars = axes.barh(places + 0.4 * i - 0.2, ratios[:, first + i] - 1, 0.4, 1, label=peer)
            axes.bar_label(
                bars, [f"{ratio:.1f}" for ratio in ratios[:, first + i]], padding=2, size=8
            )
        axes.set(xscale="log", xlim=(1, None), title=f"{job}: how many times as fast quickwood is")
        axes.set_xticks([1, 2, 5, 10, 20, 50], ["1", "2", "5", "10", "20", "50"])
        axes.set_yticks(places, names)
        axes.spines[["top", "right"]].set_visible(False)
    axes.invert_yaxis()
    axes.legend(title="than", frameon=False)
    return figure
