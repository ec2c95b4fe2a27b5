"""What one cell means, whichever container it came in."""

import datetime as dt
import math
from decimal import Decimal
from functools import singledispatch
from numbers import Real
from typing import Any

import numpy as np

from ..kernels.language.memory import Array

# The kinds of value, worded for messages. All times count in microseconds.
NUMBER, TEXT, DURATION, TIME_OF_DAY = "numbers", "text", "durations", "times of day"
INSTANT, LOCAL_TIME = "times with a zone", "dates or times without a zone"
OBJECT, MISSING = "objects other than text", "missing values"
TIMES = {INSTANT, LOCAL_TIME, DURATION, TIME_OF_DAY}

Key = int | float | str
MICROSECOND = dt.timedelta(microseconds=1)
EPOCH = dt.datetime(1970, 1, 1)


@singledispatch
def read_value(value: Any) -> tuple[str, Key]:
    """A value's kind, and a key that is equal for equal values."""
    if value is None or type(value).__name__ == "NAType":
        return MISSING, 0
    if type(value).__name__ == "Period":
        return read_value(value.start_time)
    return OBJECT, str(value)  # such as an interval from pandas.cut


@read_value.register(dict | list | set | tuple | np.ndarray | complex)
def _(value: Any) -> tuple[str, Key]:
    raise TypeError(f"each argument must be a string, a time or a real number, not {value!r:.60}")


@read_value.register(str)
def _(value: str) -> tuple[str, Key]:
    return TEXT, str(value)


@read_value.register(int | np.integer | np.bool_)
def _(value: Any) -> tuple[str, Key]:
    return NUMBER, int(value)


@read_value.register(Real | Decimal)
def _(value: Any) -> tuple[str, Key]:
    number = float(value)
    return (NUMBER, number) if number == number else (MISSING, 0)


@read_value.register(dt.date)
def _(value: dt.date) -> tuple[str, Key]:
    if value != value:
        return MISSING, 0
    if not isinstance(value, dt.datetime):
        value = dt.datetime.combine(value, dt.time())
    offset, clock = value.utcoffset(), dt.datetime.combine(value.date(), value.time())
    since_epoch = (clock - EPOCH - (offset or dt.timedelta())) // MICROSECOND
    return LOCAL_TIME if offset is None else INSTANT, since_epoch


@read_value.register(dt.timedelta)
def _(value: dt.timedelta) -> tuple[str, Key]:
    return DURATION, value // MICROSECOND + getattr(value, "nanoseconds", 0) / 1000


@read_value.register(dt.time)
def _(value: dt.time) -> tuple[str, Key]:
    return TIME_OF_DAY, (dt.datetime.combine(EPOCH, value, None) - EPOCH) // MICROSECOND


@read_value.register(np.datetime64 | np.timedelta64)
def _(value: Any) -> tuple[str, Key]:
    kind, (number,) = read_times(np.array([value]))
    return (kind, float(number)) if number == number else (MISSING, 0)


def read_times(times: Array) -> tuple[str, Array]:
    """`read_value` for a whole array of datetime64 or timedelta64."""
    whole = times.astype(f"{times.dtype.kind}8[us]")
    numbers = np.where(np.isnat(times), np.nan, whole.view(np.int64))
    if times.dtype.kind == "M":  # so far from 1970, float64 could hold little more
        return LOCAL_TIME, numbers
    return DURATION, numbers + (times - whole).astype("m8[ns]").view(np.int64) / 1000


def values_of(kind: str, numbers: Array) -> Array:
    """The inverse of `read_times`, with instants in UTC. Other numbers stay as they are."""
    if kind not in TIMES:
        return numbers
    return numbers.round().astype("M8[us]" if kind in {INSTANT, LOCAL_TIME} else "m8[us]")


def show_key(kind: str, key: Key) -> str:
    """The inverse of `read_value`, as text. A time is rounded down to its microsecond."""
    if kind not in TIMES or isinstance(key, str):
        return repr(key)
    if kind == DURATION:
        return f"{key / 1e6!r} s"
    text = (
        np.datetime_as_string(np.datetime64(math.floor(key), "us"))
        .replace("T", " ")
        .removesuffix(".000000")
    )
    return text.partition(" ")[2] if kind == TIME_OF_DAY else text + " UTC" * (kind == INSTANT)
