import numpy as np
import pandas as pd
import pytest
from samples import make_frame
from scipy.sparse import csr_array

from quickwood import RandomForestClassifier, RandomForestRegressor, importances
from quickwood.kernels import permutation

FRAME, SIGNAL = make_frame(np.random.default_rng(0), 400)
CASES = [
    (RandomForestRegressor, SIGNAL),
    (RandomForestRegressor, np.c_[SIGNAL, SIGNAL**2]),
    (RandomForestClassifier, SIGNAL.round()),
]


def answers(tree, X):
    return (
        tree.predict_proba(X) if hasattr(tree, "classes_") else tree.predict(X).reshape(len(X), -1)
    )


def truth_of(model, y):
    return y[:, None] == model.classes_ if hasattr(model, "classes_") else y.reshape(len(y), -1)


@pytest.mark.parametrize(("kind", "y"), CASES)
def test_permutation_matches_shuffling_and_predicting(kind, y, monkeypatch):
    model, swaps = kind(3, min_samples_leaf=2, random_state=0).fit(FRAME, y), []
    encoded, kernel = model.encode(FRAME), permutation.add_rises
    kernel.load()
    compiled = kernel.compiled

    def note_swaps(of, trees, tree, count, shift):
        order = [
            np.flatnonzero(
                np.isclose(encoded, row, equal_nan=True).all(1) & (truth_of(model, y) == t).all(1)
            )[0]
            for row, t in zip(of.X, of.truth, strict=True)
        ]
        rows = np.take(order, of.rows)
        swaps.append((tree, rows, np.roll(rows, -shift)))
        compiled(of, trees, tree, count, shift)

    monkeypatch.setattr(kernel, "compiled", note_swaps)
    sets = [["size"], ["town", "grade"], ["shop"]]
    found = importances(model, FRAME, y, features=sets)
    rises = np.zeros((400, 3))
    votes = np.zeros(400)
    for tree, rows, donors in swaps:
        assert not np.isin(rows, model.estimators_samples_[tree]).any()
        votes[rows] += 1
        for number, columns in enumerate(sets):
            own = FRAME.iloc[rows].reset_index(drop=True)
            swapped = own.assign(**FRAME.iloc[donors][columns].reset_index(drop=True))
            before, after = (
                ((answers(model[tree], X) - truth_of(model, y)[rows]) ** 2).sum(1)
                for X in (own, swapped)
            )
            rises[rows, number] += after - before
    by_row = rises[votes > 0] / votes[votes > 0, None] / (1 if y is SIGNAL else 2)
    np.testing.assert_allclose(found.values, by_row.mean(0))
    np.testing.assert_allclose(found.errors, by_row.std(0, ddof=1) / len(by_row) ** 0.5)
    assert found.names == ["size", "town + grade", "shop"]


@pytest.mark.parametrize(("kind", "y"), CASES)
def test_impurity_matches_a_recount(kind, y):
    model, expected = kind(3, max_depth=5, random_state=0).fit(FRAME, y), np.zeros(5)
    for view, bag in zip(model, model.estimators_samples_, strict=True):
        rows, tree = np.setdiff1d(np.arange(400), bag), view.tree_
        passes = view.decision_path(FRAME.iloc[rows]).toarray().T > 0
        truth = truth_of(model, y)[rows]
        for node in np.flatnonzero(tree.children_left > 0):
            a, b = tree.children_left[node], tree.children_right[node]
            if size := passes[a].sum() * passes[b].sum() / max(passes[node].sum(), 1):
                gap = truth[passes[a]].mean(0) - truth[passes[b]].mean(0)
                expected[tree.feature[node]] += (
                    size * gap @ (tree.value[a] - tree.value[b]).ravel() / len(rows)
                )
    np.testing.assert_allclose(
        importances(model, FRAME, y, "impurity").values, expected / 3 / model.n_outputs_
    )


@pytest.mark.parametrize("method", ["permutation", "impurity"])
@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
def test_noise_scores_nothing_however_many_values_it_has(kind, method):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "weak": rng.integers(0, 2, 4000),
            "smooth": rng.normal(size=4000),
            "levels": rng.integers(0, 200, 4000).astype(str),
            "few": rng.integers(0, 4, 4000),
        }
    )
    y = rng.random(4000) < 0.4 + 0.2 * X["weak"]
    model = kind(random_state=0).fit(X, y)
    found = importances(model, X, y, method)
    assert model.feature_importances_[0] < model.feature_importances_[1:3].min()
    assert np.abs(found.values[1:]).max() < found["weak"] / 3
    assert found["weak"] > 3 * found["weak"].error
    assert next(iter(found.ranked())) == "weak"


@pytest.mark.parametrize("method", ["permutation", "impurity"])
def test_threads_and_sparseness_change_nothing(method):
    X = np.random.default_rng(0).poisson(0.5, (3000, 6)) * 1.0
    model = RandomForestRegressor(70, n_jobs=1, random_state=0).fit(X, X[:, 0] * X[:, 1])
    expected = importances(model, X, X[:, 0] * X[:, 1], method).values
    found = importances(model.set_params(n_jobs=3), csr_array(X), X[:, 0] * X[:, 1], method).values
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "gain"}, "'permutation' or 'impurity'"),
        ({"features": ["twon"]}, "Did you mean 'town'"),
        ({"features": [9]}, "from 0 to 4"),
        ({"features": {"a": [0, 1], "b": [1]}}, "'count' in two entries"),
        ({"features": []}, "nothing in it"),
    ],
)
def test_what_cannot_be_asked(options, cause):
    with pytest.raises(ValueError, match=cause):
        importances(RandomForestRegressor(3).fit(FRAME, SIGNAL), FRAME, SIGNAL, **options)


def test_copies_of_a_row_in_one_group_do_not_shrink_the_errors():
    model = RandomForestRegressor(30).fit(FRAME[:200], SIGNAL[:200])
    rows = np.arange(200, 400).repeat(16)
    once = importances(model, FRAME[200:], SIGNAL[200:], held_out=True)
    copied = importances(model, FRAME.iloc[rows], SIGNAL[rows], held_out=True, groups=rows)
    assert 0.7 < copied.errors.max() / once.errors.max() < 1.2
    assert list(once) == list(FRAME)
