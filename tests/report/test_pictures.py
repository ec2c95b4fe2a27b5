import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from samples import make_frame

import quickwood
from quickwood import plot

X, SIGNAL = make_frame(np.random.default_rng(0), 300)
X = X.rename(columns={"size": r"$\bad{$"}).assign(day=pd.date_range("2020", periods=300))
LABELS = np.array(["_low", "$1 to $5", "high"])[np.digitize(SIGNAL, [2, 4])]
CLASSIFIER = quickwood.RandomForestClassifier(30, random_state=0).fit(X, LABELS)
REGRESSOR = quickwood.RandomForestQuantileRegressor(30, random_state=0).fit(X, SIGNAL)


def drawn(picture, *arguments, **options):
    ax = Figure().subplots()
    assert picture(*arguments, ax=ax, **options) is ax
    ax.figure.savefig(io.BytesIO())
    return ax


def texts(labels):
    return [label.get_text().replace("\\$", "$").strip() for label in labels]


def test_pictures_of_a_classifiers_scores():
    result = quickwood.evaluate(CLASSIFIER, X, LABELS)
    assert texts(drawn(plot.confusion_matrix, result).texts) == list(
        map(str, result.confusion_matrix.ravel())
    )
    ax = drawn(plot.roc, result)
    assert texts(ax.get_legend().texts) == CLASSIFIER.classes_.tolist()
    assert np.trapezoid(*ax.lines[1].get_data()[::-1]) == pytest.approx(
        result.by_class["$1 to $5"]["auc"]
    )
    assert drawn(plot.precision_recall, result).lines[0].get_ydata()[0] == np.mean(
        LABELS == "$1 to $5"
    )
    assert np.corrcoef(*drawn(plot.calibration, result).lines[1].get_data())[0, 1] > 0.9
    with pytest.raises(ValueError, match="of a regressor"):
        plot.predictions(result)


def test_predictions_mark_the_rows_outside_their_intervals():
    y, intervals = SIGNAL[:50] + np.arange(50) % 5, REGRESSOR.predict_interval(X[:50])
    ax = drawn(plot.predictions, quickwood.evaluate(REGRESSOR, X[:50], y), intervals)
    np.testing.assert_array_equal(
        ax.lines[0].get_ydata(), y[(y < intervals[:, 0]) | (y > intervals[:, 1])]
    )


@pytest.mark.parametrize(("model", "y"), [(CLASSIFIER, LABELS), (REGRESSOR, SIGNAL)])
def test_pictures_of_a_forest(model, y):
    ranking, explained = quickwood.importances(model, X, y), quickwood.shap_values(model, X)
    assert (
        texts(drawn(plot.importances, ranking, top=4).get_yticklabels())
        == list(ranking.ranked())[:4]
    )
    curve = quickwood.oob_curve(model, X, y)
    np.testing.assert_array_equal(drawn(plot.oob_curve, curve).lines[0].get_ydata(), curve.error)
    last = drawn(plot.shap_row, explained, 7, top=3).patches[-1]
    answer = (
        model.predict_proba(X[7:8]).max()
        if model is CLASSIFIER
        else model.predict(X[7:8], "mean")[0]
    )
    assert last.get_x() + last.get_width() == pytest.approx(answer)
    assert len(drawn(plot.shap_summary, explained).collections[0].get_offsets()) == X.size
    size = "get_width" if model is CLASSIFIER else "get_height"
    assert sum(getattr(bar, size)() for bar in drawn(plot.votes, model, X[:1]).patches) == 30
    boxes = texts(drawn(plot.tree, model, 1, max_depth=2).texts)
    assert (len(boxes), boxes[0].startswith("all rows")) == (7, True)


@pytest.mark.parametrize(
    "features", [["count"], ["town"], ["day"], ["town", "count"], ["day", "shop"]]
)
def test_partial_dependence(features):
    found = quickwood.partial_dependence(
        CLASSIFIER, X[:40], features, kind="both", grid_resolution=9
    )
    ax = drawn(plot.partial_dependence, found, "high")
    shown = (
        ax.collections[0].get_array().T
        if len(features) == 2
        else ax.lines[-1].get_data()[features != ["town"]]
    )
    np.testing.assert_allclose(shown, found.average[2])


def test_validation_curve_and_map():
    curve = quickwood.validation_curve(CLASSIFIER, X, LABELS, "max_depth", [2, None])
    assert texts(drawn(plot.validation_curve, curve).get_xticklabels()) == ["2", "None"]
    clustering = quickwood.ForestClustering(n_estimators=20).fit(X)
    sizes = [len(line.get_xdata()) for line in drawn(plot.row_map, clustering).lines]
    assert sizes == np.bincount(clustering.labels_).tolist()


def test_gaps_do_not_make_a_columns_other_cells_look_low():
    rows = np.where(np.arange(100) < 60, np.nan, np.arange(100))[:, None]
    model = quickwood.RandomForestRegressor(3).fit(rows, np.arange(100))
    ax = drawn(plot.shap_summary, quickwood.shap_values(model, rows))
    assert np.nanmax(ax.collections[0].get_array()) == 1
