import numpy as np
import pytest
from samples import make_columns, make_target

from quickwood import RandomForestRegressor
from quickwood.table import ranking
from quickwood.table.ranking import rank_columns


@pytest.mark.parametrize("n_rows", [1, 9, 300, 2048, 70_000])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ranks_number_the_distinct_values_in_both_layouts(n_rows, dtype):
    rng = np.random.default_rng(n_rows)
    near_one = 1 + rng.integers(0, 5000, n_rows) * 2.0**-52
    edges = rng.choice([-3e38, -1e-45, -0.0, 0.0, 1e-45, 3e38, np.nan, -np.nan], n_rows)
    counts = [rng.integers(-top, top, n_rows) for top in (128, 129, 2**15, 2**20)]
    repeats_first = np.where(np.arange(n_rows) < n_rows // 50, 0.5, rng.normal(size=n_rows))
    X = np.column_stack(
        [*rng.normal(size=(3, n_rows)), near_one, -near_one, edges, repeats_first, *counts]
    ).astype(dtype)
    table = rank_columns(X, np.zeros(X.shape[1]), n_jobs=2)
    assert (table.by_row_below > 0) == (n_rows == 70_000)
    for x, column in zip(X.T, table.columns, strict=True):
        expected, width = np.unique(x, return_inverse=True)[1], f"u{column['width']}"
        np.testing.assert_array_equal(
            np.ndarray(n_rows, width, table.by_column, column["column_start"]), expected
        )
        assert (column["missing_rank"] == expected.max()) == np.isnan(x).any()
        if table.by_row_below:
            np.testing.assert_array_equal(
                np.ndarray(n_rows, width, table.by_row, column["row_offset"], table.row_bytes),
                expected,
            )


def test_the_copy_by_row_changes_no_tree(monkeypatch):
    rng = np.random.default_rng(0)
    X = make_columns(rng, 3000, has_gaps=True)
    model, y = RandomForestRegressor(2, random_state=0), make_target(rng, X, "squared_error")
    expected = model.fit(X, y).predict(X)
    monkeypatch.setattr(ranking, "CACHED_BYTES", 0)
    np.testing.assert_array_equal(model.fit(X, y).predict(X), expected)
