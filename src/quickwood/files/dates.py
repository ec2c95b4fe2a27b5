"""Dates and times as they are typed."""

import numpy as np
import pandas as pd

from ..kernels.language.memory import Array
from .conventions import AmbiguityError, Conventions

NAMES = "january february march april may june july august september october november december"
MONTHS = {
    name[:size]: str(number) for number, name in enumerate(NAMES.split(), 1) for size in (3, 4, 9)
}
DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<mark>[-/. ]) ?"
    r"(?P<b>\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?,?[-/. ] ?(?P<c>\d{1,4})"
    r"(?:[t ,]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?)?$"
)
COMPACT = r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-2]\d|3[01])"
MONTH_ALONE = r"((?:19|20)\d\d[-/](?:0[1-9]|1[0-2]))"
GLANCE = 50
CENTURY_TURN = 69  # as POSIX reads a year of two digits


def read_dates(texts: pd.Series, how: Conventions) -> Array:
    """NaT for a text that is no date. A time with a zone becomes UTC."""
    if _take_apart(texts[:GLANCE])["a"].isna().all():
        return np.full(len(texts), np.datetime64("NaT", "us"))
    parts = _take_apart(texts)
    readings = {order: _days(parts, order) for order in ("dmy", "mdy")}
    counts = {order: np.count_nonzero(~np.isnat(days)) for order, days in readings.items()}
    if how.date_order or np.array_equal(readings["dmy"], readings["mdy"], equal_nan=True):
        order = how.date_order or "dmy"
    elif counts["dmy"] != counts["mdy"]:
        order = how.seen_date_order = max(counts, key=counts.__getitem__)
    elif how.seen_date_order or (parts["mark"].dropna() == ".").all():
        order = how.seen_date_order or "dmy"  # nobody writes the month first with dots
    else:
        example = texts[(readings["dmy"] != readings["mdy"]) & ~np.isnat(readings["dmy"])].iloc[0]
        raise AmbiguityError(
            f"{example!r} may start with the day or the month. Pass --date-order dmy or mdy"
        )
    return _days(parts, order) + _clock(parts)


def _take_apart(texts: pd.Series) -> pd.DataFrame:
    spelled_out = texts.str.replace(f"^{COMPACT}$", r"\1-\2-\3", regex=True)
    spelled_out = spelled_out.str.replace(f"^{MONTH_ALONE}$", r"\1-01", regex=True)
    return spelled_out.str.lower().str.extract(DATE)


def _days(parts: pd.DataFrame, order: str) -> Array:
    a, b, c = (
        pd.to_numeric(parts[name].map(MONTHS).fillna(parts[name]), errors="coerce").to_numpy(float)
        for name in "abc"
    )
    a_is_word, b_is_word = (parts[name].isin(MONTHS).to_numpy() for name in "ab")
    year_first = ~a_is_word & ((parts["a"].str.len() == 4).to_numpy(bool) | (order == "ymd"))
    month_first = a_is_word | (~year_first & ~b_is_word & (order == "mdy"))
    year = np.where(year_first, a, c)
    digits = np.where(year_first, parts["a"].str.len(), parts["c"].str.len())
    year = np.select(
        [digits == 4, digits == 2], [year, year + np.where(year < CENTURY_TURN, 2000, 1900)], np.nan
    )
    month, day = np.where(month_first, a, b), np.select([year_first, month_first], [c, b], a)
    fits = ~np.isnan(year + day) & (month >= 1) & (month <= 12)
    months = np.where(fits, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("M8[M]")
    days = months + np.where(fits, day - 1, 0).astype(np.int64).astype("m8[D]")
    return np.where(
        fits & (days.astype("M8[M]") == months), days.astype("M8[us]"), np.datetime64("NaT", "us")
    )


def _clock(parts: pd.DataFrame) -> Array:
    names = "hour", "minute", "second", "zone_hours", "zone_minutes"
    hour, minute, second, *zone = (
        pd.to_numeric(parts[name]).fillna(0).to_numpy(float) for name in names
    )
    hour = np.where(parts["half"].isna(), hour, hour % 12 + 12 * (parts["half"] == "pm"))
    ahead = np.where(parts["sign"] == "-", -1, 1) * (zone[0] * 60 + zone[1])
    seconds = (hour * 60 + minute - ahead) * 60 + second
    return np.round(seconds * 1e6).astype(np.int64).astype("m8[us]")
