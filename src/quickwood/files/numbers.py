"""Numbers as they are typed: with decimal commas, thousands separators, currencies or percents."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ..kernels.language.memory import Array
from .conventions import AmbiguityError, Conventions

SPACES = "'\u2019 "
CURRENCY = " ?[$€£¥₹] ?"
MIXED_SHARE = 0.1  # fewer texts with the other mark are slips, whose rows will be named
SLIP_SHARE = 0.02  # so few texts like 12,34 do not make decimals of those like 1,234
SURELY_A_POINT = re.compile(r"\.(?:(?!\d{3}\b)|(?<=\d{4}\.)|(?<!\d\.)|(?<=\b0\.))")  # not 1.234
CODE = re.compile(r"(?<![\d.])0\d|\d{8}")  # a leading zero, or a date such as 20240131
UNIT = r"^[^A-Za-z]*\d(?: |(?=[a-z°µ]))([^\d %]{1,12})$"  # but 12A is a code
FEW_SIZES = 10  # so few, such as 36 months and 60 months, are as well taken for levels
SHORT = 10_000  # rows; in more, it pays to read each distinct text only once
TRUTHS = {"true": 1.0, "false": 0.0}


def read_clean_column(column: pd.Series, how: Conventions) -> pd.Series | None:
    """A short cut for a column that can only be numbers. It saves milliseconds, which add up in a
    table of thousands of columns."""
    if how.missing or len(column) > SHORT or column.dtype != object:
        return None
    cells = column.to_numpy(object)
    numbers = _read_as_python_does(np.where((cells == "") | (cells == "NA"), "nan", cells), how)
    if numbers is None or np.isinf(numbers).any() or np.isnan(numbers).all():
        return None
    could_be_codes = not has_fractions(numbers) and CODE.search(" ".join(cells))
    return None if could_be_codes else pd.Series(numbers, column.index)


def without_stand_ins(numbers: pd.Series, how: Conventions) -> pd.Series:
    """A number that is given as missing, such as -999, is so however it was written or stored."""
    texts = [text for text in how.missing if not re.match(r"\s*0\d", text)]  # 0000 is not 0
    stand_ins = pd.to_numeric(np.array(texts, object), errors="coerce")
    return numbers.mask(np.isin(numbers.to_numpy(float, na_value=np.nan), stand_ins))


def find_unit(texts: pd.Series) -> str | None:
    """The one word that follows every number, as in 39.1 mm."""
    units = texts.str.extract(UNIT, expand=False).unique() if len(texts) > FEW_SIZES else []
    return units[0] if len(units) == 1 and isinstance(units[0], str) else None


def without_unit(texts: pd.Series, unit: str | None) -> pd.Series:
    return texts.str.removesuffix(unit).str.rstrip() if unit else texts


def has_fractions(numbers: Array) -> Any:
    """Of one column, or of each."""
    return (np.trunc(numbers) != numbers).any(axis=0, where=np.isfinite(numbers))


def _read_as_python_does(texts: Array, how: Conventions) -> Array | None:
    try:
        numbers, joined = texts.astype(float), " ".join(texts.tolist())
    except ValueError:
        return None
    if "_" in joined:
        return None
    if "." not in joined:
        return numbers
    if how.decimal:
        return numbers if how.decimal == "." else None
    # Between commas, or in a spreadsheet's numbers, a dot is a point.
    if SURELY_A_POINT.search(joined) or how.decimal_mark == "." or how.seen_delimiters <= {","}:
        how.seen_decimal = how.seen_decimal or "."
        return numbers
    if how.decimal_mark is None or ";" not in how.seen_delimiters:
        raise _ambiguity(next(text for text in texts if "." in text))
    return None


def _ambiguity(example: str) -> AmbiguityError:
    return AmbiguityError(
        f"{example!r} may have decimals or thousands. Pass --decimal . or --decimal ,"
    )


def read_numbers(texts: pd.Series, how: Conventions) -> Array:
    """NaN for a text that is no number."""
    if (numbers := _read_as_python_does(texts.to_numpy(object), how)) is not None:
        return numbers
    if how.decimal:
        return _parse(texts, how.decimal)
    readings = {mark: _parse(texts, mark) for mark in ".,"}
    if np.array_equal(readings["."], readings[","], equal_nan=True):
        return readings["."]
    counts = {mark: np.count_nonzero(~np.isnan(numbers)) for mark, numbers in readings.items()}
    only = {a: texts[np.isnan(readings[b]) & ~np.isnan(readings[a])] for a, b in (".,", ",.")}
    if min(map(len, only.values())) > MIXED_SHARE * len(texts):  # as from files of two countries
        examples = " and ".join(repr(each.iloc[0]) for each in only.values())
        raise ValueError(f"it mixes decimal marks, as in {examples}. Save all with the same one")
    mark = max(counts, key=counts.__getitem__)
    doubtful = texts[np.abs(readings["."] - readings[","]) > 0]
    if abs(counts["."] - counts[","]) > SLIP_SHARE * doubtful.str.contains(mark, regex=False).sum():
        how.seen_decimal = how.seen_decimal or (mark if 2 * counts[mark] > len(texts) else None)
        return readings[mark]
    if how.seen_decimal or (how.decimal_mark and not texts.str.contains(",").any()):
        return readings[how.seen_decimal or "."]
    raise _ambiguity(pd.concat([doubtful, only["."]]).iloc[0])


def _parse(texts: pd.Series, mark: str) -> Array:
    group, point = f"[{'.' if mark == ',' else ','}{SPACES}]", re.escape(mark)
    whole = rf"(?:[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}|\d+)"
    bare = (
        texts.str.normalize("NFKC")
        .str.replace(CURRENCY, "", regex=True)
        .str.replace("\u2212", "-")
        .str.replace(r"^\((.*)\)$", r"-\1", regex=True)  # as accountants write a loss
        .str.replace(r"^(.*)-$", r"-\1", regex=True)
    )
    is_percent, bare = bare.str.endswith("%").to_numpy(bool), bare.str.rstrip("% ")
    fits = bare.str.fullmatch(
        rf"[+-]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d+)?"
    ).to_numpy(bool)
    numbers = texts.str.lower().map(TRUTHS).to_numpy(float, copy=True)
    plain = bare[fits].str.replace(group, "", regex=True).str.replace(",", ".")
    numbers[fits] = plain.to_numpy(object).astype(float)
    return np.where(is_percent, numbers / 100, numbers)
