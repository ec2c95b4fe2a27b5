"""Decide what a file's columns hold."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .cells import Cells, is_text
from .conventions import AmbiguityError, Conventions, key_of
from .dates import COMPACT, read_dates
from .numbers import (
    TRUTHS,
    find_unit,
    read_clean_column,
    read_numbers,
    without_stand_ins,
    without_unit,
)

NUMBERS, TRUE_OR_FALSE, DATES, CATEGORIES = "numbers", "true or false", "dates", "categories"
STRAY_SHARE = 0.1  # of a column's cells: up to this many that do not fit are taken for slips


class Reading(NamedTuple):
    values: pd.Series
    kind: str
    remark: str = ""
    has_strays: bool = False  # mostly numbers or dates, but taken as categories for the rest


def read_each(names: Iterable[str], read: Callable[[str], Any], how: Conventions) -> dict[str, Any]:
    """An ambiguous column gets a second turn, since the others may have settled the matter."""
    found: dict[str, Any] = dict.fromkeys(names)
    for is_last_turn in False, True:
        how.is_last_turn = is_last_turn
        for name in [name for name, result in found.items() if result is None]:
            try:
                found[name] = read(name)
            except ValueError as error:
                if is_last_turn or not isinstance(error, AmbiguityError):
                    raise ValueError(f"Column {name!r}: {error}") from None
    return found


def infer_column(column: pd.Series, how: Conventions) -> Reading:
    reading = _infer_column(column, how)
    if how.missing and reading.kind == NUMBERS:
        return reading._replace(values=without_stand_ins(reading.values, how))
    return reading


def _infer_column(column: pd.Series, how: Conventions) -> Reading:
    if not is_text(column):
        if column.dtype.kind == "f" or str(column.dtype).startswith("decimal"):
            numbers = column.array.to_numpy(float, na_value=np.nan)  # with one kind of gap
            return Reading(pd.Series(numbers, column.index, name=column.name, copy=False), NUMBERS)
        kinds = {"i": NUMBERS, "u": NUMBERS, "b": TRUE_OR_FALSE, "M": DATES, "m": "durations"}
        return Reading(column, kinds.get(column.dtype.kind, CATEGORIES))
    if (numbers := read_clean_column(column, how)) is not None:
        return Reading(numbers, NUMBERS)
    cells = Cells(column, how)
    is_word = cells.is_word_for_gap
    texts, n_cells = cells.texts[~is_word], cells.counts[~is_word].sum()
    if n_cells and texts.str.lower().isin(TRUTHS).all():
        truths = pd.array(cells.texts.str.lower().map(TRUTHS), "boolean")
        return Reading(cells.spread(truths), TRUE_OR_FALSE)
    if texts.str.fullmatch(r"0\d\d+").any() and texts.str.isalnum().all():
        return Reading(cells.as_categories(), CATEGORIES, "codes with leading zeros")
    readers = [(NUMBERS, read_numbers), (DATES, read_dates)]
    if n_cells and texts.str.fullmatch(COMPACT).all():  # 20240131 would pass for a number
        readers.reverse()
    if unit := find_unit(texts):
        found = read_numbers(without_unit(cells.texts, unit), how)
        if (np.isfinite(found) | is_word).all():
            how.units[key_of(column.name)] = unit
            return Reading(cells.as_numbers(found), NUMBERS, f"in {unit}")
    strays = ""
    for kind, read in readers:
        found = read(cells.texts, how)
        is_stray = ~np.isfinite(found) & ~is_word
        n_stray = cells.counts[is_stray].sum()
        if not n_cells or (2 * n_stray < n_cells and n_stray <= max(1, STRAY_SHARE * n_cells)):
            cells.refuse(is_stray, kind, f" or --categorical {column.name!r}")
            how.seen_missing |= set(cells.texts[is_word] if n_cells else ())
            values = cells.as_numbers(found) if kind == NUMBERS else cells.spread(found)
            return Reading(values, kind)
        if 2 * n_stray < n_cells:
            example = cells.texts[is_stray.argmax()]
            strays = f"{1 - n_stray / n_cells:.0%} are {kind}, but others are like {example!r:.30}"
    return Reading(cells.as_categories(), CATEGORIES, strays, has_strays=bool(strays))


def read_as_categories(column: pd.Series, how: Conventions) -> Reading:
    text = column if is_text(column) else column.astype("str")
    return Reading(Cells(text, how).as_categories(), CATEGORIES)


def without_words_for_gaps(reading: Reading, how: Conventions) -> Reading:
    """A word such as None is a level, unless the file's numbers show that it marks a gap."""
    if reading.values.dtype != "category":
        return reading
    words = how.seen_missing & set(reading.values.cat.categories)
    return reading._replace(values=reading.values.cat.remove_categories(list(words)))
