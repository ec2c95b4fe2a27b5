"""From a file to the columns that a forest learns from."""

import re
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from ..files.columns import (
    CATEGORIES,
    NUMBERS,
    Reading,
    infer_column,
    read_as_categories,
    read_each,
    without_words_for_gaps,
)
from ..files.conventions import find_name, key_of
from ..files.numbers import has_fractions
from ..files.reading import TableFile
from ..kernels.language.memory import Array
from ..table.schema import FLOATS
from ..table.targets import looks_like_classes
from .inputs import with_target

ID_NAME = re.compile(
    r"(?:^|[\W_])(?i:id|uuid|key|no|nr)\.?$|[a-z]I[Dd]$|^(?i:#|index|idx|row|unnamed:? \d+)$"
)
LEAST_ROWS_FOR_IDS, UNIQUE_SHARE = 20, 0.95
LONG_RUN = 250
GLANCE = 2000  # rows, which settle most columns
MOST_CLASSES = 1000


def find_columns(wanted: tuple[str, ...], table: pd.DataFrame) -> list[str]:
    """Several may be given at once with commas, unless that is a column's own name."""
    names = list(table) if wanted else []
    keys = set(map(key_of, names))
    parts = (
        part for each in wanted for part in ([each] if key_of(each) in keys else each.split(","))
    )
    return [find_name(part, names) for part in parts]


@dataclass
class Dataset:
    file: TableFile
    table: pd.DataFrame  # as the file has it
    n_rows: int  # of the file, of which the table may be only a sample
    X: pd.DataFrame
    readings: dict[str, Reading]  # of its columns, but for measures that were stored as such
    left_out: dict[str, str]  # and why
    measures: set[str]  # those of fractions that vary, which makes them no ids and no constants
    target: str | None = None
    y: Any = None
    is_classification: bool = False

    def kind_of(self, name: str) -> str:
        return self.readings[name].kind if name in self.readings else NUMBERS

    @property
    def is_sample(self) -> bool:
        return len(self.table) < self.n_rows


def read_dataset(
    file: TableFile, table: pd.DataFrame, options: SimpleNamespace, n_rows: int | None = None
) -> Dataset:
    """`n_rows` is the file's, if the table is only a random sample of it."""
    how, wanted, group = file.conventions, vars(options).get("target"), vars(options).get("group")
    n_rows = n_rows or len(table)
    target = None if wanted is None else find_name(wanted, list(table))
    rows = table if target is None else with_target(table, target, how)
    if len(rows) < 2:
        raise ValueError(f"{file.name} has {len(rows)} row(s) to learn from, which is too few.")
    left_out = dict.fromkeys(find_columns(options.ignore, table), "ignored")
    kept = find_columns(options.keep, table)
    as_categories = find_columns(options.categorical, table)
    if group:
        left_out[find_name(group, list(table))] = "the groups"
    if target in left_out:
        raise ValueError(f"The target {target!r} cannot be {left_out[target]} too.")

    def read(name: str) -> Reading:
        if name in as_categories:
            return read_as_categories(rows[name], how)
        return infer_column(rows[name], how)

    # Taking stored floats all at once saves a fifth of a millisecond on each column.
    is_stored = rows.dtypes.map(lambda dtype: dtype in FLOATS and not how.missing).to_numpy(bool)
    stored = rows.loc[:, is_stored & ~rows.columns.isin([*left_out, *as_categories, target])]
    stored = stored.loc[:, _are_measures(stored[:GLANCE].to_numpy(float))]
    measures = set(stored.columns.tolist())
    names = [name for name in table.columns.tolist() if name not in left_out]
    readings = read_each([name for name in names if name not in measures], read, how)
    readings = {name: without_words_for_gaps(each, how) for name, each in readings.items()}
    outcome, sampled_share = readings.pop(target) if target else None, len(table) / n_rows
    for name, reading in readings.items():
        if reading.values.dtype == float and _are_measures(reading.values.to_numpy()[:GLANCE]):
            measures.add(name)
        elif name not in kept and (reason := _reason_to_leave_out(name, reading, sampled_share)):
            left_out[name] = reason
    if not (used := [name for name in names if name not in left_out and name != target]):
        reasons = "; ".join(f"{name!r} is {why}" for name, why in list(left_out.items())[:4])
        raise ValueError(f"No column of {file.name} is left to learn from. {reasons}")
    # All columns share the index, so nothing needs aligning.
    columns = ((name, each.values) for name, each in readings.items() if name not in left_out)
    others = pd.DataFrame(
        {n: c.to_numpy() if c.dtype == float else c for n, c in columns}, rows.index
    )
    X = pd.concat([stored, others], axis=1)[used]
    data = Dataset(file, table, n_rows, X, readings, left_out, measures, target)
    if outcome is not None and target is not None:
        has_target = outcome.values.notna().to_numpy()
        outcome = outcome._replace(values=outcome.values[has_target])
        data.X = X if has_target.all() else X[has_target]
        data.y, data.is_classification = _read_target(target, outcome, options.task)
    return data


