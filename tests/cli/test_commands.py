import json
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import treelite
from commands import PENGUINS, error_of, facts_of, run, table_of
from processes import run_python
from sklearn.metrics import adjusted_rand_score

import quickwood
from quickwood.cli.main import main
from quickwood.cli.options import FOREST_PARAMETERS

TABLE = pd.read_csv(PENGUINS)


@pytest.fixture
def model():
    run("fit", PENGUINS, "--target", "species", "--model", "a.qwf")
    return "a.qwf"


def saved(table, name="table.csv"):
    table.to_csv(name, index=False)
    return name


def test_help_has_examples_and_imports_nothing_slow():
    for command in [], *([name] for name in main.commands):
        assert "Example" in run(*command, "--help").stdout
    assert (
        run_python("-c", "import sys, quickwood.cli.main; print('numpy' in sys.modules)")
        == "False\n"
    )


def test_fitting_leaves_the_slowest_libraries_alone():
    script = "import sys, quickwood.cli.fitting; print({'sklearn.metrics'} & set(sys.modules))"
    assert run_python("-c", script) == "set()\n"


def test_fit_takes_the_forests_parameters():
    left = quickwood.RandomForestClassifier().get_params().keys() - FOREST_PARAMETERS.keys()
    assert left == {
        "bootstrap",
        "categorical_features",
        "n_jobs",
        "oob_score",
        "random_state",
        "verbose",
        "warm_start",
    }
    options = (
        "--max-features",
        "1.0",
        "--balanced-bags",
        "true",
        "--n-estimators",
        "auto",
        "--criterion",
        "entropy",
        "--seed",
        3,
    )
    run("fit", PENGUINS, "-t", "species", "-m", "a.qwf", *options)
    expected = {
        "max_features": 1.0,
        "balanced_bags": True,
        "n_estimators": "auto",
        "criterion": "entropy",
        "random_state": 3,
    }
    assert facts_of("describe", "a.qwf")["parameters"] == expected


def test_the_command_fits_the_librarys_model(model):
    X = TABLE.drop(columns="species")
    expected = quickwood.RandomForestClassifier(oob_score=True, random_state=0).fit(
        X, TABLE["species"]
    )
    found = table_of("predict", model, PENGUINS)
    assert found[TABLE.columns].equals(TABLE)
    assert found["prediction"].tolist() == expected.predict(X).tolist()
    np.testing.assert_allclose(found.iloc[:, -3:], expected.predict_proba(X), atol=1e-6)
    assert facts_of("evaluate", model, PENGUINS)["accuracy"]["value"] == pytest.approx(
        expected.oob_score_
    )


def test_ids_and_rows_without_a_target_are_left_out():
    table = TABLE.assign(row=range(344), tag=[f"p{i}" for i in range(344)], size=np.arange(344) * 9)
    facts = facts_of("fit", saved(table), "--target", "sex", "--ignore", "year,island")
    assert [name for name, column in facts["columns"].items() if not column["used"]] == [
        "island",
        "year",
        "row",
        "tag",
    ]
    assert (facts["rows"], facts["rows_without_target"], facts["task"]) == (
        333,
        11,
        "classification",
    )
    assert facts_of("fit", "table.csv", "-t", "sex", "--keep", "row")["columns"]["row"]["used"]


def test_a_date_brings_a_forward_score_and_time_widens_the_intervals():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"day": pd.date_range("2020", periods=900), "x": rng.normal(size=900)})
    table["y"] = table["x"] + rng.normal(size=900).cumsum() / 3
    facts = facts_of("fit", saved(table.sample(frac=1, random_state=0)), "-t", "y", "-m", "a.qwf")
    assert facts["scores"]["forward"]["n_rows"] == 180
    assert (
        facts["scores"]["forward"]["r2"]["value"]
        < facts["scores"]["out_of_bag"]["r2"]["value"] - 0.2
    )
    assert "latest 180 rows by 'day'" in facts["warnings"][-1]
    run("fit", "table.csv", "-t", "y", "--time", "day", "-m", "b.qwf")
    narrow, wide = (
        table_of("predict", name, "table.csv").eval("upper - lower").mean()
        for name in ("a.qwf", "b.qwf")
    )
    assert 0 < 1.5 * narrow < wide


@pytest.mark.parametrize("options", [[], ["--time", "year"]])
def test_a_tuned_model_is_scored_on_rows_that_the_search_never_saw(options, monkeypatch):
    seen, fit = [], quickwood.OOBSearch.fit
    monkeypatch.setattr(
        quickwood.OOBSearch, "fit", lambda s, X, *a: seen.append(len(X)) or fit(s, X, *a)
    )
    facts = facts_of("fit", PENGUINS, "-t", "body_mass_g", "--tune", "-m", "a.qwf", *options)
    (score,) = facts["scores"].values()
    assert seen[0] + score["n_rows"] == 342 > seen[0]
    assert facts["tuned"].items() <= quickwood.load("a.qwf").get_params().items()


