"""How one file writes its values: what the user said, and what its columns have given away."""

import re
import unicodedata
from dataclasses import dataclass, field
from difflib import get_close_matches

MISSING = {"", "na", "n/a", "n.a.", "#n/a", "#na", "nan", "nat", "<na>", "null", "\\n", "?"}
MISSING |= {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}  # a formula that failed
# These mean a missing value among numbers and dates, but may be real levels of a category.
WORDS_FOR_MISSING = {"none", "nil", "missing", "-", "--", "\u2013", "\u2014", "."}


class AmbiguityError(ValueError):
    """A column can be read in two ways. Another column may yet settle it."""


@dataclass
class Conventions:
    delimiter: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    units: dict[str, str] = field(default_factory=dict)  # that follow numbers, by column's key

    seen_delimiters: set[str] = field(default_factory=set)  # shared by the copies for each file
    seen_decimal: str | None = None
    seen_date_order: str | None = None
    seen_missing: set[str] = field(default_factory=set)
    # Rows are numbered on through several files. Each is here under the last number before it.
    files: dict[int, str] = field(default_factory=dict)
    is_last_turn: bool = True  # or else columns that are yet to be read may show more

    @property
    def decimal_mark(self) -> str | None:
        """None while it is in doubt. Files that are not split by commas may have decimal ones."""
        is_open = ";" in self.seen_delimiters or (
            self.seen_delimiters - {","} and not self.is_last_turn
        )
        return self.decimal or self.seen_decimal or (None if is_open else ".")

    def name_row(self, number: int) -> str:
        before = max((start for start in self.files if start < number), default=0)
        return f"row {number - before}" + (f" of {self.files[before]}" if self.files else "")


def key_of(name: str) -> str:
    """Names that differ only in case, spaces or underscores are the same."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", name)).strip().casefold()


def find_name(wanted: str, names: list[str], what: str = "column") -> str:
    keys = {key_of(name): name for name in names}
    if key_of(wanted) in keys:
        return keys[key_of(wanted)]
    alike = get_close_matches(key_of(wanted), keys, 1)
    listed = ", ".join(map(repr, names[:8]))
    if len(names) > 8:
        listed += ", ..."
    hint = f"Did you mean {keys[alike[0]]!r}?" if alike else f"There are {listed}."
    raise ValueError(f"There is no {what} {wanted!r}. {hint}")
