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
