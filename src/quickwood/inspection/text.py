"""Results as plain text."""

import math
from collections.abc import Iterable, Sequence
from typing import Any


def tabulate(rows: Iterable[Sequence[Any]]) -> str:
    """Columns of text: the first aligned left, and the others right."""
    cells = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]).rstrip()
        for first, *others in cells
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
