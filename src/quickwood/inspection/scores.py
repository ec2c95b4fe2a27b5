"""The result of `evaluate`, and how it reads."""

import math
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..kernels.language.memory import Array
from ..table.overlap import NOTICEABLY
from .text import show_number, tabulate

TEST, OUT_OF_BAG, TRAINING = "test", "out-of-bag", "training"
TITLES = {"f1": "F1", "auc": "AUC", "r2": "R²", "rmse": "RMSE", "mae": "MAE", "mse": "MSE"}
CLEAR = 2  # standard errors
NOTICEABLE = 0.005  # in AUC or R²
MOST_CLASSES_IN_MATRIX = 12


class Score(float):
    """A float that also has its standard `error` and the `baseline` that guessing would score.

    >>> score = Score(0.9123, error=0.012, baseline=0.5)
    >>> print(score, score > score.baseline + 2 * score.error)
    0.912 ± 0.012 True
    """

    error: float
    baseline: float

    def __new__(cls, value: float, error: float = math.nan, baseline: float = math.nan) -> Self:
        score = super().__new__(cls, value)
        score.error, score.baseline = float(error), float(baseline)
        return score

    def __repr__(self) -> str:
        return f"{self.shown(self)} ± {self.shown(self.error)}" if self == self else "-"

    def shown(self, number: float) -> str:
        """With as many digits as the error supports."""
        return show_number(number, self, self.error)


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Scores by name, which are attributes too: `accuracy`, `precision`, `recall`, `f1`, `auc`,
    `average_precision` and `log_loss`, or `r2`, `rmse`, `mae` and `mse`. Print it for a summary.

    >>> from quickwood import DecisionTreeRegressor, evaluate
    >>> tree = DecisionTreeRegressor().fit([[0], [1]], [0, 10])
    >>> evaluate(tree, [[0], [0], [1], [1]], [1, 0, 8, 10]).mae
    0.75 ± 0.48
    """

    rows: str  # "test", "out-of-bag" or "training"
    n_rows: int
    scores: dict[str, Score]
    # For each row that was scored:
    positions: Array
    weights: Array
    actual: Array
    predicted: Array
    probabilities: Array | None = None
    by_class: dict[Any, dict[str, Score]] = field(default_factory=dict)
    confusion_matrix: Array | None = None  # true x predicted classes, as in `by_class`
    positive: Any = None
    train: "Evaluation | None" = None
    oob: "Evaluation | None" = None
    share_seen: float = 0.0  # an estimate of how many test rows were in training too

    def __getattr__(self, name: str) -> Score:
        if name not in vars(self).get("scores", ()):
            raise AttributeError(f"This evaluation has no {name!r}.")
        return self.scores[name]

    @property
    def _headline(self) -> str:
        """A score that rises with quality, and that a rare class cannot fool."""
        names = "auc", "r2", "accuracy", "mae"
        return next(name for name in names if not math.isnan(self.scores.get(name, math.nan)))

    @cached_property
    def _luck_in_auc(self) -> float:
        """The spread of a guesser's AUC, which the few rows of a rare class cannot show."""
        sizes = np.array(list(Counter(self.actual.tolist()).values()), float)
        variances = (self.n_rows + 1) / (12 * sizes * (self.n_rows - sizes))
        n_independent = len(sizes) if len(sizes) > 2 else 1
        return math.sqrt(variances.mean() / n_independent)

    @property
    def beats_guessing(self) -> bool:
        """Whether the model is clearly better than the baseline."""
        score, mae = self.scores[self._headline], self.scores.get("mae")
        error = max(score.error, self._luck_in_auc) if self._headline == "auc" else score.error
        if self._headline != "mae" and score - score.baseline > CLEAR * error:
            return True
        # A few wild targets make R² uncertain, however good the other predictions are.
        return mae is not None and mae.baseline - mae > CLEAR * mae.error

    @property
    def gap_matters(self) -> bool | None:
        """Whether the gap to the training rows is a sign of trouble; None without those."""
        if self.train is None:
            return None
        return self.falls_short_of(self.oob) or (
            self.falls_short_of(self.train) and not self.beats_guessing
        )

    def falls_short_of(self, other: "Evaluation | None") -> bool:
        """Whether these scores are clearly worse than the others."""
        if other is None or self._headline == "mae":
            return False
        mine, theirs = self.scores[self._headline], other.scores[self._headline]
        return theirs - mine > max(CLEAR * math.hypot(mine.error, theirs.error), NOTICEABLE)

    @property
    def verdict(self) -> str:
        """What the scores mean, in plain words."""
        if self.share_seen > NOTICEABLY:
            return (
                f"About {self.share_seen:.0%} of these rows were in training too, which flatters "
                "these scores. Use other rows or, unless trees learned from samples, all the "
                "training rows in their order."
            )
        if self.rows == TRAINING:
            return "The model learned from these rows, so these scores say little about new ones."
        clearly = "clearly" if self.beats_guessing else "not clearly"
        return f"The model is {clearly} better than guessing. {self.about_gap}".strip()

    @property
    def about_gap(self) -> str:
        if self.train is None:
            return ""
        name = self._headline
        score, title = self.scores[name], title_of(name)
        gap = (
            f"Its {title} is {score.shown(self.train.scores[name])} on the training rows and "
            f"{score.shown(score)} on {self.rows} ones. "
        )
        if self.oob and self.falls_short_of(self.oob):
            return gap + (
                f"This gap matters: out of bag it is {score.shown(self.oob.scores[name])}, so the "
                "test rows are harder than unseen training rows. Either they differ from those, as "
                "later rows often do, or training rows have near twins, such as repeated "
                "measurements, that call for groups."
            )
        if self.gap_matters:
            return gap + "This gap matters: what it learned is mostly the training rows' noise."
        if not self.falls_short_of(self.train):
            return gap + "There is no gap beyond chance."
        return gap + (
            "That gap is no fault: trees always fit their training rows better than others, and "
            "fully grown ones almost perfectly. Judge the model by the rows that it has not seen"
            + (", where it does as well as out of bag." if self.oob else ".")
        )

    @property
    def about_classes(self) -> str:
        whose = "means over the classes" if self.positive is None else f"for {self.positive!r}"
        return f"Precision, recall, F1 and AUC are {whose}." if self.by_class else ""

    def table(self, others: Sequence["Evaluation"] = (), indent: int = 0) -> str:
        """The scores as text, beside those of other evaluations."""
        rows = [
            [title_of(name), *(each.scores[name] for each in (*others, self)), s.shown(s.baseline)]
            for name, s in self.scores.items()
        ]
        headings = ["", *(each.rows for each in (*others, self)), "guessing"]
        return tabulate([headings, *rows], indent=indent)

    def to_dict(self) -> dict[str, Any]:
        """The scores as plain lists, dicts and numbers."""
        facts = {
            "rows": self.rows,
            "n_rows": self.n_rows,
            "verdict": self.verdict,
            **as_dicts(self.scores),
        }
        if self.confusion_matrix is None:
            return facts
        return facts | {
            "positive": self.positive,
            "by_class": {str(label): as_dicts(scores) for label, scores in self.by_class.items()},
            "confusion_matrix": self.confusion_matrix.tolist(),
        }

    def __repr__(self) -> str:
        heading = f"Scores on {self.n_rows:,} {self.rows} rows, ± one standard error"
        table = self.table([each for each in (self.train, self.oob) if each])
        parts = [f"{heading}\n{self.about_classes}".strip(), table, *self._class_tables()]
        return "\n\n".join([*parts, textwrap.fill(self.verdict, 88)])

    def _class_tables(self) -> list[str]:
        if self.confusion_matrix is None:
            return []
        labels, names = list(self.by_class), ("precision", "recall", "f1")
        sizes = [f"{size:,.10g}" for size in self.confusion_matrix.sum(axis=1).round(2)]
        rows = [
            [label, size, *map(self.by_class[label].get, names)]
            for label, size in zip(labels, sizes, strict=True)
        ]
        tables = [tabulate([["class", "rows", *map(title_of, names)], *rows])]
        if len(labels) <= MOST_CLASSES_IN_MATRIX:
            counts = [[f"{count:,.10g}" for count in row] for row in self.confusion_matrix.round(2)]
            rows = [[label, *row] for label, row in zip(labels, counts, strict=True)]
            tables.append(tabulate([["true \\ predicted", *labels], *rows]))
        return tables


def as_dicts(scores: dict[str, Score]) -> dict[str, dict[str, float]]:
    return {name: {"value": float(score), **vars(score)} for name, score in scores.items()}


def title_of(name: str) -> str:
    return TITLES.get(name, name.replace("_", " "))
