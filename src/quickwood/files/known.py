"""Read a file's column as a model says that it is."""

import math
import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from ..table import values
from ..table.column import Column
from .cells import Cells, is_text, spells_a_gap, tidy
from .columns import DATES, NUMBERS, infer_column
from .conventions import WORDS_FOR_MISSING, Conventions, key_of
from .dates import read_dates
from .numbers import read_clean_column, read_numbers, without_stand_ins, without_unit


def read_as(column: pd.Series, known: Column, how: Conventions) -> pd.Series:
    if known.kind == values.TEXT:
        return _as_levels(column if is_text(column) else column.astype("str"), known, how)
    if known.kind == values.OBJECT:
        raise ValueError("the model expects Python objects there, which no file can hold")
    if not is_text(column):
        return infer_column(column, how).values
    if known.kind == values.MISSING:
        return column
    if known.kind == values.NUMBER and (clean := read_clean_column(column, how)) is not None:
        return clean
    cells = Cells(column, how)
    if known.kind == values.NUMBER:
        numbers = read_numbers(without_unit(cells.texts, how.units.get(key_of(column.name))), how)
        cells.refuse(~np.isfinite(numbers), NUMBERS, "")
        return without_stand_ins(cells.as_numbers(numbers), how)
    if known.kind not in {values.LOCAL_TIME, values.INSTANT}:
        raise ValueError(f"the model expects {known.kind} there, which only Parquet can hold")
    dates = read_dates(cells.texts, how)
    cells.refuse(np.isnat(dates), DATES, "")
    return cells.spread(dates).dt.tz_localize("UTC" if known.kind == values.INSTANT else None)


def _as_levels(column: pd.Series, known: Column, how: Conventions) -> pd.Series:
    """A text that is a level stays one, even if it reads like a missing value."""
    codes, typed = pd.factorize(column)
    keys = {level: _loosely(str(level)) for level in known.levels or ()}
    counts = Counter(keys.values())
    alike, texts = {key: level for level, key in keys.items() if counts[key] == 1}, tidy(typed)
    is_gap = spells_a_gap(texts, how) | texts.str.lower().isin(WORDS_FOR_MISSING).to_numpy(bool)

    def level_of(raw: str, text: str, gap: bool) -> Any:
        for each in raw, text:
            if not math.isnan(known.number_of(each)):
                return each
        return alike.get(_loosely(text), None if gap else text)

    names = list(map(level_of, typed, texts, is_gap))
    places, distinct = pd.factorize(np.array(names, object))
    levels = pd.Categorical.from_codes(np.append(places, -1)[codes], distinct)
    return pd.Series(levels, column.index)


def _loosely(text: str) -> str:
    """A spreadsheet turns the code 007 into 7 or 7.0, and people vary a word's case."""
    if re.fullmatch(r"\d+(\.0)?", text):
        return text.removesuffix(".0").lstrip("0") or "0"
    return key_of(text)
