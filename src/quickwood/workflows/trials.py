"""Keep score of the settings that a search has tried."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

from ..analysis.out_of_bag import Unseen
from ..estimators.recall import recall_as_weighed
from ..inspection.scoring import Scorer, find_mistakes
from ..kernels.language.memory import Array
from .families import Family, Parameters, Rows, identify, sort_into_families, with_settings


@dataclass(eq=False)
class Trial:
    parameters: Parameters
    scores: list[float] = field(default_factory=list)  # on each fold
    seconds: list[float] = field(default_factory=list)  # its share of each fit
    mistakes: list[Array] = field(default_factory=list)  # marks the rows of each fold, if asked

    @property
    def score(self) -> float:
        return sum(self.scores) / len(self.scores)

    def errs_more_than(self, other: "Trial") -> bool:
        """By more than a standard error, which comes from the rows on which they differ."""
        mine, theirs = np.concatenate(self.mistakes), np.concatenate(other.mistakes)
        return bool(mine.sum() - theirs.sum() > np.sqrt(np.count_nonzero(mine != theirs)))


@dataclass
class Trials:
    estimator: Any
    rows: Rows
    scorer: Any
    folds: Sequence[Any] | None  # pairs of training and test rows; None scores out of bag
    guards_accuracy: bool  # passes over settings that err more than the first
    bar: Any

    def __post_init__(self) -> None:
        self.done: list[Trial] = []
        self.passed_over: list[Trial] = []
        self._kept: dict[Any, Any] = {}  # the forest of the best trial, by its settings

    @property
    def best(self) -> Trial:
        return max(self.done, key=lambda trial: -np.inf if np.isnan(trial.score) else trial.score)

    def attempt(self, candidates: Sequence[Parameters], forest: Parameters | None = None) -> None:
        """Score some settings. If they can be cut from the `forest` of the best trial, say so."""
        trials, before = [Trial(candidate) for candidate in candidates], list(self.done)
        for family in sort_into_families(self.estimator, candidates):
            loosest = family.loosest([] if forest is None else [forest])
            for fold in self.folds or [None]:
                grown = self._score(family, loosest, fold, trials)
            members = [trials[number] for number in family.numbers]
            if self.guards_accuracy and before:
                self.passed_over += [each for each in members if each.errs_more_than(before[0])]
            self.done = before + [t for t in trials if t.scores and t not in self.passed_over]
            if not self.folds and self.best in members:
                self._kept = {identify(loosest): grown}

    def _score(self, family: Family, loosest: Any, fold: Any, trials: list[Trial]) -> Any:
        start = time.perf_counter()
        if fold is None:
            judged, grown = self.rows, self._fit(loosest)
            seconds = time.perf_counter() - start
            unseen, data = recall_as_weighed(grown, *judged, otherwise="Or pass cv.")
        else:
            judged, grown = self.rows.take(fold[1]), self._grow(loosest, self.rows.take(fold[0]))
            seconds = time.perf_counter() - start
            data = grown._read_known(judged.X, judged.y, judged.sample_weight)
            unseen = Unseen(grown._voters(), None, data.X, grown.n_jobs)
        self.last_settings = grown._fitted_settings()
        score = Scorer(self.scorer, judged.X, judged.y, data)
        for number, answers in family.answers(grown, unseen):
            trials[number].scores.append(score(grown, answers))
            trials[number].seconds.append(seconds / len(family.numbers))
            if self.guards_accuracy:
                is_wrong = find_mistakes(unseen.forest, answers, data)
                trials[number].mistakes.append(is_wrong & data.counted)
        self.bar.update()
        return grown

    def fit_best(self) -> Any:
        return self._fit(with_settings(self.estimator, self.best.parameters))

    def _fit(self, model: Any) -> Any:
        return self._kept.get(identify(model)) or self._grow(model, self.rows)

    def _grow(self, model: Any, rows: Rows) -> Any:
        """A forest without bags has no use for groups, which the folds keep whole."""
        return clone(model).fit(*(rows if model.bootstrap else rows._replace(groups=None)))
