"""One pass over all partitions, to learn the schema and the classes that they share."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import get_tags

from ..kernels.language.memory import Array
from ..table.cells import Table
from ..table.census import Census
from ..table.column import WORDS
from ..table.containers import open_table
from ..table.inference import describe_columns, survey_table
from ..table.schema import Schema
from ..table.targets import read_labels, read_values
from ..table.values import NUMBER, read_value
from ..table.weights import read_weights
from .cluster import Cluster, delay
from .partitions import Rows

MOST_LEVELS = 2**17  # of a column. Without a limit, the client would end up holding all its ids


class Survey(NamedTuple):
    first: int  # the number of the first partition that it covers
    n_rows: int
    most_rows: int  # in one partition
    plain: Schema
    censuses: dict[int, Census]
    classes: list[Array] | None
    item_size: int  # of a cell as the trees see it, at most

    def schema(self) -> Schema:
        return describe_columns(self.plain, self.censuses)


def survey(cluster: Cluster, model: Any, partitions: list[Any]) -> Survey:
    how = model.categorical_features, get_tags(model).estimator_type
    found = [delay(_survey_partition, *each, *how) for each in enumerate(partitions)]
    if (whole := cluster.reduce(_join, found)) is None:
        raise ValueError("X has no rows: every partition is empty.")
    return whole


def _survey_partition(number: int, partition: Iterable[Rows], *how: Any) -> Survey | None:
    whole = _join(_survey_rows(number, rows, *how) for rows in partition if rows.X.shape[0])
    return whole and whole._replace(most_rows=whole.n_rows)


def _survey_rows(number: int, rows: Rows, categorical_features: Any, task: str | None) -> Survey:
    X, y, weights = rows
    n_rows = X.shape[0]
    table = open_table(X)
    counted = slice(None) if weights is None else read_weights(weights, n_rows) > 0
    plain, censuses, _ = survey_table(table, categorical_features, counted)
    for index in range(table.shape[1]):
        if index not in censuses:
            censuses[index] = Census.of_measures(NUMBER, table.numbers([index], np.float64)[:, 0])
        elif censuses[index].is_ordered:
            censuses[index] = _in_declared_order(censuses[index], table, index)
    read = {"classifier": read_labels, "regressor": read_values}.get(task or "")
    classes = read(y, n_rows).classes if read else None
    is_narrow = all(map(table.is_narrow, range(table.shape[1])))
    return Survey(number, n_rows, n_rows, plain, censuses, classes, 4 if is_narrow else 8)


def _in_declared_order(census: Census, table: Table, index: int) -> Census:
    """The levels that one partition happens to hold do not tell where those of another belong."""
    declared = table.series(index).cat.get_categories().to_list()  # type: ignore[attr-defined]
    keys = [read_value(level)[1] for level in declared]
    return replace(census, counts=Counter({key: census.counts[key] for key in keys}))


def _join(surveys: Iterable[Survey | None]) -> Survey | None:
    found = filter(None, surveys)
    return (first := next(found, None)) and reduce(_join_two, found, first)


def _join_two(a: Survey, b: Survey) -> Survey:
    try:
        censuses = {
            index: _join_censuses(a.censuses[index], b.censuses[place], a.plain.name_of(index))
            for index, place in enumerate(_match_columns(a.plain, b.plain))
        }
        classes = a.classes and list(map(_join_classes, a.classes, b.classes or []))
    except ValueError as error:
        where = f"first at partition {b.first} or soon after"
        raise ValueError(f"The partitions disagree, {where}: {error}.") from None
    return a._replace(
        n_rows=a.n_rows + b.n_rows,
        most_rows=max(a.most_rows, b.most_rows),
        censuses=censuses,
        classes=classes,
        item_size=max(a.item_size, b.item_size),
    )


def _match_columns(a: Schema, b: Schema) -> list[int]:
    if lone := sorted(set(a.labels) ^ set(b.labels)):
        raise ValueError(f"only some have the column(s) {', '.join(map(repr, lone[:5]))}")
    return b.find(a.labels)


def _join_censuses(a: Census, b: Census, name: str) -> Census:
    if not (a.examples and b.examples):
        return a if a.examples else b
    examples, is_category = a.examples | b.examples, a.is_category or b.is_category
    if a.examples.keys() != b.examples.keys() and not (a.is_category and b.is_category):
        mix = " and ".join(f"{kind} such as {value!r}" for kind, value in examples.items())
        raise ValueError(f"column {name} holds {mix}")
    if bool(a.is_category) != bool(b.is_category) and not examples.keys() <= WORDS:
        raise ValueError(f"column {name} is a category in only some")
    if a.is_ordered or b.is_ordered:
        if a.is_ordered != b.is_ordered or list(a.counts) != list(b.counts):
            raise ValueError(f"column {name} declares different orders of its levels")
        return replace(a, counts=Counter({key: a.counts[key] + b.counts[key] for key in a.counts}))
    counts = a.counts + b.counts
    kept = Counter(dict(counts.most_common(MOST_LEVELS))) if len(counts) > MOST_LEVELS else counts
    n_uncounted = a.n_uncounted + b.n_uncounted + counts.total() - kept.total()
    return Census(examples, kept, is_category, False, n_uncounted)


def _join_classes(a: Array, b: Array) -> Array:
    if isinstance(a[0], str) != isinstance(b[0], str):
        raise ValueError(f"y holds labels such as {a.tolist()[0]!r} and {b.tolist()[0]!r}")
    return np.union1d(a, b)