def test_repeated_subjects_are_pointed_out_and_groups_make_the_score_honest():
    rng = np.random.default_rng(0)
    who = np.arange(600) // 4
    table = pd.DataFrame(
        {
            "patient": [f"p{i}" for i in who],
            "x": rng.normal(size=150)[who] + rng.normal(size=600) / 999,
            "ill": rng.random(150)[who] < 0.5,
        }
    )
    assert "--group 'patient'" in " ".join(facts_of("fit", saved(table), "-t", "ill")["warnings"])
    facts = facts_of(
        "fit", "table.csv", "-t", "ill", "--group", "patient", "--test-size", 0.3, "-m", "a.qwf"
    )
    assert max(score["auc"]["value"] for score in facts["scores"].values()) < 0.7
    assert facts_of("evaluate", "a.qwf", "table.csv") == facts["scores"]["out_of_bag"]


def test_duplicates_and_giveaways_are_pointed_out():
    assert facts_of("fit", PENGUINS, "-t", "species")["warnings"] == []
    table = pd.concat([TABLE, TABLE[:5]]).assign(latin=lambda t: t["species"].str[0])
    duplicates, giveaway = facts_of("fit", saved(table), "-t", "species")["warnings"]
    assert duplicates.startswith(
        "5 row(s) duplicate another in every column used, as row 346 does row 2"
    )
    assert "--ignore 'latin'" in giveaway


def test_a_threshold_is_kept_and_applied():
    run("fit", PENGUINS, "-t", "sex", "--positive", "Female", "--threshold", "0.9", "-m", "a.qwf")
    found = table_of("predict", "a.qwf", PENGUINS)
    assert (found["prediction"] == "female").equals(found["probability_female"] >= 0.9)


def test_predict_counts_surprises_and_gives_reasons(model):
    new = TABLE[:4].assign(island=["Oz", "Oz", None, "Dream"], prediction="mine")
    result = run("predict", model, saved(new), "--reasons", 1, "--json")
    assert result.stderr.splitlines() == [
        "Note: 'island' has 2 cell(s) of unseen levels, taken as missing.",
        "Note: 'island' has 1 new gap(s).",
    ]
    first = json.loads(result.stdout.splitlines()[0])
    assert (first["old_prediction"], first["prediction"]) == ("mine", "Adelie")
    assert first["reason_1"].startswith("bill_length_mm is 39.1 (+")


def test_explain(model):
    assert next(iter(facts_of("explain", model, PENGUINS)["importances"])) == "bill_length_mm"
    assert (
        next(iter(facts_of("explain", model, saved(TABLE.assign(year=2000)))["importances"]))
        == "bill_length_mm"
    )
    row = facts_of("explain", model, PENGUINS, "--row", 5)
    expected = table_of("predict", model, PENGUINS)["probability_Adelie"][3]
    assert row["base_value"] + sum(row["values"].values()) == pytest.approx(expected)


def test_export():
    run("fit", PENGUINS, "-t", "body_mass_g", "--ignore", "island,sex,species", "-m", "a.qwf")
    for name in "a.onnx", "a.treelite", "a.txt":
        run("export", "a.qwf", "--output", name)
    model = quickwood.load("a.qwf")
    X = model.encode(TABLE).astype(np.float32)
    found = onnxruntime.InferenceSession("a.onnx").run(None, {"X": X})[0]
    np.testing.assert_allclose(found[:, 0], model.predict(X), rtol=1e-5)
    assert (
        treelite.Model.deserialize("a.treelite").num_tree
        == Path("a.txt").read_text().count("Tree")
        == 100
    )


