import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from commands import PENGUINS, run
from samples import make_frame
from scipy.sparse import csr_array

from quickwood import (
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    make_report,
)

X, SIGNAL = make_frame(np.random.default_rng(0), 400)
MEASURE = """
<body onload="document.body.textContent = JSON.stringify(Array.from(frames).map(page => ({
    overflow: page.document.documentElement.scrollWidth - page.innerWidth,
    pictures: [...page.document.images].map(image => image.naturalWidth > 0),
    title: page.document.querySelector('h1').textContent,
})))">
<iframe src="report.html" width="360"></iframe><iframe src="report.html" width="1200"></iframe>
"""


def answers_of(report):
    return dict(re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", report.html))


def test_it_finds_what_drives_a_model_and_a_wrong_row():
    y = np.where(np.arange(400) == 17, 14, SIGNAL)
    report = make_report(RandomForestRegressor(300, random_state=0).fit(X, y), pl.from_pandas(X), y)
    answers = answers_of(report)
    assert answers["Does it overfit?"] == "Not in a way that matters."
    assert answers["Does it have enough trees?"] == "Yes, 300 are enough."
    assert "town" in answers["What drives it?"]
    assert answers["Which rows look wrong?"].startswith("Check rows 17, ")
    assert not re.search("https?:|<script", report.html)
    assert report._repr_html_().startswith("<iframe sandbox")


def test_it_owns_up_to_noise_and_to_too_few_trees():
    rows, y = csr_array(np.random.default_rng(0).random((400, 3))), np.arange(400) % 2
    answers = answers_of(
        make_report(RandomForestClassifier(12, random_state=0).fit(rows, y), rows, y)
    )
    assert answers["Does it overfit?"] == "Yes, in a way that matters."
    assert answers["Does it have enough trees?"] == "More would help."


def test_it_takes_test_rows_but_not_rows_that_every_tree_saw():
    model = ExtraTreesRegressor(20).fit(X[:300], SIGNAL[:300])
    assert "100 test rows" in make_report(model, X[300:], SIGNAL[300:]).html
    with pytest.raises(ValueError, match="test rows instead"):
        make_report(model, X[:300], SIGNAL[:300])


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_a_browser_shows_it_at_any_width_with_text_as_text():
    name = "<img src=x>$_$" + "long" * 20
    Path("table.csv").write_text(
        PENGUINS.read_text().replace("species", name).replace("Gentoo", "</td><img>$^$")
    )
    run("fit", "table.csv", "--target", name, "--report", "report.html")
    Path("measure.html").write_text(MEASURE)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = "chromium", *flags.split(), "--user-data-dir=profile", Path("measure.html").resolve()
    page = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout
    expected = {"overflow": 0, "pictures": [True] * 11, "title": f"Predicting {name}"}
    found = json.loads(html.unescape(re.search(r">(\[\{.*\])<", page)[1]))
    assert [each | {"overflow": max(each["overflow"], 0)} for each in found] == [expected] * 2


def test_a_wrong_row_shows_the_probability_of_the_class_that_was_predicted():
    y = np.where(X["size"] > 0, "yes", "no")
    model = RandomForestClassifier(30).fit(X, y).set_threshold(0.0, "yes")
    chances = re.findall(r"yes \((\d+)%\)", make_report(model, X, y).html)
    assert min(map(int, chances)) < 50
