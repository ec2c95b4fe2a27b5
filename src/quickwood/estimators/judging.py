"""Judge a forest of classes by rows that its trees have not seen."""

from typing import Any

import numpy as np

from ..forest.predict import by_output, largest_channels
from ..formats.fitted import Fitted
from ..kernels.language.memory import Array
from ..learn.growth import Plan
from ..table.targets import Targets
from ..table.training import TrainingSet
from .bagged import Bagged
from .parameters import with_parameters
from .recall import unseen_rows
from .tasks import Classifier


@with_parameters
class Judging(Classifier, Bagged):
    def _plan_growth(self, all_rows: TrainingSet) -> Plan:
        sizes = all_rows.targets.output_sizes
        if self.oob_score and len(sizes) > 1 and (len(set(sizes)) > 1 or sizes[0] > 2):
            raise ValueError(
                "The type of target cannot be used to compute OOB estimates: several outputs must "
                "all have two classes."
            )
        return super()._plan_growth(all_rows)

    def _keep_out_of_bag(
        self, answers: Array, targets: Targets, scored: Array, metric: Any
    ) -> None:
        shares = by_output(self._forest, answers)
        self.oob_decision_function_ = shares[0] if len(shares) == 1 else np.stack(shares, axis=-1)
        truth, guess = targets.columns.T[scored], largest_channels(self._forest, answers)[scored]
        if metric and scored.any():
            self.oob_score_ = metric(self._labels(truth), self._labels(guess))
        elif scored.any():
            self.oob_score_ = float(np.mean((truth == guess).all(axis=1)))

    def _judge(
        self, X: Any, y: Any, held_out: bool, sample_weight: Any, groups: Any
    ) -> tuple[Array, Array, Array]:
        """The shares, labels and weights of the rows that count and that some tree has not seen."""
        self._need_one_output()
        unseen, data = unseen_rows(self, X, y, held_out, sample_weight, groups)
        shares = unseen.answers()
        labels = data.targets.columns[0]
        (classes,) = data.targets.classes or []
        if len(classes) > self.n_classes_:
            raise ValueError(f"y has the class {classes.tolist()[-1]!r}, which training lacked.")
        kept = data.counted & ~np.isnan(shares[:, 0])
        if len(np.unique(labels[kept])) < 2:
            raise ValueError("This needs rows of two classes or more that some tree has not seen.")
        weights = np.ones(len(kept)) if data.weights is None else data.weights
        return shares[kept], labels[kept], weights[kept]

    def _need_one_output(self) -> None:
        if len(self._fitted_forest().output_sizes) > 1:
            raise ValueError(f"This needs a model of one output, not {self.n_outputs_}.")

    def _restore_table(self, fitted: Fitted, name: str, shape: tuple[int, ...]) -> Array | None:
        if name not in fitted.tables:
            return None
        self._need_one_output()
        return fitted.tables[name].reshape(shape)