def _are_measures(cells: Array) -> Any:
    """Of one column, or of each."""
    return has_fractions(cells) & (np.fmin.reduce(cells) < np.fmax.reduce(cells))


def _reason_to_leave_out(name: str, reading: Reading, sampled_share: float) -> str | None:
    values = reading.values
    n_present = int(values.notna().sum())
    if not n_present:
        return "empty"
    if 1 < values[:GLANCE].nunique() < values[:GLANCE].count() / 2:
        return None
    n_distinct = values.nunique()
    if n_distinct == 1 and n_present == len(values):
        return "the same in every row"
    if n_distinct < UNIQUE_SHARE * n_present:
        return None
    is_named, is_long = bool(ID_NAME.search(name)), n_present >= LEAST_ROWS_FOR_IDS
    is_id = reading.kind == CATEGORIES and (is_named or is_long)
    if reading.kind == NUMBERS and not ((numbers := values.dropna().to_numpy(float)) % 1).any():
        # A short run that starts elsewhere is more likely years, or a measure in even steps.
        is_run = is_long and np.ptp(numbers) * sampled_share < 1.2 * n_present
        is_id = is_named or (is_run and (numbers.min() in (0, 1) or n_present >= LONG_RUN))
    return "a row id (--keep uses it)" if is_id else None


def _read_target(name: str, reading: Reading, task: str | None) -> tuple[Any, bool]:
    if reading.kind == NUMBERS:
        y = reading.values.to_numpy(float)
    else:
        y = np.array(reading.values.tolist(), object)
    if reading.kind not in {NUMBERS, CATEGORIES}:
        if not isinstance(y[0], bool):
            raise ValueError(
                f"The target {name!r} holds {reading.kind}, but must be numbers or classes."
            )
        y = y.astype(bool)
    if reading.has_strays and task is None:
        raise ValueError(
            f"Of the target {name!r}, {reading.remark}. Correct those, or pass --missing for them, "
            "or --task classification."
        )
    distinct = pd.unique(y)
    if len(distinct) < 2:
        raise ValueError(f"The target {name!r} has only one value, so there is nothing to learn.")
    if task == "regression" or (task is None and not looks_like_classes(distinct)):
        if reading.kind == CATEGORIES:
            raise ValueError(f"--task regression needs numbers, but {name!r} holds {y[0]!r:.40}.")
        return y.astype(float), False
    if len(distinct) > min(MOST_CLASSES, max(len(y) / 2, LEAST_ROWS_FOR_IDS)):
        advice = "Try --task regression" if reading.kind == NUMBERS else "It may be an id"
        raise ValueError(
            f"The target {name!r} has {len(distinct):,} classes in {len(y):,} rows, too many to "
            f"learn. {reading.remark or advice}."
        )
    if reading.kind == NUMBERS:
        y = y.astype(str).astype(object) if (distinct % 1).any() else y.astype(np.int64)
    return y, True
