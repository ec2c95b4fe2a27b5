"""Find where the table is among a file's first rows."""

import csv
import io
import math
from collections import Counter
from itertools import islice

from .conventions import key_of

DELIMITERS = "\t;|,"  # in a tie the comma loses, since it also turns up inside numbers
HEAD_ROWS = 60

Rows = list[list[str]]


def split_head(text: str, delimiter: str) -> Rows:
    lines = io.StringIO(text, newline=None)
    return list(islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), HEAD_ROWS))


def find_delimiter(text: str) -> str:
    """The one that gives the most rows the same number of cells, and then the most cells."""

    def merit(delimiter: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in split_head(text, delimiter) if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    best = max(DELIMITERS, key=merit)
    return best if merit(best)[0] else ","


def find_header(head: Rows) -> int:
    """The first row that is about as full as any, so that titles and notes above it are passed."""
    # A column of row names often has no name itself.
    counts = [
        sum(bool(cell.strip()) for cell in row[1:]) + any(map(str.strip, row)) for row in head
    ]
    if not any(counts):
        raise ValueError("it is empty")
    least = max(math.ceil(0.7 * max(counts)), min(2, max(counts)))
    return next(number for number, count in enumerate(counts) if count >= least)


def name_columns(header: list[str]) -> list[str]:
    names = [" ".join(cell.split()) or unnamed(place) for place, cell in enumerate(header)]
    for key, count in Counter(map(key_of, names)).items():
        if count > 1:
            raise ValueError(f"it has {count} columns named {key!r}. Rename all but one")
    return names


def unnamed(place: int) -> str:
    return f"unnamed {place + 1}"
