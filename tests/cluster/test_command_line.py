from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import PENGUINS, error_of, facts_of, run
from samples import make_frame

import quickwood
from quickwood.cli import fitting


def test_a_small_file_gives_the_local_results(client):
    remote = "--scheduler", client.scheduler.address
    asked = "fit", PENGUINS, "-t", "body_mass_g", "--test-size", "0.2", "-m"
    assert facts_of(*asked, "there.qwf", *remote) == facts_of(*asked, "here.qwf")
    asked = "predict", "there.qwf", PENGUINS, "--reasons", "2"
    assert run(*asked, *remote).output == run(*asked).output


@pytest.fixture
def large(client, monkeypatch):
    """Files sorted by their target, that are taken to be too large for memory."""
    monkeypatch.setattr(fitting, "bytes_to_fit", lambda _: 10**15)
    X, signal = make_frame(np.random.default_rng(0), 6000)
    table = X.assign(value=signal, high=np.where(signal > 3, "yes", "no")).sort_values("value")
    table = table.assign(
        count=np.arange(6000), day=pd.date_range("2001", periods=9).repeat(700)[:6000]
    )
    table["day"] = table["day"].sample(frac=1, random_state=0).to_numpy()
    Path("parts").mkdir()
    for number in range(4):
        table[1500 * number : 1500 * number + 1500].to_csv(f"parts/{number}.csv", index=False)
    return "fit", "parts", "--scheduler", client.scheduler.address, "--n-estimators", "20"


def test_large_files_are_read_by_the_workers_and_scored_on_held_out_rows(large):
    asked = "-t", "high", "--ignore", "value", "--threshold", "f1", "--report", "report.html"
    facts = facts_of(*large, *asked, "-m", "model.qwf")
    assert (facts["rows"], facts["sampled_from"], list(facts["scores"])) == (600, 6000, ["test"])
    assert "row id" in facts["columns"]["count"]["reason"]
    assert facts["scores"]["test"]["n_rows"] == 300  # the other half chose the threshold
    assert 0.8 < facts["scores"]["test"]["accuracy"]["value"] < 0.95
    model = quickwood.load("model.qwf")
    assert model[0].tree_.weighted_n_node_samples[0] == 5400
    assert len(run("predict", "model.qwf", "parts").stdout.splitlines()) == 6001


def test_large_files_of_numbers_give_intervals(large):
    assert (
        "a sample of 600"
        in run(*large, "-t", "value", "--ignore", "high", "-m", "model.qwf").stdout
    )
    assert run("predict", "model.qwf", "parts/0.csv").stdout.splitlines()[0].endswith("lower,upper")


def test_mistakes_in_large_files_are_named(large):
    assert "--tune needs all rows in memory" in error_of(*large, "-t", "high", "--tune")
    part = pd.read_csv("parts/2.csv", dtype=str)
    part.loc[40, "size"] = "big"
    part.to_csv("parts/2.csv", index=False)
    assert "row 42 of 2.csv has 'big'" in error_of(*large, "-t", "high")
