"""The parts of a report, and pictures as part of its page."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.figure import Figure

from ..plot.style import size_for

STYLE = {"svg.fonttype": "none", "svg.hashsalt": "quickwood", "font.size": 10.5}


class Picture(NamedTuple):
    source: str
    caption: str


class Table(NamedTuple):
    headings: Sequence[str]
    rows: Sequence[Sequence[Any]]
    summary: str = ""  # if given, the table is folded away under this


@dataclass
class Section:
    question: str
    answer: str
    is_fine: bool | None  # None if the answer is neither good nor bad
    paragraphs: Sequence[str] = ()
    tables: Sequence[Table] = ()
    pictures: Sequence[Picture] = ()


def draw(
    plot: Callable[..., Any], subject: Any, caption: str, n_bars: int = 0, **options: Any
) -> Picture:
    """As an image, in which a user's text can do nothing but show."""
    # The browser sets the text, so it does not matter if matplotlib's font lacks a letter.
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure, content = Figure(size_for(n_bars), layout="constrained"), io.BytesIO()
        plot(subject, ax=figure.subplots(), **options)
        figure.savefig(content, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    encoded = base64.b64encode(content.getvalue()).decode()
    return Picture(f"data:image/svg+xml;base64,{encoded}", caption)
