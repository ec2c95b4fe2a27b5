"""The commands that ask about a saved model."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .. import interchange
from ..estimators.growing import Supervised
from ..estimators.text import export_text
from ..files.conventions import find_name
from ..formats.atomic import replacing
from ..inspection import evaluation
from ..inspection.importances import importances
from ..inspection.shap import shap_values
from ..inspection.text import show_value, tabulate
from ..table.column import Column
from ..workflows.families import Rows
from .inputs import (
    open_file,
    open_model,
    read_for_model,
    read_group_column,
    read_known_target,
    with_target,
)
from .printing import MOST_LISTED, say

N_REASONS = 15


def _read_known_rows(model: Any, options: SimpleNamespace) -> tuple[Rows, bool]:
    """Also whether they are the model's training rows."""
    wanted, file = options.target or getattr(model, "target_name_", None), open_file(options)
    if not isinstance(model, Supervised):
        raise ValueError(f"{options.model} learned without a target, so there is none to compare.")
    if wanted is None:
        raise ValueError("The model does not know the name of its target. Pass --target.")
    table, how = file.whole(), file.conventions
    target = find_name(wanted, list(table))
    table = with_target(table, target, how)
    y = read_known_target(model, table[target], how)
    has_target = y == y  # NaN differs from itself, whatever the dtype
    table, y = table[has_target], y[has_target]
    if not len(y):
        raise ValueError(f"No row of {file.name} has a value for {target!r}.")
    X = read_for_model(model, table if model._schema.names else table.drop(columns=target), how)
    is_training = model._learned_from(model._read_known(X, y))
    group = options.group or (getattr(model, "group_name_", None) if is_training else None)
    return Rows(X, y, None, read_group_column(table, group, how, X.index)), is_training


def evaluate(options: SimpleNamespace) -> None:
    model = open_model(options)
    rows, _ = _read_known_rows(model, options)
    result = evaluation.evaluate(model, rows.X, rows.y, groups=rows.groups)
    if options.report:
        from ..report.page import make_report

        title = f"{options.model.name} on {open_file(options).name}"
        make_report(model, rows.X, rows.y, groups=rows.groups, title=title).save(options.report)
    say(options, str(result), result.to_dict())


def explain(options: SimpleNamespace) -> None:
    model = open_model(options)
    if options.row is not None:
        _explain_row(model, options)
        return
    (X, y, _, groups), is_training = _read_known_rows(model, options)
    if is_training and not (getattr(model, "bootstrap", False)):
        raise ValueError("Every tree of this model saw all these rows. Pass a file of other rows.")
    ranking = importances(model, X, y, groups=groups, held_out=not is_training)
    loss = "share of wrong votes" if is_classifier(model) else "squared error"
    text = f"How far a tree's {loss} rises when a column is shuffled:\n\n{ranking}"
    say(options, text, {"importances": ranking.to_dict()})


def _explain_row(model: Any, options: SimpleNamespace) -> None:
    file = open_file(options)
    table = file.whole()
    if options.row not in table.index:
        raise ValueError(
            f"There is no row {options.row}. Rows go from {table.index[0]} to {table.index[-1]}, "
            f"as in a spreadsheet."
        )
    X = read_for_model(model, table, file.conventions).loc[[options.row]]
    found, (prediction,) = shap_values(model, X), model.predict(X).tolist()
    place = (..., model.classes_.tolist().index(prediction)) if is_classifier(model) else ...
    parts, base = found.values[place][0], found.base_values[place][0]
    what = "Its share of the votes" if is_classifier(model) else "The trees' mean"
    order = np.argsort(-np.abs(parts), kind="stable")
    lines = [
        (X.columns[i], show_value(X.iloc[0, i]), f"{parts[i]:+.4g}") for i in order[:N_REASONS]
    ]
    text = (
        f"Row {options.row} is predicted as {show_value(prediction)}. {what} is {base:.4g} for an "
        f"average row, and {base + parts.sum():.4g} for this one:\n\n"
        + tabulate(lines, indent=2, left=2)
    )
    values = {X.columns[i]: parts[i] for i in order}
    facts = {"row": options.row, "prediction": prediction, "base_value": base, "values": values}
    say(options, text, facts)


def describe(options: SimpleNamespace) -> None:
    model = interchange.load(options.model)
    schema, forest, defaults = model._schema, model._forest, type(model)().get_params()
    facts = {
        "estimator": type(model).__name__,
        "target": getattr(model, "target_name_", None),
        "classes": getattr(model, "classes_", None),
        "threshold": getattr(model, "threshold_", None),
        "positive": getattr(model, "positive_class_", None),
        "trees": len(forest),
        "leaves": len(forest.leaf_weights.values),
        "depth": forest.depth,
        "parameters": {n: v for n, v in model.get_params().items() if repr(v) != repr(defaults[n])},
    }
    columns = {name: _describe_column(schema[i]) for i, name in enumerate(schema.labels)}

    def in_words(value: Any) -> str:
        items = [f"{n}={v}" for n, v in value.items()] if isinstance(value, dict) else value
        return str(value) if np.isscalar(value) else ", ".join(map(str, items[:MOST_LISTED]))

    lines = [
        (name.replace("_", " "), in_words(value))
        for name, value in facts.items()
        if value is not None
    ]
    listed = tabulate(list(columns.items())[:MOST_LISTED], indent=2, left=2)
    if len(columns) > MOST_LISTED:
        listed += f"\n  and {len(columns) - MOST_LISTED:,} more"
    say(options, f"{tabulate(lines, left=2)}\n\nColumns:\n{listed}", facts | {"columns": columns})


def _describe_column(column: Column) -> str:
    return column.kind if column.levels is None else f"{len(column.levels):,} categories"


def export(options: SimpleNamespace) -> None:
    model, suffix = interchange.load(options.model), options.output.suffix.lower()
    if suffix == ".onnx":
        dtype = np.float64 if options.float64 else np.float32
        content = interchange.to_onnx(model, dtype).SerializeToString()
    elif suffix == ".treelite":
        content = interchange.to_treelite(model).serialize_bytes()
    elif suffix == ".txt":
        trees = enumerate(getattr(model, "estimators_", [model]), 1)
        rules = (f"Tree {n}\n{export_text(tree, max_depth=None)}" for n, tree in trees)
        content = "\n".join(rules).encode()
    else:
        raise ValueError(
            f"Cannot write {options.output}: its name must end in .onnx, .treelite or .txt."
        )
    with replacing(options.output) as draft:
        draft.write_bytes(content)
    say(options, f"Wrote {options.output}", {"output": str(options.output), "bytes": len(content)})
