"""Results as plain text."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..table.values import MISSING, TIMES, read_value, show_key


def tabulate(rows: Iterable[Sequence[Any]], *, indent: int = 0, left: int = 1) -> str:
    """Columns of text: so many aligned left, and the others right."""
    cells = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligns = [str.ljust] * left + [str.rjust] * len(widths)
    lines = (zip(aligns, row, widths, strict=False) for row in cells)
    return "\n".join(
        " " * indent + "  ".join(align(cell, width) for align, cell, width in line).rstrip()
        for line in lines
    )


def show_value(value: Any, digits: int = 4) -> str:
    """A cell. A number keeps all its whole digits, and a date loses a time of midnight."""
    kind, key = read_value(value)
    if kind == MISSING:
        return "missing"
    if kind in TIMES:
        return show_key(kind, key).removesuffix(" 00:00:00")
    if not isinstance(value, float | np.floating):
        return str(value)
    return (
        f"{value:.0f}" if 10 ** (digits - 1) <= abs(float(value)) < 1e15 else f"{value:.{digits}g}"
    )


def show_number(number: float, value: float, error: float) -> str:
    """A number with the digits that a value with this error deserves, and at most five of them."""
    if not math.isfinite(number):
        return "-"
    scale = max(part for part in (error, abs(value) / 1000, 0) if math.isfinite(part)) or 1e-3
    decimals = 1 - math.floor(math.log10(scale))
    if not -9 < decimals < 8:
        return f"{number:.3g}"
    return f"{round(number, decimals) + 0.0:,.{max(decimals, 0)}f}"
