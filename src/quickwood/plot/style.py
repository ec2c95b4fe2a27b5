"""What all pictures share."""

from collections.abc import Iterable
from typing import Any

import matplotlib

from ..inspection.text import show_value

Axes = Any
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#8a8f98"
# Okabe and Ito's colours, which most colour-blind readers can tell apart.
PALETTE = BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"
SIZE = 5.2, 3.6
MOST_POINTS = 4000


def prepare(ax: Axes | None, x: str = "", y: str = "", *, n_bars: int = 0) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=size_for(n_bars), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    ax.set(xlabel=x, ylabel=y)
    return ax


def size_for(n_bars: int) -> tuple[float, float]:
    return (SIZE[0], 1 + 0.27 * n_bars) if n_bars else SIZE


def label(value: Any, width: int = 26) -> str:
    """A user's text, which matplotlib must not take for a formula or leave out of a legend."""
    text = " ".join("".join(c if c.isprintable() else " " for c in show_value(value)).split())
    text = text if len(text) <= width else text[: width - 1] + "…"
    if text.startswith("_"):
        text = f" {text}"
    return text.replace("$", r"\$")


def name_rows(ax: Axes, names: Iterable[str]) -> None:
    """From the top down."""
    listed = list(names)
    ax.set_yticks(range(len(listed)), listed)
    ax.set_ylim(len(listed) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def colours(count: int) -> list[Any]:
    if count <= len(PALETTE):
        return list(PALETTE[:count])
    return [matplotlib.colormaps["turbo"]((i + 0.5) / count) for i in range(count)]


def legend(ax: Axes) -> None:
    if 1 <= len(ax.get_legend_handles_labels()[1]) <= len(PALETTE):
        above = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 3, "borderaxespad": 0}
        ax.legend(frameon=False, fontsize="small", handlelength=1.2, columnspacing=1, **above)


def find_output(names: list[str], output: Any) -> int:
    if str(output) not in names:
        raise ValueError(f"output must be one of {names}, not {output!r}.")
    return names.index(str(output))
