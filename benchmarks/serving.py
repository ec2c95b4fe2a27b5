"""One row, and small batches. Every call gets new rows, as a server's would, or else the same."""

import itertools
import math
import statistics

import numpy as np
import onnxruntime
import polars
import pyarrow

import quickwood

from . import data
from .harness import MODULES, chosen, lead, make, print_heading, print_row, race

SETS = ["adult", "california_housing", "letter"]
CALLS = 20  # in one turn of a race


def microseconds(calls, batches):
    """The median time of each call."""

    def turn(call, stream):
        return lambda: [call(next(stream)) for _ in range(CALLS)]

    jobs = {
        name: turn(call, itertools.cycle(batches[name] if isinstance(batches, dict) else batches))
        for name, call in calls.items()
    }
    return {name: time / CALLS * 1e6 for name, time in race(jobs, 1.0, statistics.median).items()}


def in_onnx_runtime(model, options):
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = options.threads
    # Otherwise its idle threads spin on the cores that the next contestant needs.
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(quickwood.to_onnx(model).SerializeToString(), settings)
    return lambda rows: session.run(None, {"X": rows})


def compare_arrays(name, options):
    rows = data.load_split(options.data, name)
    models = {library: make(library, f"RandomForest{rows.task}", options) for library in MODULES}
    calls = {
        library: m.fit(rows.X, rows.y).predict for library, m in models.items() if m is not None
    }
    calls["ONNX Runtime"] = in_onnx_runtime(models["quickwood"], options)
    calls["proba"] = getattr(models["quickwood"], "predict_proba", calls["quickwood"])
    for size in "1, the same", 1, 10, 100, 1000:
        if isinstance(size, str):  # whose branches the processor then learns by heart
            batches = [row[None] for row in rows.X_test[:10] for _ in range(10 * CALLS)]
        else:
            batches = np.split(rows.X_test, range(size, len(rows.X_test), size))[:-1]
        times = microseconds(calls, batches)
        ours = max(times["quickwood"], times["proba"])
        peers = [times.get(peer, math.nan) for peer in ("ONNX Runtime", "oneDAL", "scikit-learn")]
        lead(f"serve: {name}, rows: {size}", ours, *peers)
        print_row(name, size, ours, *(time / ours for time in peers))


def compare_tables(name, options):
    table, y = data.load_table(options.data, name)
    rows, coded = data.split(table, y), data.split(data.as_codes(table), y)
    ours = make("quickwood", f"RandomForest{rows.task}", options).fit(rows.X, rows.y)
    theirs = (
        make("scikit-learn", f"RandomForest{rows.task}", options)
        .fit(coded.X, coded.y)
        .set_params(n_jobs=1)
    )
    frames = [rows.X_test[i : i + 1] for i in range(1000)]
    batches = {
        "dict": rows.X_test.to_dict("records"),
        "pandas": frames,
        "Polars": [polars.from_pandas(frame) for frame in frames],
        "Arrow": [pyarrow.Table.from_pandas(frame, preserve_index=False) for frame in frames],
    }
    calls = dict.fromkeys(batches, ours.predict) | {"theirs": theirs.predict}
    times = microseconds(
        calls, batches | {"theirs": [coded.X_test[i : i + 1] for i in range(1000)]}
    )
    peer = times.pop("theirs")
    print_row(
        name, *times.values(), lead(f"serve: {name}, a table's row", max(times.values()), peer)
    )


def run(options):
    print(
        "Ours is the slower of predict and predict_proba. Ratios are the peer's time over ours.\n"
    )
    print_heading("data", "NumPy rows", "ours, µs", "ONNX Runtime", "oneDAL", "scikit-learn")
    for name in chosen(SETS, options):
        compare_arrays(name, options)
    print("\nOne row with its text as it comes; scikit-learn gets codes, and one thread.\n")
    print_heading(
        "data",
        "dict, µs",
        "pandas, µs",
        "Polars, µs",
        "Arrow, µs",
        "scikit-learn, over our slowest",
    )
    for name in chosen(SETS, options):
        compare_tables(name, options)
