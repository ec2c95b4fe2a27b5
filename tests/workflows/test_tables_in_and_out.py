"""Clustering, imputing and selecting."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from processes import TESTS
from samples import make_frame
from sklearn.datasets import make_blobs, make_friedman1
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from quickwood import (
    BorutaSelector,
    ExtraTreesRegressor,
    ForestClustering,
    ForestImputer,
    RandomForestRegressor,
)
from quickwood.table.sampling import sample_rows
from quickwood.workflows import clustering, imputation

PENGUINS = pd.read_csv(TESTS.parent / "examples" / "penguins.csv")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [BorutaSelector, ForestClustering, ForestImputer])
def test_check_estimator(kind):
    model = kind(n_estimators=20).set_params(**{"max_iter": 7} if kind is BorutaSelector else {})
    results = check_estimator(model, on_fail=None, on_skip=None)
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


def test_clusters_are_the_penguins_species():
    X, species = PENGUINS.drop(columns=["species", "sex", "year"]), PENGUINS["species"]
    models = [ForestClustering(random_state=seed).fit(X) for seed in range(10)]
    assert np.median([adjusted_rand_score(species, model.labels_) for model in models]) > 0.8
    assert silhouette_score(models[0].embedding_, species) > 0.6


def test_clusters_of_unequal_sizes_are_numbered_by_size():
    X, y = make_blobs([400, 100, 50], centers=[[0, 0], [6, 6], [0, 8]], random_state=1)
    assert (ForestClustering(random_state=0).fit_predict(X) == y).mean() > 0.99


KINDS = {
    "text": ["ant", "cow"],
    "whole": [6, 4],
    "flag": [False, True],
    "float": [0.5, 700.25],
    "price": [Decimal("0.10"), Decimal("900.00")],
    "day": [dt.date(2020, 1, 1), dt.date(2024, 2, 29)],
    "time": [dt.datetime(2020, 1, 1, tzinfo=dt.UTC), dt.datetime(2021, 5, 5, 12, tzinfo=dt.UTC)],
    "span": [dt.timedelta(1), dt.timedelta(9)],
    "level": ["low", "high"],
}
CONTAINERS = {
    "pandas": lambda table: pd.DataFrame(table, np.arange(len(table["text"])) + 7).astype(
        {"whole": "Int64", "flag": "boolean", "level": "category", "float": "float32"}
    ),
    "pandas on Arrow": lambda table: pa.table(table).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda table: pl.DataFrame(table).cast({"level": pl.Categorical}),
    "arrow": lambda table: pa.table(
        table | {"level": pa.array(table["level"]).dictionary_encode()}
    ),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_gaps_of_every_type_are_filled_in_kind(container):
    whole, make = {name: values * 60 for name, values in KINDS.items()}, CONTAINERS[container]
    gappy = {
        name: [None if row // 2 == place else value for row, value in enumerate(values)]
        for place, (name, values) in enumerate(whole.items())
    }
    given, imputer = make(gappy), ForestImputer(n_estimators=20, random_state=0)
    assert imputer.fit_transform(given).equals(make(whole))
    assert given.equals(make(gappy))
    for row in range(1, 2 * len(KINDS), 2):  # where a column has nothing to tell its type by
        alone = imputer.transform(
            make({name: values[row : row + 1] for name, values in gappy.items()})
        )
        cells = alone.iloc[0] if "pandas" in container else pl.DataFrame(alone).row(0)
        assert list(cells) == [values[1] for values in KINDS.values()]


def test_new_rows_are_filled_one_by_one_as_in_a_batch():
    frame, signal = make_frame(np.random.default_rng(0), 700)
    truth, is_gap = frame.assign(signal=signal), np.arange(200) % 3 == 0
    new = truth[500:].assign(signal=truth["signal"][500:].mask(is_gap), extra="kept")
    new.loc[501, "town"] = "unseen"
    imputer = ForestImputer(random_state=0).fit(truth[:500])
    found = imputer.transform(new[new.columns[::-1]])[new.columns]
    assert found.mask(new.isna()).equals(new)
    assert not found.isna().any(axis=None)
    assert (found["signal"] - signal[500:])[is_gap].std() < 0.6 * signal.std()
    for row in 0, 3, 4:
        assert imputer.transform(new[row : row + 1]).iloc[0].equals(found.iloc[row])


def test_identifiers_and_empty_columns_keep_their_gaps():
    X = pd.DataFrame(
        {"name": [None, *map(str, range(150))], "empty": np.nan, "x": [np.nan, *[2.0] * 150]}
    )
    with pytest.warns(UserWarning, match="'name'|'empty'"):
        found = ForestImputer().fit_transform(X)
    assert found.equals(X.assign(x=2.0))


def test_boruta_keeps_the_real_columns_of_friedmans_problem():
    X, y = make_friedman1(1000, 30, noise=1, random_state=0)
    kept = BorutaSelector(n_estimators=50, random_state=0).fit(X, y).get_support(indices=True)
    assert kept[:5].tolist() == [0, 1, 2, 3, 4]
    assert len(kept) <= 6


@pytest.mark.parametrize(
    "estimator", [None, ExtraTreesRegressor(40, bootstrap=True, max_features=0.3)]
)
def test_boruta_keeps_stand_ins_and_returns_a_table(estimator):
    rng = np.random.default_rng(0)
    frame, signal = make_frame(rng, 600)
    frame = frame.assign(twin=frame["size"] * 2, noise=rng.integers(0, 99, 600).astype(str))
    pipeline = make_pipeline(BorutaSelector(estimator, random_state=0), RandomForestRegressor(5))
    kept = pipeline.fit(pl.from_pandas(frame), signal)[0].transform(frame[frame.columns[::-1]])
    assert kept.equals(frame.drop(columns=["count", "noise"]))
    assert pipeline[0].get_feature_names_out().tolist() == list(kept)


def test_levels_that_the_sample_lacks_do_not_shift_the_others(monkeypatch):
    monkeypatch.setattr(clustering, "MOST_ROWS", 300)
    unsampled = np.setdiff1d(np.arange(len(PENGUINS)), sample_rows(len(PENGUINS), 300))[0]
    maps = []
    for island in "A rock", None:
        table = PENGUINS.copy()
        table.loc[unsampled, "island"] = island
        maps.append(ForestClustering(n_estimators=10, random_state=0).fit(table).embedding_)
    np.testing.assert_allclose(*maps, atol=1e-9)


def test_columns_that_scikit_learn_names_come_in_the_order_of_training():
    table = PENGUINS.select_dtypes("number")
    imputer = ForestImputer(n_estimators=3).set_output(transform="pandas").fit(table)
    shuffled = table.iloc[:, ::-1].assign(extra=1)
    pd.testing.assert_frame_equal(imputer.transform(shuffled), imputer.transform(table))
    assert object not in imputer.transform(table[:3].to_dict("records")).dtypes.tolist()


def test_a_column_of_too_many_levels_alone_keeps_its_gaps(monkeypatch):
    monkeypatch.setattr(imputation, "MAX_CLASSES", 1)
    with pytest.warns(UserWarning, match="'sex' keeps its gaps"):
        whole = ForestImputer(n_estimators=3).fit_transform(PENGUINS)
    assert whole.columns[whole.isna().any()].tolist() == ["sex"]


@pytest.mark.parametrize(
    ("forest", "cause"),
    [
        (ExtraTreesRegressor(), "estimator needs bootstrap"),
        (RandomForestRegressor(categorical_features=[0]), "to the selector"),
    ],
)
def test_a_forest_that_boruta_cannot_use_as_it_is_is_refused(forest, cause):
    with pytest.raises(ValueError, match=cause):
        BorutaSelector(forest).fit(*make_friedman1(50))
