"""The model file beside scikit-learn's pickle."""

import pickle
import tempfile
from functools import partial
from pathlib import Path

import quickwood

from . import data
from .harness import chosen, lead, make, print_heading, print_row, race, seconds


def unpickle(path):
    with path.open("rb") as file:
        return pickle.load(file)


def run(options):
    print_heading(
        "data", "file, MB", "pickle, MB", "save, ms", "load, ms", "unpickling over loading"
    )
    for name in chosen(["adult", "california_housing", "letter", "diabetes", "glass"], options):
        table, y = data.load_table(options.data, name)
        as_it_comes, rows = data.split(table, y), data.split(data.as_matrix(table), y)
        ours, theirs = (
            make(library, f"RandomForest{rows.task}", options)
            for library in ("quickwood", "scikit-learn")
        )
        ours.fit(as_it_comes.X, as_it_comes.y)
        with tempfile.TemporaryDirectory() as folder:
            file, pickled = Path(folder, "model.qwf"), Path(folder, "model.pickle")
            saving = seconds(partial(ours.save, file))
            pickled.write_bytes(pickle.dumps(theirs.fit(rows.X, rows.y), protocol=5))
            times = race(
                {"ours": partial(quickwood.load, file), "theirs": partial(unpickle, pickled)}
            )
            sizes = [path.stat().st_size / 1e6 for path in (file, pickled)]
        print_row(
            name, *sizes, saving * 1e3, times["ours"] * 1e3, lead(f"load: {name}", *times.values())
        )
