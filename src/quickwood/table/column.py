"""How one column's values become numbers."""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..kernels.language.memory import Array
from .values import MISSING, NUMBER, OBJECT, TEXT, TIMES, Key, read_value, values_of

MIXED = "values of several kinds"
WORDS = {TEXT, OBJECT}
MANY_ROWS = 100


@dataclass(frozen=True)
class Column:
    kind: str = NUMBER
    levels: tuple[Key, ...] | None = None  # of a category, which is coded by its place among them
    is_ordered: bool = False
    is_private: bool = False  # nearly all its text is unique, so files get only hashes of it
    is_hashed: bool = False
    needs_float64: bool = False

    @property
    def n_unordered_levels(self) -> int:
        return 0 if self.is_ordered else len(self.levels or ())

    @cached_property
    def _codes(self) -> dict[Key, int]:
        return {level: code for code, level in enumerate(self.levels or ())}

    def number_of(self, value: Any) -> float:
        """NaN for a missing value, and for a level that training did not see."""
        kind, key = read_value(value)
        if MISSING in (kind, self.kind):
            return math.nan
        if kind != self.kind and self.kind != MIXED:
            raise ValueError(f"it held {self.kind} in training, but now holds {value!r}")
        if self.levels is None:
            return float(key)
        return self._codes.get(_hashed(key) if self.is_hashed else key, math.nan)

    def values_of(self, numbers: Array) -> Array:
        """What some numbers stand for. A missing level is None."""
        if self.levels is None:
            return values_of(self.kind, numbers)
        levels = values_of(
            self.kind, np.array(self.levels, object if self.kind not in TIMES else float)
        )
        choices = np.array([*levels.tolist(), None], object)
        return choices[np.nan_to_num(numbers, nan=-1).astype(int)]

    def without_private_text(self) -> "Column":
        if not self.is_private or self.is_hashed:
            return self
        return replace(self, levels=tuple(map(_hashed, self.levels or ())), is_hashed=True)


PLAIN = Column()


def _hashed(key: Key) -> Key:
    if not isinstance(key, str):
        return key
    return "#" + hashlib.blake2b(key.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def _is_nearly_unique(n_distinct: int, n_rows: int) -> bool:
    return n_distinct >= n_rows * (0.5 if n_distinct >= 10 else 0.8)


def describe_column(
    values: list[Any], codes: Array, is_category: bool | None, is_ordered: bool
) -> Column:
    """Describe the column whose rows are values[codes]. If `is_category` is None, text decides."""
    counts: dict[Key, int] = {}
    examples: dict[str, Any] = {}
    for value, count in zip(
        values, np.bincount(codes, minlength=len(values)).tolist(), strict=True
    ):
        kind, key = read_value(value)
        if count and kind != MISSING:
            counts[key] = counts.get(key, 0) + count
            examples.setdefault(kind, value)
    if len(examples) > 1 and not is_category:
        mix = " and ".join(f"{kind} such as {value!r}" for kind, value in examples.items())
        raise ValueError(f"it mixes {mix}. Correct it, or name it in categorical_features")
    kind = MIXED if len(examples) > 1 else next(iter(examples), MISSING)
    if kind in WORDS and is_category is False:
        raise ValueError(
            f"it holds {kind} such as {examples[kind]!r}, but is not in categorical_features"
        )
    if not (is_category or kind in WORDS):
        return Column(kind)
    n_present = sum(counts.values())
    is_private = not WORDS.isdisjoint(examples) and _is_nearly_unique(len(counts), n_present)
    # An identifier seen once says nothing about new rows, whose identifiers will all be unseen.
    least = 2 if is_private and n_present >= MANY_ROWS and not is_ordered else 1
    levels = [key for key, count in counts.items() if count >= least]
    if not is_ordered:
        levels.sort(key=lambda key: (isinstance(key, str), key))
    return Column(kind, tuple(levels), is_ordered, is_private)
