"""The command line, each run in a process of its own."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from . import data
from .harness import best_of, chosen, in_fresh_process, print_heading, print_row, race, seconds

LIBRARY_FIT = """
import pandas, quickwood
X = pandas.read_csv("table.csv")
model = quickwood.RandomForestClassifier(random_state=0).fit(X.drop(columns="target"), X["target"])
"""
MANY_ROWS = 10_000_000


def python(folder, *arguments):
    """Return the peak memory in MB, on Linux."""
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    return usage.ru_maxrss / 1000


def time_fits(folder, options):
    table, y = data.load_table(options.data, "flights")
    table.assign(target=y).to_csv(folder / "table.csv", index=False)
    fit = "-m", "quickwood", "fit", "table.csv", "--target", "target"
    commands = {
        "the library's fit": ("-c", LIBRARY_FIT),
        "`fit`": fit,
        "the library's fit and save": ("-c", LIBRARY_FIT + "model.save('model.qwf')"),
        "`fit --model`": (*fit, "--model", "model.qwf"),
        "`fit --report`": (*fit, "--report", "report.html"),
    }
    jobs = {name: lambda a=a: python(folder, *a) for name, a in commands.items()}
    times = {"`--help`": best_of(lambda: python(folder, "-m", "quickwood", "--help"))} | race(
        jobs, 22
    )
    print_heading(*(f"{name}, s" for name in times))
    print_row(*times.values())


def stream(folder, options):
    table, y = data.load_table(options.data, "penguins")
    table.assign(target=y).to_csv(folder / "small.csv", index=False)
    python(folder, "-m", "quickwood", "fit", "small.csv", "-t", "target", "-m", "model.qwf")
    block = table.sample(MANY_ROWS // 100, replace=True, random_state=0).to_csv(index=False)
    header, _, rows = block.partition("\n")
    with (folder / "large.csv").open("w") as file:
        file.writelines([header + "\n", *[rows] * 100])
    command, peaks = ("-m", "quickwood", "predict", "model.qwf", "large.csv"), []
    time = seconds(lambda: peaks.append(python(folder, *command)))
    print(f"\n`predict` on {MANY_ROWS:,} rows: {time:.0f} s, and {peaks[0]:.0f} MB at the peak")


def run(options):
    with tempfile.TemporaryDirectory() as folder:
        for job in chosen(["flights", "streaming"], options):
            # A child's peak memory counts its parent's, which other suites have raised.
            in_fresh_process(time_fits if job == "flights" else stream, Path(folder), options)
