"""The model and rows that a report is about."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sklearn.utils import _safe_indexing

from ..inspection.importances import Importances, importances
from ..inspection.scores import TEST, Evaluation
from ..kernels.language.memory import Array
from ..table.sampling import sample_rows

ROWS_FOR_REPORT = 20_000


@dataclass
class Subject:
    model: Any
    X: Any
    y: Any
    extras: dict[str, Any]  # the rows' weights and groups
    result: Evaluation
    other_score: tuple[str, Evaluation] | None

    @property
    def known(self) -> dict[str, Any]:
        """The arguments of the functions that judge a model on rows it has not seen."""
        return {
            "model": self.model,
            "X": self.X,
            "y": self.y,
            "held_out": self.result.rows == TEST,
            **self.extras,
        }

    @property
    def leading(self) -> tuple[str, Evaluation]:
        """The rows that the headline scores come from, in words, and those scores."""
        return self.other_score or (f"{self.result.n_rows:,} {self.result.rows} rows", self.result)

    @cached_property
    def ranking(self) -> Importances:
        return importances(**self.known, max_rows=ROWS_FOR_REPORT)

    def take(self, positions: Array) -> Any:
        return _safe_indexing(self.X.tocsr() if hasattr(self.X, "tocsr") else self.X, positions)

    def choose(self, count: int) -> Array:
        """The places in `result` of at most so many of the scored rows."""
        return sample_rows(self.result.n_rows, count)

    def sample(self, count: int) -> Any:
        return self.take(self.result.positions[self.choose(count)])

    def describe(self) -> str:
        what = f"one of {self.model.n_classes_} classes" if self.result.by_class else "a number"
        return (
            f"A forest of {len(self.model):,} trees that predicts {what} from "
            f"{self.model.n_features_in_:,} columns, judged on {self.leading[0]}."
        )
