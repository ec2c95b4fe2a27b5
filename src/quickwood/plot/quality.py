"""Pictures of an `Evaluation`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import metrics

from ..inspection.scores import Evaluation
from ..kernels.language.memory import Array
from ..table.sampling import sample_rows
from .style import BLUE, GREY, MOST_POINTS, ORANGE, Axes, colours, label, legend, prepare

MOST_CLASSES, MOST_WITH_COUNTS = 40, 10
N_BINS = 10


def _by_class(result: Evaluation) -> Iterator[tuple[Array, Array, dict[str, Any]]]:
    """For the positive class, or else for each: which rows have it, its chances, and a style."""
    if result.probabilities is None:
        raise ValueError("This picture is for the evaluation of a classifier.")
    classes = list(result.by_class)
    shown = classes if result.positive is None else [result.positive]
    for name, colour in zip(shown, colours(len(shown)), strict=True):
        is_it = result.actual == name
        if is_it.any() and not is_it.all():
            style = {
                "color": colour,
                "label": label(name),
                "linewidth": 2 if len(shown) < 8 else 0.8,
            }
            yield is_it, result.probabilities[:, classes.index(name)], style


def _thinned(*lines: Array) -> list[Array]:
    return [line[np.linspace(0, len(line) - 1, min(len(line), 400)).astype(int)] for line in lines]


def roc(result: Evaluation, ax: Axes | None = None) -> Axes:
    """The share of a class that is found, against the share of other rows that are taken for it.

    >>> from quickwood import RandomForestClassifier, evaluate
    >>> X, y = [[i] for i in range(20)], [0] * 10 + [1] * 10
    >>> ax = roc(evaluate(RandomForestClassifier().fit(X, y), X, y))
    """
    ax = prepare(ax, "Share of other rows wrongly called", "Share of the class found")
    ax.plot([0, 1], [0, 1], ":", color=GREY)
    for is_it, chances, style in _by_class(result):
        false_alarms, hits, _ = metrics.roc_curve(is_it, chances, sample_weight=result.weights)
        ax.plot(*_thinned(false_alarms, hits), **style)
    legend(ax)
    return ax


def precision_recall(result: Evaluation, ax: Axes | None = None) -> Axes:
    """How many of the rows called a class are right, against how many of the class are found.

    >>> from quickwood import RandomForestClassifier, evaluate
    >>> X, y = [[i] for i in range(20)], [0] * 10 + [1] * 10
    >>> ax = precision_recall(evaluate(RandomForestClassifier().fit(X, y), X, y))
    """
    ax = prepare(ax, "Share of the class found (recall)", "Share of calls right (precision)")
    for is_it, chances, style in _by_class(result):
        precision, recall, _ = metrics.precision_recall_curve(
            is_it, chances, sample_weight=result.weights
        )
        ax.plot(*_thinned(recall, precision), drawstyle="steps-post", **style)
        if result.positive is not None:
            ax.axhline(precision[0], linestyle=":", color=GREY)
    ax.set_ylim(0, 1.03)
    legend(ax)
    return ax


def calibration(result: Evaluation, ax: Axes | None = None) -> Axes:
    """How often a predicted probability comes true. Several classes are pooled.

    >>> from quickwood import RandomForestClassifier, evaluate
    >>> X, y = [[i] for i in range(20)], [0] * 10 + [1] * 10
    >>> ax = calibration(evaluate(RandomForestClassifier().fit(X, y), X, y))
    """
    ax, sums = prepare(ax, "Predicted probability", "Share that came true"), np.zeros((4, N_BINS))
    for is_it, chances, _ in _by_class(result):
        bins, w = np.minimum(chances * N_BINS, N_BINS - 1).astype(int), result.weights
        sums += [np.bincount(bins, part, N_BINS) for part in (w, w * chances, w * is_it, None)]
    weight, said, happened, count = sums[:, sums[0] > 0]
    cautious = (happened / weight * count + 1) / (count + 2)  # so that a lone row has a long bar
    ax.plot([0, 1], [0, 1], ":", color=GREY)
    errors = np.sqrt(cautious * (1 - cautious) / count)
    ax.errorbar(said / weight, happened / weight, errors, fmt="o-", color=BLUE, elinewidth=0.8)
    ax.set_ylim(-0.03, 1.03)
    return ax


def confusion_matrix(result: Evaluation, ax: Axes | None = None) -> Axes:
    """What each class was taken for, shaded by its share of the class; at most the 40 commonest.

    >>> from quickwood import RandomForestClassifier, evaluate
    >>> X, y = [[i] for i in range(20)], [0] * 10 + [1] * 10
    >>> ax = confusion_matrix(evaluate(RandomForestClassifier().fit(X, y), X, y))
    """
    if result.confusion_matrix is None:
        raise ValueError("This picture is for the evaluation of a classifier.")
    ax, sizes = prepare(ax, "Predicted", "True"), result.confusion_matrix.sum(axis=1)
    shown = np.sort(np.argsort(-sizes, kind="stable")[:MOST_CLASSES])
    counts = result.confusion_matrix[np.ix_(shown, shown)]
    names = [label(list(result.by_class)[i], 14) for i in shown]
    shades = np.sqrt(counts / np.where(sizes > 0, sizes, 1)[shown, None])  # rare mistakes show too
    ax.imshow(shades, "Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    is_few, is_long = len(shown) <= MOST_WITH_COUNTS, sum(map(len, names)) > 32
    slant = (
        {"rotation": 45 if is_few else 90, "ha": "right" if is_few else "center"} if is_long else {}
    )
    ax.set_xticks(range(len(shown)), names, **slant)
    ax.set_yticks(range(len(shown)), names)
    ax.tick_params(length=0, labelsize="medium" if is_few else "x-small")
    ax.spines[:].set_visible(False)
    for (row, column), count in np.ndenumerate(counts if is_few else []):
        ink = "white" if shades[row, column] > 0.6 else "black"
        size = "medium" if len(shown) < 6 else "x-small"
        ax.text(column, row, f"{count:,.0f}", ha="center", va="center", color=ink, size=size)
    return ax


def predictions(
    result: Evaluation, intervals: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Predicted against actual values. `intervals` is `predict_interval` of the evaluated rows.

    >>> from quickwood import RandomForestQuantileRegressor, evaluate
    >>> X, y = [[i] for i in range(60)], [i + i % 3 for i in range(60)]
    >>> model = RandomForestQuantileRegressor().fit(X[::2], y[::2])
    >>> ax = predictions(evaluate(model, X[1::2], y[1::2]), model.predict_interval(X[1::2]))
    """
    if result.probabilities is not None:
        raise ValueError("This picture is for the evaluation of a regressor.")
    ax = prepare(ax, "Predicted", "Actual")
    rows = sample_rows(result.n_rows, MOST_POINTS if intervals is None else 300)
    guess = result.predicted[rows]
    truth = result.actual[rows]
    is_outside = np.zeros(len(rows), bool)
    if intervals is not None:
        lower, upper = np.asarray(intervals)[result.positions[rows]].T
        ax.vlines(guess, lower, upper, color=BLUE, alpha=0.15, label="interval")
        is_outside = (truth < lower) | (truth > upper)
        ax.plot(guess[is_outside], truth[is_outside], ".", color=ORANGE, label="outside it")
    opacity = np.clip(300 / len(rows), 0.2, 0.8)
    ax.plot(
        guess[~is_outside],
        truth[~is_outside],
        ".",
        color=BLUE,
        alpha=opacity,
        mew=0,
        rasterized=True,
    )
    ax.axline((guess[0], guess[0]), slope=1, linestyle=":", color=GREY)
    legend(ax)
    return ax
