"""A column of text as its distinct values, so that each is read only once."""

from typing import Any

import numpy as np
import pandas as pd

from ..kernels.language.memory import Array
from .conventions import MISSING, WORDS_FOR_MISSING, Conventions

SPACES = "[ \t\u00a0\u202f]+"


def is_text(column: pd.Series) -> bool:
    return column.dtype in (object, "str") or column.dtype.kind == "U"


def tidy(texts: Any) -> pd.Series:
    listed = pd.Series(np.asarray(texts, object), dtype="str")
    return listed.str.normalize("NFC").str.replace(SPACES, " ", regex=True).str.strip()


def spells_a_gap(texts: pd.Series, how: Conventions) -> Array:
    return texts.str.lower().isin(MISSING | {t.strip().lower() for t in how.missing}).to_numpy(bool)


class Cells:
    def __init__(self, column: pd.Series, how: Conventions) -> None:
        codes, distinct = pd.factorize(column)
        texts = tidy(distinct)
        is_gap = spells_a_gap(texts, how)
        # Among codes like EU and AS, NA is North America; among countries, Namibia.
        if (
            "NA" not in how.missing
            and (~is_gap).any()
            and texts[~is_gap].str.fullmatch("[A-Z]{2}").all()
        ):
            is_gap = is_gap & (texts != "NA").to_numpy(bool)
        merged, distinct = pd.factorize(texts.mask(is_gap))
        self.codes, self.texts = np.append(merged, -1)[codes], pd.Series(distinct, dtype="str")
        self.column, self.how = column, how
        self.counts = np.bincount(self.codes + 1, minlength=len(distinct) + 1)[1:]
        self.is_word_for_gap = self.texts.str.lower().isin(WORDS_FOR_MISSING).to_numpy(bool)

    def spread(self, found: Array) -> pd.Series:
        """From something for each distinct value to a column."""
        return pd.Series(pd.array(found).take(self.codes, allow_fill=True), self.column.index)

    def as_numbers(self, numbers: Array) -> pd.Series:
        return pd.Series(np.append(numbers, np.nan)[self.codes], self.column.index)

    def as_categories(self) -> pd.Series:
        return pd.Series(pd.Categorical.from_codes(self.codes, self.texts), self.column.index)

    def refuse(self, is_stray: Array, kind: str, otherwise: str) -> None:
        if (is_stray := is_stray & ~self.is_word_for_gap).any():
            text = self.texts[is_stray.argmax()]
            row = self.how.name_row(self.column.index[np.argmax(self.codes == is_stray.argmax())])
            raise ValueError(
                f"it holds {kind}, but {row} has {text!r:.60}. Correct that, or pass "
                f"--missing {text!r:.60}{otherwise}"
            )
