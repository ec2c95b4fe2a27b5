"""Pictures of how one thing changes with another."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib import dates, ticker

from ..inspection.convergence import OOBCurve
from ..inspection.dependence import Dependence
from ..kernels.language.memory import Array
from ..workflows.validation import ValidationCurve
from .style import (
    BLUE,
    ORANGE,
    PALETTE,
    Axes,
    colours,
    find_output,
    label,
    legend,
    name_rows,
    prepare,
)

MOST_CURVES, MOST_LEVELS = 100, 14


def oob_curve(curve: OOBCurve, ax: Axes | None = None) -> Axes:
    """The error against the number of trees.

    >>> import quickwood
    >>> X, y = [[i] for i in range(20)], range(20)
    >>> ax = oob_curve(quickwood.oob_curve(quickwood.RandomForestRegressor().fit(X, y), X, y))
    """
    is_squared = np.array_equal(curve.error, curve.loss, equal_nan=True) and curve.error.any()
    ax = prepare(ax, "Trees", "Mean squared error" if is_squared else "Share of rows wrong")
    ax.plot(curve.n_trees, curve.error, color=BLUE, linewidth=2)
    ax.set_ylim(bottom=0)
    return ax


def validation_curve(curve: ValidationCurve, ax: Axes | None = None) -> Axes:
    """The training and out-of-bag scores against a parameter, with their bands.

    >>> import quickwood
    >>> forest, X, y = quickwood.RandomForestRegressor(), [[i] for i in range(20)], range(20)
    >>> ax = validation_curve(quickwood.validation_curve(forest, X, y, "max_depth", [1, 3, None]))
    """
    ax, places = prepare(ax, curve.parameter, "Score (higher is better)"), range(len(curve.values))
    lines = (
        ("training", curve.train, curve.train_std, ORANGE),
        ("out of bag", curve.oob, curve.oob_std, BLUE),
    )
    for name, scores, spread, colour in lines:
        ax.plot(places, scores, "o-", color=colour, label=name)
        ax.fill_between(places, scores - spread, scores + spread, color=colour, alpha=0.15, lw=0)
    ax.set_xticks(places, [label(str(value), 12) for value in curve.values])
    legend(ax)
    return ax


def partial_dependence(found: Dependence, output: Any = None, ax: Axes | None = None) -> Axes:
    """The prediction against one column, or as colours against two.

    `output` picks a class. Otherwise those that move most are shown, or of two columns the first.

    >>> import quickwood
    >>> X, y = [[i, i % 3] for i in range(20)], range(20)
    >>> model = quickwood.RandomForestRegressor().fit(X, y)
    >>> ax = partial_dependence(quickwood.partial_dependence(model, X, 0, kind="both"))
    """
    in_seconds = [
        g / np.timedelta64(1, "s") if g.dtype.kind == "m" else g for g in found.grid_values
    ]
    found = replace(found, grid_values=in_seconds)
    names, grid = found.output_names or ["prediction"], found.grid_values[0]
    moves = np.ptp(found.average.reshape(len(names), -1), axis=1)
    most_shown = len(PALETTE) - 2 if len(found.features) == 1 else 1
    shown = np.sort(np.argsort(-moves, kind="stable")[:most_shown])
    if output is not None:
        shown = np.array([find_output(names, output)])
    if found.output_names is None:
        what = "Prediction"
    else:
        what = f"Probability of {label(names[shown[0]])}" if len(shown) == 1 else "Probability"
    if len(found.features) == 2:
        return _as_colours(found, shown[0], what, prepare(ax, *map(label, found.features)))
    is_levels, feature = grid.dtype == object, label(found.features[0])
    ax = prepare(ax, what, feature) if is_levels else prepare(ax, feature, what)
    levels = np.arange(len(grid))
    if len(grid) > MOST_LEVELS:  # then those with the highest and the lowest predictions
        falling = np.argsort(found.average[shown[0]], kind="stable")[::-1]
        levels = np.delete(falling, slice(MOST_LEVELS // 2, -MOST_LEVELS // 2))
    for index, colour in zip(shown, colours(len(shown)), strict=True):
        style = {"color": colour, "label": label(names[index]) if len(shown) > 1 else None}
        if is_levels:
            ax.plot(found.average[index, levels], range(len(levels)), "o", **style)
            continue
        if found.individual is not None and len(shown) == 1:
            ax.plot(grid, found.individual[index, :MOST_CURVES].T, color=colour, alpha=0.15, lw=0.6)
        ax.plot(grid, found.average[index], "o-" if len(grid) < 12 else "-", linewidth=2, **style)
    if is_levels:
        name_rows(ax, map(label, grid[levels]))
        ax.grid(axis="y", alpha=0.3)
    else:
        _tidy_ticks(ax.xaxis, grid)
    legend(ax)
    return ax


def _as_colours(found: Dependence, index: int, what: str, ax: Axes) -> Axes:
    places = [np.arange(len(grid)) if grid.dtype == object else grid for grid in found.grid_values]
    mesh = ax.pcolormesh(*places, found.average[index].T, shading="nearest", rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label=what)
    for axis, grid in zip((ax.xaxis, ax.yaxis), found.grid_values, strict=True):
        _tidy_ticks(axis, grid)
    return ax


def _tidy_ticks(axis: Any, grid: Array) -> None:
    if grid.dtype == object:
        step = -(-len(grid) // MOST_LEVELS)
        axis.set_ticks(range(0, len(grid), step), [label(level, 10) for level in grid[::step]])
    elif grid.dtype.kind == "M":
        axis.set_major_formatter(dates.ConciseDateFormatter(axis.get_major_locator()))
    elif grid.dtype.kind == "f":
        axis.set_major_locator(
            ticker.MaxNLocator(6, steps=[1, 2, 5, 10], integer=not (grid % 1).any())
        )
