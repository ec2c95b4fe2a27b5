"""From a file to the columns that a forest learns from."""

import re
from dataclasses import dataclass, field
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
    names, keys = list(table), set(map(key_of, table if wanted else ()))
    parts = (
        part for each in wanted for part in ([each] if key_of(each) in keys else each.split(","))
    )
    return [find_name(part, names) for part in parts]


@dataclass
class Dataset:
    file: TableFile
    table: pd.DataFrame  # as the file has it
    n_rows: int  # of the file, of which the table may be only a sample
    readings: dict[str, Reading]  # of all columns that were looked at
    left_out: dict[str, str]  # and why
    measures: set[str]  # those of fractions that vary, which makes them no ids and no constants
    target: str | None = None
    y: Any = None
    is_classification: bool = False
    X: pd.DataFrame = field(init=False)

    def __post_init__(self) -> None:
        used = {name: r.values for name, r in self.readings.items() if name not in self.left_out}
        if not used:
            reasons = "; ".join(
                f"{name!r} is {why}" for name, why in list(self.left_out.items())[:4]
            )
            raise ValueError(f"No column of {self.file.name} is left to learn from. {reasons}")
        index = next(iter(used.values())).index  # which all share, so nothing needs aligning
        cells = {name: c.to_numpy() if c.dtype == float else c for name, c in used.items()}
        self.X = pd.DataFrame(cells, index)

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

    readings = read_each([name for name in table if name not in left_out], read, how)
    readings = {name: without_words_for_gaps(each, how) for name, each in readings.items()}
    outcome = readings.pop(target) if target else None
    sampled_share = len(table) / n_rows
    measures = {name for name, reading in readings.items() if _is_a_measure(reading.values)}
    for name, reading in readings.items():
        is_sure = name in kept or name in measures
        if not is_sure and (reason := _reason_to_leave_out(name, reading, sampled_share)):
            left_out[name] = reason
    if outcome is None or target is None:
        return Dataset(file, table, n_rows, readings, left_out, measures)
    has_target = outcome.values.notna().to_numpy()
    if not has_target.all():
        readings = {name: r._replace(values=r.values[has_target]) for name, r in readings.items()}
    outcome = outcome._replace(values=outcome.values[has_target])
    y, is_classification = _read_target(target, outcome, options.task)
    return Dataset(file, table, n_rows, readings, left_out, measures, target, y, is_classification)


def _is_a_measure(column: pd.Series) -> bool:
    first = column.to_numpy()[:GLANCE] if column.dtype == float else np.zeros(0)
    return has_fractions(first) and bool(np.fmin.reduce(first) < np.fmax.reduce(first))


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
