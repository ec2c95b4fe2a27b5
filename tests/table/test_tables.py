import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import GRADES, KINDS, answers_of, fit_any, make_frame

from quickwood import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

FRAME, SIGNAL = make_frame(np.random.default_rng(0), 600)
NOON = dt.datetime(2024, 3, 1, 12)
MICROSECONDS = 1_709_294_400e6
CELLS = {
    "text": (["b", None, "a"], [1, np.nan, 0]),
    "boolean": ([True, None, False], [1, np.nan, 0]),
    "integer": ([2**40 + 1, None, -3], [2**40 + 1, np.nan, -3]),
    "decimal": ([Decimal("0.1"), None, Decimal("2.7")], [0.1, np.nan, 2.7]),
    "date": ([dt.date(1970, 1, 2), None, dt.date(1969, 12, 31)], [86400e6, np.nan, -86400e6]),
    "local": (
        [NOON, None, NOON + dt.timedelta(microseconds=1)],
        [MICROSECONDS, np.nan, MICROSECONDS + 1],
    ),
    "zoned": (
        [NOON.replace(tzinfo=dt.timezone(dt.timedelta(hours=1))), None, None],
        [MICROSECONDS - 3600e6, np.nan, np.nan],
    ),
    "clock": ([dt.time(0, 1), None, dt.time(23)], [60e6, np.nan, 82800e6]),
    "duration": ([dt.timedelta(seconds=2), None, dt.timedelta(-1)], [2e6, np.nan, -86400e6]),
    "nothing": ([None] * 3, [np.nan] * 3),
}
CONTAINERS = {
    "pandas": pd.DataFrame,
    "objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "arrow-backed": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "dicts": lambda columns: pa.table(columns).to_pylist(),
}


@pytest.mark.parametrize("repeats", [1, 500])
@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("name", CELLS)
def test_each_type_means_the_same_in_every_container(name, container, repeats):
    cells, expected = CELLS[name]
    columns = {name: cells * repeats, "other": [1.5] * 3 * repeats}
    model = DecisionTreeRegressor().fit(CONTAINERS[container](columns), np.arange(3 * repeats))
    for make in CONTAINERS.values():
        np.testing.assert_array_equal(model.encode(make(columns))[:, 0], expected * repeats)
    np.testing.assert_array_equal(model.encode({"other": 0, name: cells[0]}), [[expected[0], 0]])


@pytest.mark.parametrize("kind", KINDS)
def test_every_container_gives_the_same_forest(kind):
    table = FRAME.assign(shop=FRAME["shop"].astype(str).astype("category"))
    polars = pl.from_pandas(table).with_columns(
        pl.col("grade").cast(pl.String).cast(pl.Enum(GRADES))
    )
    shuffled = table.assign(
        town=pd.Categorical(table["town"], [*table["town"].dropna().unique(), "unused"])
    )
    chunked = pa.concat_tables([pa.table(table[:200]), pa.table(table[200:])]).select(list(table))
    expected = answers_of(fit_any(kind, table, SIGNAL), table)
    for other in polars, chunked, shuffled:
        model = fit_any(kind, other, SIGNAL)
        np.testing.assert_array_equal(answers_of(model, table), expected)
        np.testing.assert_array_equal(answers_of(model, other[:5]), expected[:5])


def test_columns_match_by_name():
    model = fit_any("RandomForestRegressor", FRAME, SIGNAL)
    reordered = FRAME.assign(extra="x").iloc[:, ::-1]
    for rows in reordered, reordered[:1], reordered.iloc[0].to_dict(), FRAME.to_numpy():
        predicted = model.predict(rows)
        np.testing.assert_array_equal(predicted, model.predict(FRAME)[: len(predicted)])
    for rows in (
        FRAME.rename(columns={"town": "Town"}),
        {"size": 1, "count": 1, "shop": 10, "grade": "fair", "Town": "x"},
    ):
        with pytest.raises(ValueError, match=r"lacks the column\(s\) 'town'. Did you mean 'Town'"):
            model.predict(rows)


def test_an_unseen_level_counts_as_missing():
    model = fit_any("RandomForestRegressor", FRAME, SIGNAL)
    unseen = FRAME.assign(town="new", shop=99, grade="great")
    missing = FRAME.assign(town=np.nan, shop=None, grade=None)
    np.testing.assert_array_equal(model.predict(unseen), model.predict(missing))


