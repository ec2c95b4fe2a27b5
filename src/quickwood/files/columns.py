"""Decide what a file's columns hold, or read them as a model says that they do."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..kernels.language.memory import Array
from ..table import values
from ..table.column import WORDS, Column
from .conventions import MISSING, WORDS_FOR_MISSING, AmbiguityError, Conventions, key_of
from .dates import read_dates
from .numbers import TRUTHS, read_numbers

NUMBERS, TRUE_OR_FALSE, DATES, CATEGORIES = "numbers", "true or false", "dates", "categories"
SPACES = "[ \t\u00a0\u202f]+"
STRAY_SHARE = 0.1  # of a column's cells: up to this many that do not fit are taken for slips


class Reading(NamedTuple):
    values: pd.Series
    kind: str
    remark: str = ""


class Cells:
    """A column of text as its distinct values, so that each is read only once."""

    def __init__(self, column: pd.Series, how: Conventions, holds_classes: bool = False) -> None:
        codes, distinct = pd.factorize(column)
        texts = pd.Series(np.asarray(distinct, object), dtype="str")
        texts = texts.str.normalize("NFC").str.replace(SPACES, " ", regex=True).str.strip()
        gaps = MISSING | {text.strip().lower() for text in how.missing}
        is_gap = texts.str.lower().isin(gaps if holds_classes else gaps | WORDS_FOR_MISSING)
        merged, distinct = pd.factorize(texts.mask(is_gap))
        self.codes, self.texts = np.append(merged, -1)[codes], pd.Series(distinct, dtype="str")
        self.column, self.counts = (
            column,
            np.bincount(self.codes + 1, minlength=len(distinct) + 1)[1:],
        )

    def spread(self, found: Array) -> pd.Series:
        """From something for each distinct value to a column."""
        return pd.Series(pd.array(found).take(self.codes, allow_fill=True), self.column.index)

    def as_numbers(self, numbers: Array) -> pd.Series:
        return pd.Series(np.append(numbers, np.nan)[self.codes], self.column.index)

    def as_categories(self) -> pd.Series:
        return pd.Series(pd.Categorical.from_codes(self.codes, self.texts), self.column.index)

    def refuse(self, is_stray: Array, kind: str, otherwise: str) -> None:
        if is_stray.any():
            text, row = (
                self.texts[is_stray.argmax()],
                self.column.index[np.argmax(self.codes == is_stray.argmax())],
            )
            raise ValueError(
                f"it holds {kind}, but row {row} has {text!r:.60}. Correct that, or pass "
                f"--missing {text!r:.60}{otherwise}"
            )


def is_text(column: pd.Series) -> bool:
    return column.dtype == object or (
        pd.api.types.is_string_dtype(column.dtype) and column.dtype.kind == "U"
    )


def read_each(names: Iterable[str], read: Callable[[str], Any]) -> dict[str, Any]:
    """A column that is ambiguous gets a second turn, since the others may have settled the
    matter."""
    found: dict[str, Any] = dict.fromkeys(names)
    for is_last_turn in False, True:
        for name in [name for name, result in found.items() if result is None]:
            try:
                found[name] = read(name)
            except ValueError as error:
                if is_last_turn or not isinstance(error, AmbiguityError):
                    raise ValueError(f"Column {name!r}: {error}") from None
    return found


def infer_column(column: pd.Series, how: Conventions, *, holds_classes: bool = False) -> Reading:
    if not is_text(column):
        kinds = dict.fromkeys("iuf", NUMBERS) | {"b": TRUE_OR_FALSE, "M": DATES, "m": "durations"}
        is_decimal = str(column.dtype).startswith("decimal")
        return Reading(
            column.astype(float) if is_decimal else column,
            NUMBERS if is_decimal else kinds.get(column.dtype.kind, CATEGORIES),
        )
    cells = Cells(column, how, holds_classes)
    if len(cells.texts) and cells.texts.str.lower().isin(TRUTHS).all():
        return Reading(
            cells.spread((cells.texts.str.lower() == "true").to_numpy(bool)), TRUE_OR_FALSE
        )
    if cells.texts.str.fullmatch(r"0\d\d+").any() and cells.texts.str.isalnum().all():
        return Reading(cells.as_categories(), CATEGORIES, "codes with leading zeros")
    remark, n_cells = "", cells.counts.sum()
    is_word = cells.texts.str.lower().isin(WORDS_FOR_MISSING).to_numpy(bool)
    for kind, read in (NUMBERS, read_numbers), (DATES, read_dates):
        found = read(cells.texts, how)
        is_stray = (pd.isna(found) | (np.isinf(found) if kind == NUMBERS else False)) & ~is_word
        n_stray, n_read = cells.counts[is_stray].sum(), cells.counts[~is_stray & ~is_word].sum()
        if not n_cells or (n_stray < n_read and n_stray <= max(1, STRAY_SHARE * n_cells)):
            cells.refuse(is_stray, kind, f" or --categorical {column.name!r}")
            return Reading(
                cells.as_numbers(found) if kind == NUMBERS else cells.spread(found), kind
            )
        if n_read > n_stray / 2:
            example = cells.texts[is_stray.argmax()]
            remark = f"{n_read / n_cells:.0%} are {kind}, but others are like {example!r:.30}"
    return Reading(cells.as_categories(), CATEGORIES, remark)


def read_as_categories(column: pd.Series, how: Conventions, holds_classes: bool = False) -> Reading:
    text = column if is_text(column) else column.astype("str")
    return Reading(Cells(text, how, holds_classes).as_categories(), CATEGORIES)


def read_as(
    column: pd.Series, known: Column, how: Conventions, holds_classes: bool = False
) -> pd.Series:
    """As a model's column of this kind."""
    if known.kind in WORDS:
        return _matched(read_as_categories(column, how, holds_classes).values, known)
    if not is_text(column) or known.kind == values.MISSING:
        return column
    cells = Cells(column, how)
    if known.kind == values.NUMBER:
        numbers = read_numbers(cells.texts, how)
        cells.refuse(~np.isfinite(numbers), NUMBERS, "")
        return cells.as_numbers(numbers)
    if known.kind not in {values.LOCAL_TIME, values.INSTANT}:
        raise ValueError(f"the model expects {known.kind} there, which only Parquet can hold")
    dates = read_dates(cells.texts, how)
    cells.refuse(np.isnat(dates), DATES, "")
    return cells.spread(dates).dt.tz_localize("UTC" if known.kind == values.INSTANT else None)


def _matched(column: pd.Series, known: Column) -> pd.Series:
    """A spreadsheet drops a code's leading zeros, and people vary a word's case."""

    def loosely(text: Any) -> str:
        return str(text).lstrip("0") if str(text).isdecimal() else key_of(str(text))

    levels = pd.Series(known.levels, dtype=object)
    keys = levels.map(loosely)
    alike, exact = (
        dict(zip(*(s[~keys.duplicated(keep=False)] for s in (keys, levels)), strict=True)),
        set(levels),
    )
    names = [
        text if text in exact else alike.get(loosely(text), text) for text in column.cat.categories
    ]
    codes, distinct = pd.factorize(np.array(names, object))
    return pd.Series(
        pd.Categorical.from_codes(np.append(codes, -1)[column.cat.codes], distinct), column.index
    )
