"""A picture of one tree's top."""

import re
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba
from sklearn.base import is_classifier

from ..estimators.trees import SingleTree
from ..forest.arrays import NO_CHILD
from ..forest.rules import rules_of
from ..inspection.models import fitted_model
from ..inspection.text import show_value
from .style import BLUE, GREY, Axes, colours, label

MOST_DEPTH = 8
COLUMN_INCHES, LINE_INCHES = 2.3, 0.55


def tree(model: Any, index: int = 0, max_depth: int = 3, ax: Axes | None = None) -> Axes:
    """A tree, or the tree of this `index` in a forest, from left to right down to `max_depth`.

    Each box has the rule that leads to it, its answer and its rows. An ellipsis marks more below.

    >>> from quickwood import DecisionTreeClassifier
    >>> ax = tree(DecisionTreeClassifier().fit([[150], [190]], ["short", "tall"]))
    """
    if not 0 <= max_depth <= MOST_DEPTH:
        raise ValueError(
            f"max_depth must be from 0 to {MOST_DEPTH} to stay readable. export_text shows more."
        )
    model = fitted_model(model)
    one = model if isinstance(model, SingleTree) else model[index]
    arrays, schema = one.tree_, one._schema
    depths = arrays.compute_node_depths() - 1
    shown = np.flatnonzero(depths <= max_depth).tolist()
    splits = [n for n in shown if depths[n] < max_depth and arrays.children_left[n] != NO_CHILD]
    heights = {node: float(line) for line, node in enumerate(n for n in shown if n not in splits)}
    n_lines, n_columns, rules = len(heights), depths[shown].max() + 1, {0: "all rows"}
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(
            figsize=(COLUMN_INCHES * n_columns, LINE_INCHES * n_lines + 0.3), layout="constrained"
        )
    for node in reversed(splits):
        children = (arrays.children_left[node], arrays.children_right[node])
        feature = arrays.feature[node]
        heights[node] = (heights[children[0]] + heights[children[1]]) / 2
        found = rules_of(arrays, node, schema[feature], schema.labels[feature][:20], None)
        for child, rule in zip(children, found, strict=True):
            rules[child] = re.sub(
                r"-?\d+\.\d{5,}", lambda number: show_value(float(number[0])), rule
            )
            across = depths[node] + np.array([0, 0.5, 0.5, 1])
            ax.plot(across, np.repeat([heights[node], heights[child]], 2), color=GREY, lw=0.8)
    for node in shown:
        answer, colour = _describe(one, node)
        more = " …" if node not in splits and arrays.children_left[node] != NO_CHILD else ""
        text = f"{label(rules[node], 34)}\n{answer} (n = {arrays.n_node_samples[node]:,}){more}"
        box = {"boxstyle": "round,pad=0.35", "facecolor": colour, "edgecolor": GREY, "lw": 0.6}
        ax.text(depths[node], heights[node], text, ha="center", va="center", size=8, bbox=box)
    ax.set(xlim=(-0.5, n_columns - 0.5), ylim=(n_lines - 0.5, -0.5))
    ax.set_axis_off()
    return ax


def _describe(one: Any, node: int) -> tuple[str, Any]:
    """Its answer in the first output, and a colour that is stronger the clearer that is."""
    values = one.tree_.value[:, 0]
    if is_classifier(one):
        classes, best = one._classes_meant(), values[node].argmax()
        name = (classes[0] if one.n_outputs_ > 1 else classes)[best]
        text, colour = f"{values[node, best]:.0%} {label(name, 14)}", colours(values.shape[1])[best]
        strength = values[node, best]
    else:
        text, colour = label(values[node, 0]), BLUE
        strength = (values[node, 0] - values.min()) / (np.ptp(values) or 1)
    return text, 1 - 0.45 * strength * (1 - np.array(to_rgba(colour)))