@pytest.mark.parametrize("n_rows", [3, 600])
@pytest.mark.parametrize(
    ("column", "values", "cause"),
    [
        ("size", [1.0, "oops", None], "'size'.*'oops'"),
        ("count", [1, np.inf, 2], "infinity in column 'count', row 1"),
        ("town", ["town 1", None, 7], "'town'.*held text.*7"),
        ("shop", [None, "10", "10"], "'shop'.*held numbers.*'10'"),
        ("count", [NOON] * 3, "'count'.*2024"),
    ],
)
def test_a_value_of_the_wrong_kind_is_named(column, values, cause, n_rows):
    model = fit_any("RandomForestRegressor", FRAME, SIGNAL)
    with pytest.raises(ValueError, match=cause):
        model.predict(FRAME[:n_rows].assign(**{column: values * (n_rows // 3)}))


@pytest.mark.parametrize("n_rows", [3, 600])
def test_the_stray_cell_is_the_one_named(n_rows):
    model = fit_any("RandomForestRegressor", FRAME, SIGNAL)
    with pytest.raises(ValueError, match="'oops'"):
        model.predict(FRAME[:n_rows].assign(size=["1.5", "oops", "2"] * (n_rows // 3)))
    with pytest.raises(ValueError, match=r"'size'.*mixes.*'oops'"):
        model.fit(FRAME[:3].assign(size=[1.5, "oops", 2]), [1, 2, 3])


@pytest.mark.parametrize("n_rows", [2, 2000])
def test_times_match_by_instant(n_rows):
    times = pd.Series(
        pd.date_range("2024-03-30", periods=n_rows, freq="s", tz="Europe/Paris", unit="ns")
    )
    model = DecisionTreeRegressor().fit(times.to_frame("at"), np.arange(n_rows))
    for same in times.dt.as_unit("s"), times.dt.tz_convert("Asia/Tokyo").dt.as_unit("ms"):
        np.testing.assert_array_equal(model.predict(same.to_frame("at")), np.arange(n_rows))
    with pytest.raises(ValueError, match=r"'at'.*with a zone"):
        model.predict(times.dt.tz_localize(None).to_frame("at"))


def test_durations_keep_their_nanoseconds():
    table = pa.table({"wait": pa.array([1001, 1002], pa.duration("ns"))})
    model = DecisionTreeClassifier().fit(table, [0, 1])
    assert [
        model.predict(t).tolist() for t in (table, pl.from_arrow(table), table.to_pandas())
    ] == [[0, 1]] * 3


def test_ordered_categories_keep_their_order():
    model = DecisionTreeClassifier(max_depth=1).fit(FRAME[["grade"]], FRAME["grade"] == "fair")
    assert model.categories_ == {0: GRADES}
    assert model.score(FRAME, FRAME["grade"] == "fair") < 0.8  # one cut cannot take the middle out
    binned = pd.DataFrame({"band": pd.cut(np.arange(12), 3)})
    assert DecisionTreeRegressor(monotonic_cst=[1]).fit(binned, range(12)).get_n_leaves() == 3


@pytest.mark.parametrize(
    "form", [["count", "town", "grade"], [1, 2, 4], [False, True, True, False, True]]
)
def test_categorical_features_overrides_the_dtypes(form):
    model = RandomForestRegressor(2, categorical_features=form).fit(FRAME, SIGNAL)
    assert model.is_categorical_.tolist() == [False, True, True, False, True]
    assert model.encode(FRAME)[:, 3].max() == 35
    with pytest.raises(ValueError, match=r"'town'.*not in categorical_features"):
        model.set_params(categorical_features=None).fit(FRAME, SIGNAL)


def test_large_integer_levels_stay_apart():
    ids = np.array([[2**62], [2**62 + 1]])
    assert DecisionTreeClassifier(categorical_features=[0]).fit(ids, [0, 1]).predict(
        ids
    ).tolist() == [0, 1]


@pytest.mark.parametrize(
    "make",
    [
        pd.Series,
        pl.Series,
        lambda v: pa.chunked_array([v]),
        lambda v: pd.Series(v).convert_dtypes(),
        lambda v: pd.Series(v, dtype="category"),
    ],
)
@pytest.mark.parametrize("labels", [["x", "y", "x"], [5, 7, 5], [True, False, True]])
def test_labels_come_in_any_container(make, labels):
    predicted = (
        RandomForestClassifier(2, bootstrap=False)
        .fit([[0], [1], [0]], make(labels))
        .predict([[0], [1], [0]])
    )
    assert [(type(label), label) for label in predicted.tolist()] == [
        (type(label), label) for label in labels
    ]


ODD_COLUMNS = {
    "large integer levels": lambda: pd.Categorical([2**60 + 1, 2**60 + 2, None]),
    "periods": lambda: pd.period_range("2000-01", periods=3, freq="M"),
    "intervals": lambda: pd.cut([0, 1, 2], 3),
    "big-endian": lambda: np.array([1, 2, 3], ">f8"),
    "arrow dictionary": lambda: pd.arrays.ArrowExtensionArray(
        pa.array(list("abc")).dictionary_encode()
    ),
    "arrow view": lambda: pd.arrays.ArrowExtensionArray(pa.array(list("abc"), pa.string_view())),
}


@pytest.mark.parametrize("name", ODD_COLUMNS)
def test_odd_pandas_columns_read_the_same_in_any_batch(name):
    small = pd.DataFrame({"odd": ODD_COLUMNS[name]()})
    large = small if name in {"big-endian", "arrow view"} else pd.concat([small] * 400)
    model = DecisionTreeRegressor().fit(large, [0, 1, 2] * (len(large) // 3))
    assert model.predict(small).tolist() == model.predict(large)[:3].tolist() == [0, 1, 2]


def test_odd_arrow_columns():
    uuids = pa.array([bytes([i]) * 16 for i in range(2)], pa.uuid())
    for column in pa.array([2**60 + 1, 2**61 + 1]), uuids:
        table = pa.table({"odd": column})
        assert DecisionTreeRegressor().fit(table, [0, 1]).predict(table).tolist() == [0, 1]
    with pytest.raises(TypeError, match="Column 'odd'"):
        DecisionTreeRegressor().fit(pa.table({"odd": [[1], [2]]}), [0, 1])


def test_a_run_of_periods_is_a_time_and_no_identifier():
    months = pd.DataFrame({"month": pd.period_range("2000-01", periods=200, freq="M")})
    assert DecisionTreeRegressor().fit(months, range(200)).score(months, range(200)) == 1


def test_labels_that_are_not_text_still_match_by_name():
    model = DecisionTreeRegressor().fit(pd.DataFrame({"a": [0, 1], 7: 0}), [0, 1])
    assert model.predict(pd.DataFrame({0: [0], 7: 0, "a": 1})) == model.predict({7: 0, "a": 1}) == 1
    with pytest.raises(ValueError, match=r"lacks.*'7'"):
        model.predict(pd.DataFrame({0: [0], "a": 1}))


def test_times_in_a_list_are_times_even_after_a_gap():
    rows = [[None], [np.datetime64("2020-01-01")], [np.datetime64("2021-01-01")]]
    assert DecisionTreeRegressor().fit(rows, [1, 2, 3]).predict([[dt.date(2021, 1, 1)]]) == 3


def test_rows_of_no_weight_bring_no_levels():
    model = RandomForestRegressor(5, random_state=0)
    expected = model.fit(FRAME[:15], SIGNAL[:15]).predict(FRAME)
    np.testing.assert_array_equal(
        model.fit(FRAME, SIGNAL, np.arange(600) < 15).predict(FRAME), expected
    )


def test_a_warm_start_learns_from_a_column_that_was_empty():
    model = RandomForestRegressor(1, bootstrap=False, warm_start=True).fit(
        [{"a": None}] * 2, [0, 2]
    )
    model.set_params(n_estimators=2).fit([{"a": 0}, {"a": 1}], [0, 2])
    assert model.predict({"a": 1}) == 1.5


def test_each_output_keeps_the_type_of_its_labels():
    y = pd.DataFrame({"number": [1, 2], "word": ["x", "y"]})
    assert DecisionTreeClassifier().fit([[0], [1]], y).predict([[0]]).tolist() == [[1, "x"]]
