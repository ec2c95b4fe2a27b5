"""A small script in a fresh process, before and after the kernels are compiled."""

import os
import subprocess
import sys
import tempfile
from functools import partial

from .harness import lead, print_heading, print_row, race, seconds

SCRIPT = """
from sklearn.datasets import load_iris
from {} import RandomForestClassifier
X, y = load_iris(return_X_y=True)
RandomForestClassifier().fit(X, y).predict(X)
"""


def run(options):
    with tempfile.TemporaryDirectory() as cache:
        # Like an installed package, an editable one must be allowed its bytecode.
        variables = {"NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}
        start = partial(subprocess.run, env=os.environ | variables, check=True)
        jobs = {
            m: partial(start, [sys.executable, "-c", SCRIPT.format(m)])
            for m in ("quickwood", "sklearn.ensemble")
        }
        first, later = seconds(jobs["quickwood"]), race(jobs, 8)
    lead("a script on 150 rows, with its imports", *later.values())
    print_heading("first run, s", "later runs, s", "with scikit-learn, s")
    print_row(first, *later.values())
