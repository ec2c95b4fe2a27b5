"""Count what a column holds, and decide from that how to read it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..kernels.language.memory import Array
from .column import MIXED, WORDS, Column
from .values import MISSING, Key, read_value, values_of

MANY_ROWS = 100


@dataclass
class Census:
    examples: dict[str, Any] = field(default_factory=dict)  # a value of each kind
    counts: Counter[Key] = field(default_factory=Counter)
    is_category: bool | None = None  # if None, text decides
    is_ordered: bool = False
    n_uncounted: int = 0  # rows of values so rare that they were dropped from the counts

    @staticmethod
    def of(values: list[Any], codes: Array, is_category: bool | None, is_ordered: bool) -> "Census":
        """Of the column whose rows are values[codes]."""
        census = Census(is_category=is_category, is_ordered=is_ordered)
        counts = np.bincount(codes, minlength=len(values)).tolist()
        for value, count in zip(values, counts, strict=True):
            kind, key = read_value(value)
            if count and kind != MISSING:
                census.counts[key] += count
                census.examples.setdefault(kind, value)
        return census

    @staticmethod
    def of_measures(kind: str, numbers: Array) -> "Census":
        """Of numbers or times, which need no counting."""
        first = numbers[np.isnan(numbers).argmin(), None]
        return Census({} if np.isnan(first) else {kind: values_of(kind, first).item()})

    def describe(self) -> Column:
        examples, counts = self.examples, self.counts
        if len(examples) > 1 and not self.is_category:
            mix = " and ".join(f"{kind} such as {value!r}" for kind, value in examples.items())
            raise ValueError(f"it mixes {mix}. Correct it, or name it in categorical_features")
        kind = MIXED if len(examples) > 1 else next(iter(examples), MISSING)
        if kind in WORDS and self.is_category is False:
            raise ValueError(
                f"it holds {kind} such as {examples[kind]!r}, but is not in categorical_features"
            )
        if not (self.is_category or kind in WORDS):
            return Column(kind)
        n_rows, n_distinct = counts.total() + self.n_uncounted, len(+counts) + self.n_uncounted
        is_nearly_unique = n_distinct >= n_rows * (0.5 if n_distinct >= 10 else 0.8)
        is_private = is_nearly_unique and not WORDS.isdisjoint(examples)
        # An identifier seen once says nothing about new rows, whose identifiers will all be unseen.
        least = 2 if is_private and n_rows >= MANY_ROWS and not self.is_ordered else 1
        levels = [key for key, count in counts.items() if count >= least]
        if not self.is_ordered:
            levels.sort(key=lambda key: (isinstance(key, str), key))
        return Column(kind, tuple(levels), self.is_ordered, is_private)
