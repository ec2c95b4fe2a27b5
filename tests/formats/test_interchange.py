"""Every conversion, run in the library that it is for."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import sklearn.ensemble
import sklearn.tree
import treelite
from samples import PREDICTORS, answers_of, fit_any, make_columns, make_frame, make_target
from sklearn.base import is_classifier

import quickwood
from quickwood import DecisionTreeClassifier, from_sklearn, to_onnx, to_sklearn, to_treelite
from quickwood.interchange import COUNTERPARTS

RNG = np.random.default_rng(0)
X = make_columns(RNG, 300)[:, :5]
X[RNG.random(X.shape) < [0.2, 0.2, 0, 0, 0]] = np.nan
Y = make_target(RNG, X, "squared_error") + X[:, 2]
FRAME, SIGNAL = make_frame(RNG, 300)
NEW_FRAME = pd.concat([make_frame(RNG, 200)[0], FRAME[:9].assign(town="new", shop=99, grade=None)])
SKLEARN_TAKES_CATEGORIES = (
    "categorical_features" in sklearn.tree.DecisionTreeRegressor().get_params()
)
needs_categories = pytest.mark.skipif(
    not SKLEARN_TAKES_CATEGORIES, reason="needs scikit-learn 1.10"
)


def near_thresholds(model, dtype):
    """Rows that sit on and beside thresholds, and rows with gaps in any column."""
    rng, trees = np.random.default_rng(0), [t.tree_ for t in getattr(model, "estimators_", [model])]
    rows = X[rng.integers(0, 300, 3000)].astype(dtype)
    for column in range(5):
        cuts = np.concatenate(
            [[0], *(t.threshold[(t.feature == column) & np.isfinite(t.threshold)] for t in trees)]
        ).astype(dtype)
        near = np.concatenate(
            [
                cuts,
                np.nextafter(cuts, -np.inf),
                np.nextafter(cuts, np.inf),
                [np.nan] * (len(cuts) // 4),
            ]
        )
        rows[:, column] = np.where(rng.random(3000) < 0.6, rng.choice(near, 3000), rows[:, column])
    return rows


def run_onnx(model, rows, dtype=np.float32):
    proto = to_onnx(model, dtype)
    onnx.checker.check_model(proto, full_check=True)
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    if [given.name for given in session.get_inputs()] == ["X"]:
        feeds = {"X": np.asarray(rows, dtype)}
    else:
        feeds = {
            given.name: rows[[given.name]].astype(object).fillna("").to_numpy()
            if "string" in given.type
            else rows[[given.name]].to_numpy(dtype)
            for given in session.get_inputs()
        }
    return dict(
        zip(
            [output.name for output in session.get_outputs()], session.run(None, feeds), strict=True
        )
    )


def in_onnx(model, rows, dtype=np.float32):
    return np.hstack([v for name, v in run_onnx(model, rows, dtype).items() if "label" not in name])


def in_treelite(model, rows):
    answers = treelite.gtil.predict(to_treelite(model), model.encode(rows).astype(float))
    sizes = np.atleast_1d(getattr(model, "n_classes_", [1] * model.n_outputs_))
    answers = np.hstack([answers[:, output, :size] for output, size in enumerate(sizes)])
    return -answers if hasattr(model, "offset_") else answers


def in_sklearn(model, rows):
    theirs = to_sklearn(model)
    assert type(theirs).__module__.startswith("sklearn")
    return answers_of(theirs, rows)


def assert_agree(export, model, rows, **options):
    expected = answers_of(model, rows)
    np.testing.assert_allclose(
        export(model, rows, **options).reshape(expected.shape), expected, rtol=1e-5, atol=1e-5
    )


@pytest.mark.parametrize("kind", PREDICTORS)
def test_exports_agree_on_and_beside_thresholds(kind):
    model = fit_any(kind, X, Y)
    for export in in_onnx, in_sklearn, in_treelite:
        assert_agree(export, model, near_thresholds(model, np.float32))
    assert_agree(in_treelite, model, near_thresholds(model, np.float64))
    assert_agree(in_onnx, model, near_thresholds(model, np.float64), dtype=np.float64)


@pytest.mark.parametrize("export", [in_onnx, in_sklearn, in_treelite])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (quickwood.RandomForestClassifier(5, max_depth=3), Y > 2),
        (
            quickwood.RandomForestClassifier(
                5, max_depth=3, voting="hard", criterion="gain_ratio", max_features="auto"
            ),
            Y // 4,
        ),
        (quickwood.RandomForestClassifier(5, max_depth=3), np.c_[Y > 2, Y // 4]),
        (quickwood.RandomForestRegressor(5, ccp_alpha=0.1), np.c_[Y, -Y * (Y > 3)]),
        (quickwood.DecisionTreeRegressor(criterion="absolute_error", max_leaf_nodes=9), Y),
        (quickwood.RandomForestRegressor(2), Y * 0),
    ],
)
def test_exports_hold_mixed_leaves_votes_and_several_outputs(export, model, y):
    assert_agree(export, model.fit(X, y), near_thresholds(model, np.float32))


@pytest.mark.parametrize("export", [in_onnx, in_sklearn, in_treelite])
@pytest.mark.parametrize("y", [[1, 0, 0], [0, 0, 1], [0, 1, 0]])
def test_exports_send_nan_the_way_the_model_does(export, y):
    rows = np.float32([[1], [np.nan], [100]])
    np.testing.assert_array_equal(export(DecisionTreeClassifier().fit(rows, y), rows)[:, 1], y)


@pytest.mark.parametrize(
    "export", [in_onnx, in_treelite, pytest.param(in_sklearn, marks=needs_categories)]
)
@pytest.mark.parametrize(
    "kind", ["RandomForestClassifier", "ExtraTreesRegressor", "DecisionTreeRegressor"]
)
@pytest.mark.parametrize("columns", [list(FRAME), ["size", "shop"]])
def test_exports_hold_categories(export, kind, columns):
    assert_agree(export, fit_any(kind, FRAME[columns], SIGNAL), NEW_FRAME[columns])


def test_onnx_gives_the_users_labels():
    for y in np.where(Y > 2, "yes", "no"), (Y // 4).astype(int), Y > 2:
        model = DecisionTreeClassifier().fit(X.astype(np.float32), y)
        assert run_onnx(model, X)["label"].tolist() == model.predict(X.astype(np.float32)).tolist()


def test_an_embedding_goes_only_to_scikit_learn():
    model = fit_any("RandomTreesEmbedding", X, Y)
    assert_agree(in_sklearn, model, near_thresholds(model, np.float32))
    for convert in to_onnx, to_treelite:
        with pytest.raises(ValueError, match="predicts nothing"):
            convert(model)


@pytest.mark.parametrize("stamps", [1.7e9 + np.arange(300), 1 + 1e-12 * (Y > 2)])
def test_float32_targets_refuse_what_they_would_merge(stamps):
    table = pd.DataFrame({"stamp": stamps})
    quickwood.RandomForestRegressor(3).fit(table, Y).save("model.qwf")
    model = quickwood.load("model.qwf")
    for convert in to_onnx, to_sklearn:
        with pytest.raises(ValueError, match="'stamp' that float32 would merge"):
            convert(model)
    assert_agree(in_onnx, model, table, dtype=np.float64)
    assert_agree(in_treelite, model, table)


def test_close_values_that_no_split_parts_are_no_obstacle():
    rows = np.c_[np.repeat([0.3, 0.1 + 0.2, 5], 10)]
    assert_agree(in_sklearn, DecisionTreeClassifier().fit(rows, rows[:, 0] > 1), rows)


def test_scikit_learn_is_refused_what_it_cannot_take():
    many = pd.DataFrame({"many": pd.Categorical(np.arange(300))})
    with pytest.raises(ValueError, match=r"'many'.*(300 levels|version 1\.10)"):
        to_sklearn(fit_any("RandomForestRegressor", many, Y))
    with pytest.raises(ValueError, match=r"'day'.*dates"):
        to_sklearn(
            fit_any(
                "RandomForestRegressor",
                pd.DataFrame({"day": pd.date_range("2020", periods=300)}),
                Y,
            )
        )


def fit_theirs(kind, table, signal, **parameters):
    model = (getattr(sklearn.tree, kind, None) or getattr(sklearn.ensemble, kind))(
        random_state=0, **parameters
    )
    model.set_params(**{"n_estimators": 8} if hasattr(model, "n_estimators") else {})
    return model.fit(table, signal > 2 if is_classifier(model) else signal)


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [(kind, {}) for kind in COUNTERPARTS]
    + [
        ("RandomForestClassifier", {"max_leaf_nodes": 12, "class_weight": "balanced_subsample"}),
        ("RandomForestRegressor", {"criterion": "absolute_error", "max_depth": 4}),
        ("IsolationForest", {"max_features": 2, "contamination": 0.1}),
    ],
)
def test_from_sklearn_predicts_the_same_even_in_float64(kind, parameters):
    rows = np.nan_to_num(X) if parameters.get("criterion") else X
    theirs = fit_theirs(kind, rows, Y, **parameters)
    from_sklearn(theirs).save("model.qwf")
    ours = quickwood.load("model.qwf")
    for source in theirs, ours:
        new = near_thresholds(source, np.float64)
        new = np.nan_to_num(new) if parameters.get("criterion") else new
        np.testing.assert_allclose(answers_of(ours, new), answers_of(theirs, new), atol=1e-12)
    if hasattr(theirs, "feature_importances_"):
        np.testing.assert_allclose(
            ours.feature_importances_, theirs.feature_importances_, atol=1e-9
        )


@needs_categories
@pytest.mark.filterwarnings("ignore:X does not have valid")  # scikit-learn's fit, of itself
@pytest.mark.parametrize(
    "kind", ["RandomForestClassifier", "ExtraTreesRegressor", "DecisionTreeRegressor"]
)
def test_from_sklearn_keeps_its_subsets_of_levels(kind):
    table, new = (t.astype({"town": "category"}) for t in (FRAME, NEW_FRAME))
    theirs = fit_theirs(kind, table, SIGNAL, categorical_features="from_dtype")
    ours = from_sklearn(theirs)
    np.testing.assert_allclose(answers_of(ours, new), answers_of(theirs, new), atol=1e-12)
    for export in in_onnx, in_treelite, in_sklearn:
        assert_agree(export, ours, new)


def test_other_objects_are_refused():
    with pytest.raises(TypeError, match="GradientBoostingRegressor"):
        from_sklearn(sklearn.ensemble.GradientBoostingRegressor())
    with pytest.raises(TypeError, match="quickwood estimator"):
        to_onnx(sklearn.ensemble.RandomForestRegressor())


def test_scikit_learn_is_refused_levels_that_it_would_never_match():
    with pytest.raises(ValueError, match=r"'band'.*objects"):
        to_sklearn(fit_any("RandomForestRegressor", pd.DataFrame({"band": pd.cut(Y, 3)}), Y))


@needs_categories
def test_a_column_of_identifiers_is_no_obstacle():
    table = FRAME.assign(name=[f"name {i}" for i in range(300)])
    for export in in_sklearn, in_onnx:
        assert_agree(export, fit_any("RandomForestRegressor", table, SIGNAL), table)


def test_a_subclass_with_parameters_of_its_own_is_converted():
    class Mine(sklearn.ensemble.RandomForestRegressor):
        def __init__(self, colour="red"):
            super().__init__(3)
            self.colour = colour

    theirs = Mine().fit(X, Y)
    np.testing.assert_allclose(from_sklearn(theirs).predict(X), theirs.predict(X))


def test_columns_that_scikit_learn_drew_are_not_made_up():
    theirs = sklearn.ensemble.IsolationForest(n_estimators=3, max_features=2).fit(X[:, 2:])
    assert not hasattr(from_sklearn(theirs), "estimators_features_")


def test_trees_of_one_row_find_all_rows_ordinary_in_any_runtime():
    model, rows = quickwood.IsolationForest(2, max_samples=1).fit(X), X[:3]
    session = onnxruntime.InferenceSession(to_onnx(model).SerializeToString())
    by_onnx = session.run(["score"], {"X": np.float32(rows)})[0]
    for scores in (
        model.score_samples(rows),
        by_onnx,
        -treelite.gtil.predict(to_treelite(model), rows),
    ):
        assert scores.ravel().tolist() == [-0.5] * 3