def test_select_impute_cluster_and_outliers():
    noisy = TABLE.assign(noise=np.random.default_rng(0).normal(size=344))
    assert "noise" in facts_of("select", saved(noisy), "-t", "species", "-o", "few.tsv")["rejected"]
    assert {"species", "bill_length_mm"} < set(pd.read_csv("few.tsv", sep="\t")) < set(TABLE)
    whole = table_of("impute", PENGUINS)
    assert (whole.mask(TABLE.isna()).equals(TABLE), whole.isna().any(axis=None)) == (True, False)
    clusters = table_of("cluster", PENGUINS, "--ignore", "species,sex,year")["cluster"]
    assert adjusted_rand_score(TABLE["species"], clusters) > 0.7
    odd = TABLE.copy()
    odd.loc[9, "species"] = "Gentoo"
    odd.loc[20, "species"] = None
    odd.iloc[30, 1:5] = [99, 3, 400, 9000]
    found = table_of("outliers", saved(odd), "-t", "species")
    assert (found["outlier_score"].idxmax(), found["expected"][9], len(found)) == (9, "Adelie", 344)
    assert table_of("outliers", "table.csv")["outlier_score"].idxmax() == 30


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fit", PENGUINS, "-t", "specie"], "Did you mean 'species'?"),
        (["fit", PENGUINS], "Missing option '--target'"),
        (["fit", "nothing.csv", "-t", "a"], "does not exist"),
        (["fit", PENGUINS, "-t", "sex", "--max-depth", "0"], "'max_depth' parameter"),
        (["fit", PENGUINS, "-t", "sex", "--task", "regression"], "needs numbers"),
        (["fit", PENGUINS, "-t", "sex", "--time", "island"], "needs dates or numbers"),
        (["fit", PENGUINS, "-t", "sex", "--threshold", "50"], "from 0 to 1"),
        (["fit", PENGUINS, "-t", "species", "--positive", "Adelie"], "need two classes"),
        (["fit", PENGUINS, "-t", "body_mass_g", "--voting", "hard"], "is for classes"),
        (["fit", PENGUINS, "-t", "sex", "-m", "x", "--report", "x"], "two outputs"),
        (["fit", PENGUINS, "-t", "sex", "-m", "no/x"], "no folder"),
        (["predict", "a.qwf", "table.csv"], "no column 'island'"),
        (["predict", "a.qwf", "table.csv", "-o", "./table.csv"], "would be overwritten"),
        (["predict", "a.qwf", PENGUINS, "-o", "x.pdf"], "must end in"),
        (["predict", PENGUINS, PENGUINS], "not a quickwood model"),
        (["explain", "a.qwf", PENGUINS, "--row", "1"], "from 2 to 345"),
    ],
)
def test_mistakes_are_named_in_a_line(model, arguments, cause):
    saved(TABLE.drop(columns="island"))
    assert cause in error_of(*arguments)


def test_groups_hold_in_the_forward_score_too():
    rng, who = np.random.default_rng(0), np.arange(600) // 6
    table = pd.DataFrame(
        {
            "patient": who * 7 % 100 + 500,
            "x": rng.normal(size=100)[who],
            "y": rng.normal(size=100)[who],
        }
    )
    table["day"] = pd.Timestamp("2020") + pd.to_timedelta(np.arange(600) % 6, "D")
    assert "--group 'patient'" in " ".join(facts_of("fit", saved(table), "-t", "y")["warnings"])
    scores = facts_of("fit", "table.csv", "-t", "y", "--group", "patient", "--test-size", 0.3)[
        "scores"
    ]
    assert list(scores) == ["test", "forward", "out_of_bag"]
    assert max(score["r2"]["value"] for score in scores.values()) < 0.3


def test_years_are_no_ids_and_odd_targets_are_not_guessed_at():
    table = pd.DataFrame({"year": range(1960, 2020), "grade": [1.5] * 30 + [2] * 30})
    facts = facts_of("fit", saved(table), "-t", "grade", "--task", "classification", "-m", "a.qwf")
    assert facts_of("evaluate", "a.qwf", "table.csv") == facts["scores"]["out_of_bag"]
    table["grade"] = ["<LOD"] * 12 + [1, 2, 3] * 16
    assert "80% are numbers" in error_of("fit", saved(table), "-t", "grade")


def test_training_rows_in_another_order_are_not_taken_for_test_rows(model):
    saved(TABLE.sample(200, random_state=0))
    assert "About 100% of these rows were in training" in run("evaluate", model, "table.csv").stdout
    assert "not held out" in error_of("explain", model, "table.csv")


def test_none_is_a_value_of_a_parameter():
    run("fit", PENGUINS, "-t", "species", "-m", "a.qwf", "--max-features", "None")
    assert quickwood.load("a.qwf").max_features is None


@pytest.mark.parametrize("positive", ["male", "female"])
def test_the_model_keeps_the_class_that_is_looked_for(positive):
    assert (
        facts_of("fit", PENGUINS, "-t", "sex", "-m", "a.qwf", "--positive", positive)["positive"]
        == positive
    )
    assert facts_of("evaluate", "a.qwf", PENGUINS)["positive"] == positive
    run("export", "a.qwf", "-o", "a.treelite")  # which a threshold would rule out


@pytest.mark.filterwarnings("always:There is no score")
def test_a_forward_check_that_nobody_asked_for_does_not_stop_a_fit():
    days, stages = pd.date_range("2020", periods=100), ["won", "lost"] * 40 + ["open"] * 20
    asked = (
        "fit",
        saved(pd.DataFrame({"day": days, "size": np.arange(100) % 7, "stage": stages})),
        "-t",
        "stage",
    )
    assert "There is no score on the latest" in run(*asked).stderr
    assert "There is no score on the latest" in error_of(*asked, "--time", "day")


def test_a_written_table_can_be_read_again(model):
    table = saved(TABLE.assign(Prediction=1, old_prediction=2))
    assert facts_of("predict", model, table, "-o", "out.csv") == {"output": "out.csv"}
    names = list(table_of("predict", model, "out.csv"))
    assert len({name.lower() for name in names}) == len(names)
