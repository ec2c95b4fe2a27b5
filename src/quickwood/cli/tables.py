"""The commands that work on a table alone."""

from types import SimpleNamespace
from typing import Any

import click
import numpy as np
import pandas as pd

from ..estimators.forests import RandomForestClassifier, RandomForestRegressor
from ..estimators.unsupervised import IsolationForest
from ..files.cells import is_text
from ..files.conventions import Conventions, key_of
from ..files.writing import check_suffix, write_table
from ..inspection.evaluation import evaluate
from ..inspection.neighbours import outlier_scores
from ..inspection.text import show_value, tabulate
from ..workflows.clustering import ForestClustering
from ..workflows.imputation import ForestImputer
from ..workflows.selection import BorutaSelector
from .dataset import Dataset, read_dataset
from .inputs import open_file
from .output import DECIMALS, give_table, with_columns
from .printing import say
from .summary import summarise

N_LISTED = 10
TREES_FOR_OUTLIERS = 300


def _read(options: SimpleNamespace) -> tuple[Dataset, dict[str, Any]]:
    """Also the parameters that every estimator takes."""
    check_suffix(options.output)
    file = open_file(options)
    data = read_dataset(file, file.whole(), options)
    click.echo(summarise(data) + "\n", err=True)
    return data, {"random_state": options.seed, "n_jobs": options.threads}


def _write(table: pd.DataFrame, data: Dataset, options: SimpleNamespace, summary: str) -> None:
    give_table([table], data.file.conventions, options)
    click.echo(f"{summary}\nWrote {options.output}" if options.output else summary, err=True)


def select(options: SimpleNamespace) -> None:
    data, shared = _read(options)
    task = "classification" if data.is_classification else "regression"
    selector = BorutaSelector(task=task, **shared).fit(data.X, data.y)
    order = np.argsort(-selector.importances_, kind="stable")
    verdicts = np.select(
        [selector.support_, selector.support_weak_], ["kept", "undecided"], "rejected"
    )
    facts = {
        kind: data.X.columns[order[verdicts[order] == kind]].tolist()
        for kind in ("kept", "undecided", "rejected")
    }
    if options.output:
        wanted = {*facts["kept"], data.target}
        fewer = data.table[[name for name in data.table if name in wanted]]
        write_table([fewer], options.output, data.file.conventions)
    lines = (f"{kind.title()}: {', '.join(names) or 'none'}" for kind, names in facts.items())
    say(options, "\n".join(lines), facts)


def impute(options: SimpleNamespace) -> None:
    data, shared = _read(options)
    whole = ForestImputer(**shared).fit_transform(data.X)
    table = data.table.copy()
    was_filled = data.X.isna() & whole.notna()
    for name in whole.columns[was_filled.any()]:
        values = whole[name][was_filled[name]]
        if is_text(table[name]):  # the other cells stay as they were typed
            values = _as_typed(values, data.X[name], data.file.conventions)
        elif table[name].dtype.kind == "f":
            values = values.astype(object).astype(table[name].dtype)
        table.loc[values.index, name] = values
    counts = [f"{count:,} in {name}" for name, count in was_filled.sum().items() if count]
    _write(table, data, options, f"Filled {', '.join(counts) or 'no gaps'}.")


def _as_typed(values: pd.Series, column: pd.Series, how: Conventions) -> pd.Series:
    """As text that looks like the column's other cells."""
    is_number = values.dtype.kind == "f"
    if is_number and not (column.dropna() % 1).any():
        values = values.round()
    mark = (how.decimal or how.seen_decimal or ".") if is_number else "."
    texts = values.astype(object).map(lambda value: show_value(value, 10).replace(".", mark))
    return texts + f" {unit}" if (unit := how.units.get(key_of(column.name))) else texts


def cluster(options: SimpleNamespace) -> None:
    data, shared = _read(options)
    found = ForestClustering(options.clusters, **shared).fit(data.X)
    x, y = found.embedding_.round(DECIMALS).T
    sizes = ", ".join(f"{size:,}" for size in np.bincount(found.labels_))
    table = with_columns(data.table, {"cluster": found.labels_ + 1, "map_x": x, "map_y": y})
    _write(table, data, options, f"Found clusters of {sizes} rows.")


def outliers(options: SimpleNamespace) -> None:
    data, shared = _read(options)
    if data.target is None:
        detector = IsolationForest(TREES_FOR_OUTLIERS, **shared).fit(data.X)
        added = {"outlier_score": -detector.score_samples(data.X)}
    else:
        kind = RandomForestClassifier if data.is_classification else RandomForestRegressor
        model = kind(**shared).fit(data.X, data.y)
        result = evaluate(model, data.X, data.y)
        added = {
            "outlier_score": outlier_scores(model, data.X, data.y),
            "expected": pd.Series(result.predicted, data.X.index[result.positions], object),
        }
    found = pd.DataFrame(added, data.X.index).round({"outlier_score": DECIMALS})
    top = found.nlargest(N_LISTED, "outlier_score", keep="first").map(show_value)
    listed = tabulate([("row", *top), *top.itertuples()], indent=2)
    table = with_columns(data.table, dict(found.reindex(data.table.index)))
    _write(table, data, options, f"The oddest rows:\n{listed}")
