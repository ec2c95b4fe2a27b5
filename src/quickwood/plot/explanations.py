"""Pictures of what drives a forest, and of how it sees rows."""

from typing import Any

import matplotlib
import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from ..estimators.bagged import Bagged
from ..inspection.importances import Importances
from ..inspection.models import fitted_model
from ..inspection.shap import ShapValues
from ..kernels.language.memory import Array
from ..table.sampling import sample_rows
from .style import (
    BLUE,
    GREY,
    MOST_POINTS,
    ORANGE,
    Axes,
    colours,
    find_output,
    label,
    legend,
    name_rows,
    prepare,
)


def importances(found: Importances, top: int = 15, ax: Axes | None = None) -> Axes:
    """The most important columns, each with two standard errors.

    >>> ax = importances(Importances(["age", "town"], np.array([0.1, 0.3]), np.array([0.02, 0.03])))
    """
    ranked = dict(list(found.ranked().items())[:top])
    ax = prepare(ax, "Importance", n_bars=len(ranked))
    errors = [2 * s.error for s in ranked.values()]
    ax.barh(
        range(len(ranked)), list(ranked.values()), xerr=errors, color=BLUE, error_kw={"lw": 0.8}
    )
    name_rows(ax, map(label, ranked))
    return ax


def _of_output(found: ShapValues, output: Any, usual: int) -> tuple[Array, Array, str]:
    if found.output_names is None:
        return found.values, found.base_values, "the prediction"
    index = usual if output is None else find_output(found.output_names, output)
    return found.values[..., index], found.base_values[:, index], label(found.output_names[index])


def shap_row(
    found: ShapValues, row: int = 0, output: Any = None, top: int = 10, ax: Axes | None = None
) -> Axes:
    """The steps from the average prediction to one row's; by default for its likeliest class.

    >>> import quickwood
    >>> X, y = [[i, i % 3] for i in range(20)], range(20)
    >>> ax = shap_row(quickwood.shap_values(quickwood.RandomForestRegressor().fit(X, y), X), 4)
    """
    likeliest = int(np.argmax(found.base_values[row] + found.values[row].sum(axis=0)))
    values, bases, what = _of_output(found, output, likeliest)
    order, cells = np.argsort(-np.abs(values[row]), kind="stable"), found.display_data[row]
    steps = list(values[row, order[:top]])
    names = [f"{label(found.feature_names[i], 20)} = {label(cells[i], 12)}" for i in order[:top]]
    if len(order) > top:
        steps = [*steps, values[row, order[top:]].sum()]
        names = [*names, f"{len(order) - top} others"]
    ends = bases[row] + np.cumsum(steps)
    ax = prepare(
        ax, f"From {bases[row]:.4g} on average to {ends[-1]:.4g} for {what}", n_bars=len(steps)
    )
    ax.use_sticky_edges = False
    inks = np.where(np.array(steps) > 0, ORANGE, BLUE)
    ax.barh(range(len(steps)), steps, left=ends - steps, color=inks)
    ax.axvline(bases[row], linestyle=":", color=GREY)
    name_rows(ax, names)
    return ax


def shap_summary(
    found: ShapValues, output: Any = None, top: int = 10, ax: Axes | None = None
) -> Axes:
    """A dot for each row and column, coloured by the cell. Categories and gaps are grey.

    By default it is for the second of two classes, or else for the one that is moved most.

    >>> import quickwood
    >>> X, y = [[i, i % 3] for i in range(20)], range(20)
    >>> ax = shap_summary(quickwood.shap_values(quickwood.RandomForestRegressor().fit(X, y), X))
    """
    if len(found.output_names or ()) == 2:
        usual = 1
    else:
        usual = int(np.abs(found.values).sum(axis=(0, 1)).argmax())
    values, _, what = _of_output(found, output, usual)
    columns = np.argsort(-np.abs(values).mean(axis=0), kind="stable")[:top]
    ax = prepare(ax, f"Effect on {what}", n_bars=len(columns) + 2)
    rows = sample_rows(len(values), 1000)
    cells = found.data[rows][:, columns]
    shades = rankdata(cells, axis=0, nan_policy="omit") / np.maximum(np.sum(cells == cells, 0), 1)
    shades[:, found._schema.level_counts[columns] > 0] = np.nan
    heights = np.arange(len(columns)) + np.random.default_rng(0).uniform(-0.28, 0.28, shades.shape)
    scale = matplotlib.colormaps["coolwarm"].with_extremes(bad=GREY)
    dots = ax.scatter(
        values[rows][:, columns],
        heights,
        12,
        shades,
        cmap=scale,
        vmin=0,
        vmax=1,
        lw=0,
        plotnonfinite=True,
        rasterized=True,
    )
    ax.axvline(0, color=GREY, linewidth=0.6)
    ax.figure.colorbar(dots, ax=ax, aspect=30).set_ticks([0, 1], labels=["low", "high"])
    name_rows(ax, (label(found.feature_names[i]) for i in columns))
    return ax


def votes(model: Any, row: Any, ax: Axes | None = None) -> Axes:
    """What the trees say of one row, given as a dict or as a table of one row.

    >>> from quickwood import RandomForestClassifier
    >>> ax = votes(RandomForestClassifier().fit([[0], [1], [2]], ["a", "b", "b"]), [[0.4]])
    """
    forest = fitted_model(model, Bagged)
    said = forest.predict_trees(row)
    if said.shape != (1, len(forest)):
        raise ValueError("This picture is for one row, and a model of one output.")
    if not is_classifier(forest):
        ax = prepare(ax, "Prediction", "Trees")
        ax.hist(said[0], 20, color=BLUE)
        ax.axvline(said.mean(), color=ORANGE, label="their mean")
        legend(ax)
        return ax
    names, counts = np.unique(said, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:15]
    ax = prepare(ax, "Trees", n_bars=len(order))
    ax.bar_label(ax.barh(range(len(order)), counts[order], color=BLUE), padding=3)
    name_rows(ax, map(label, names[order]))
    return ax


def row_map(clustering: Any, labels: ArrayLike | None = None, ax: Axes | None = None) -> Axes:
    """The map of a fitted `ForestClustering`, coloured by cluster or by labels of your own.

    >>> from quickwood import ForestClustering
    >>> ax = row_map(ForestClustering(2).fit([[i // 10, i] for i in range(20)]))
    """
    check_is_fitted(clustering)
    ax, given = prepare(ax), np.asarray(clustering.labels_ if labels is None else labels)
    if given.shape != clustering.labels_.shape:
        raise ValueError(f"labels needs an entry for each of the {len(clustering.labels_)} rows.")
    rows = sample_rows(len(given), MOST_POINTS)
    names, codes = np.unique(given[rows].astype(str), return_inverse=True)
    for code, colour in enumerate(colours(len(names))):
        x, y = clustering.embedding_[rows[codes == code]].T
        ax.plot(
            x, y, ".", color=colour, alpha=0.6, mew=0, label=label(names[code]), rasterized=True
        )
    ax.set(xticks=[], yticks=[])
    legend(ax)
    return ax
