"""A report's five questions, and their answers."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from .. import plot
from ..analysis.convergence import measure_disagreement
from ..analysis.out_of_bag import sample_rows
from ..estimators.recall import unseen_rows
from ..forest.sparse import as_dense
from ..inspection.convergence import oob_curve
from ..inspection.dependence import partial_dependence
from ..inspection.evaluation import evaluate
from ..inspection.importances import Importances, importances
from ..inspection.neighbours import outlier_scores
from ..inspection.scores import TEST, Evaluation, title_of
from ..inspection.shap import shap_values
from ..inspection.text import show_value
from ..kernels.language.memory import Array
from .figures import Picture, Section, Table, draw

N_RANKED, N_CURVES, N_ODD_ROWS = 12, 4, 10
ROWS_FOR_RANKING, ROWS_FOR_CURVES, MOST_EXPLAINED = 20_000, 500, 300
SHAP_WORK = 3e8  # rows x nodes x classes that take a few seconds
NOTICEABLE_GAIN = 0.005  # in R², or its like for the Brier score
MEANINGS = {
    "accuracy": "share of rows predicted rightly",
    "precision": "when it names the class, how often it is right",
    "recall": "share of the class that it finds",
    "f1": "precision and recall in one number",
    "auc": "chance of ranking a row of the class above another",
    "average_precision": "precision over all thresholds",
    "log_loss": "surprise at the true class; lower is better",
    "r2": "share of the variation explained",
    "rmse": "size of the error, stressing large ones",
    "mae": "mean size of the error",
    "mse": "mean squared error",
}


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
        return {
            "model": self.model,
            "X": self.X,
            "y": self.y,
            "held_out": self.result.rows == TEST,
            **self.extras,
        }

    @property
    def leading(self) -> tuple[str, Evaluation]:
        return self.other_score or (f"{self.result.n_rows:,} {self.result.rows} rows", self.result)

    @cached_property
    def ranking(self) -> Importances:
        return importances(**self.known, max_rows=ROWS_FOR_RANKING)

    def take(self, positions: Array) -> Any:
        return _safe_indexing(self.X.tocsr() if hasattr(self.X, "tocsr") else self.X, positions)

    def sample(self, count: int) -> Any:
        return self.take(self.result.positions[sample_rows(self.result.positions >= 0, count)])

    def describe(self) -> str:
        what = f"one of {self.model.n_classes_} classes" if self.result.by_class else "a number"
        return (
            f"A forest of {len(self.model):,} trees that predicts {what} from "
            f"{self.model.n_features_in_:,} columns, judged on {self.leading[0]}."
        )


def write_sections(subject: Subject) -> list[Section]:
    return [write(subject) for write in (_quality, _overfitting, _trees, _drivers, _odd_rows)]


def _quality(subject: Subject) -> Section:
    _, result = subject.leading
    if result.by_class:
        score = result.accuracy
        answer = (
            f"It is right for {score:.1%} of rows; always naming the commonest class gets "
            f"{score.baseline:.1%}."
        )
        if result.positive is not None:
            answer += (
                f" It finds {result.recall:.0%} of the rows that are {show_value(result.positive)}."
            )
    else:
        score = result.mae
        answer = (
            f"It is off by {score.shown(score)} on average; always guessing the mean is off by "
            f"{score.shown(score.baseline)}."
        )
    rows = [(title_of(n), s, s.shown(s.baseline), MEANINGS[n]) for n, s in result.scores.items()]
    tables = [Table(["Score", "Model", "Guessing", "Meaning"], rows)]
    how = "Out of bag means that each row is judged only by the trees that never saw it. " * (
        result.rows != TEST
    )
    paragraphs = [
        result.verdict,
        f"{how}After ± comes the standard error: other such rows would mostly score within twice "
        f"that. {result.about_classes}",
    ]
    if result.confusion_matrix is None:
        caption = "Each dot is a row. The nearer the dotted line, the better the prediction."
        return Section(
            "How good is it?",
            answer,
            result.beats_guessing,
            paragraphs,
            tables,
            [draw(plot.predictions, result, caption)],
        )
    sizes = result.confusion_matrix.sum(axis=1)
    rows_by_class = [
        (show_value(name), show_value(size), scores["precision"], scores["recall"])
        for (name, scores), size in zip(result.by_class.items(), sizes, strict=True)
    ]
    tables.append(
        Table(["Class", "Rows", "Precision", "Recall"], rows_by_class, "Scores for each class")
    )
    pictures = [
        draw(
            plot.confusion_matrix,
            result,
            "What each class was taken for. The diagonal is right.",
            min(len(sizes), 15) * (len(sizes) > 10),
        ),
        draw(
            plot.calibration,
            result,
            "On the dotted line, a probability of 70% comes true 70% of the time.",
        ),
        draw(plot.roc, result, "The nearer the top left corner, the better. Guessing is dotted."),
        draw(plot.precision_recall, result, "Finding more of a class costs more false alarms."),
    ]
    return Section("How good is it?", answer, result.beats_guessing, paragraphs, tables, pictures)


def _overfitting(subject: Subject) -> Section:
    question, (words, unseen) = "Does it overfit?", subject.leading
    if subject.result.rows == TEST:
        answer = "These scores come from test rows, so any overfitting is already counted in them."
        return Section(
            question, answer, None, ["A report on the training rows shows the size of the gap."]
        )
    rows = subject.result.positions[sample_rows(subject.result.positions >= 0, ROWS_FOR_RANKING)]
    fitted = evaluate(
        subject.model,
        subject.take(rows),
        subject.result.actual[np.searchsorted(subject.result.positions, rows)],
        oob=False,
        positive=unseen.positive,
    )
    both = replace(unseen, train=fitted, oob=subject.result if subject.other_score else None)
    columns = [("Training rows", fitted), ("Out of bag", subject.result)] + [
        (words.capitalize(), unseen)
    ] * bool(subject.other_score)
    names = [name for name in ("accuracy", "auc", "r2", "mae") if name in unseen.scores]
    table = Table(
        ["Score", *(name for name, _ in columns)],
        [[title_of(n), *(each.scores[n] for _, each in columns)] for n in names],
    )
    answer = "Yes, in a way that matters." if both.gap_matters else "Not in a way that matters."
    return Section(question, answer, not both.gap_matters, [both.about_gap], [table])


def _trees(subject: Subject) -> Section:
    curve, count = oob_curve(**subject.known), len(subject.model)
    gain = measure_disagreement(*unseen_rows(**subject.known)).variance / count
    is_enough, how_much = gain < NOTICEABLE_GAIN, " a little" if gain < 4 * NOTICEABLE_GAIN else ""
    answer = f"Yes, {count:,} are enough." if is_enough else f"More would help{how_much}."
    paragraphs = ["More trees never cause overfitting; they only cost time."]
    if not np.isnan(gain):
        paragraphs.insert(
            0,
            "On a scale where guessing scores 0 and perfect predictions 100, endlessly many trees "
            f"would add {'under 0.1' if gain < 0.001 else f'about {100 * gain:.1f}'}.",
        )
    picture = draw(
        plot.oob_curve, curve, "Once the line is flat, more trees cost time and gain nothing."
    )
    return Section(
        "Does it have enough trees?",
        answer,
        bool(is_enough),
        paragraphs,
        pictures=[picture],
    )


def _drivers(subject: Subject) -> Section:
    model, ranked = subject.model, subject.ranking.ranked()
    clear = [name for name, score in ranked.items() if score > 2 * score.error]
    answer = f"Mostly {_listed(clear[:3])}." if clear else "No column clearly matters."
    paragraph = (
        f"{len(clear):,} of the {len(ranked):,} columns clearly matter. That describes the model, "
        f"and does not show that changing a column would change the outcome. Columns that stand in "
        f"for each other share their importance."
    )
    caption = "How much worse the trees do when a column is shuffled."
    pictures = [
        draw(
            plot.importances, subject.ranking, caption, min(len(ranked), N_RANKED) + 2, top=N_RANKED
        )
    ]
    work = (
        len(model._forest.nodes.values)
        * model._forest.n_channels**0.5
        * max(model._forest.coverage.most_features / 16, 1)
    )
    explained = shap_values(
        model, subject.sample(int(np.clip(SHAP_WORK / work, 24, MOST_EXPLAINED)))
    )
    caption = "Each dot is a row: how far a low or high cell moved its prediction."
    pictures.append(
        draw(
            plot.shap_summary,
            explained,
            caption,
            min(len(ranked), N_RANKED) + 2,
            output=subject.result.positive,
            top=N_RANKED,
        )
    )
    pictures += filter(None, (_dependence(subject, name) for name in clear[:N_CURVES]))
    return Section("What drives it?", answer, None, [paragraph], pictures=pictures)


def _dependence(subject: Subject, name: str) -> Picture | None:
    some = subject.sample(ROWS_FOR_CURVES)
    if np.isnan(as_dense(subject.model.encode(some)[:, subject.model._schema.find([name])])).all():
        return None
    found = partial_dependence(subject.model, some, name, grid_resolution=40)
    if subject.result.positive is not None and found.output_names != [str(subject.result.positive)]:
        found = replace(
            found, average=1 - found.average, output_names=[str(subject.result.positive)]
        )
    return draw(
        plot.partial_dependence, found, f"The mean prediction as {name} changes and all else stays."
    )


def _odd_rows(subject: Subject) -> Section:
    result, schema = subject.result, subject.model._schema
    scores = outlier_scores(**subject.known)[result.positions]
    is_miss = result.predicted != result.actual
    worst = np.argsort(-np.where(is_miss, scores, -np.inf), kind="stable")[
        : min(N_ODD_ROWS, is_miss.sum())
    ]
    question = "Which rows look wrong?"
    if not len(worst):
        return Section(question, "None: every row is predicted rightly.", None)
    positions, columns = result.positions[worst], schema.find(list(subject.ranking.ranked())[:3])
    numbers = as_dense(subject.model.encode(subject.take(positions)))
    names = getattr(subject.X, "index", None)
    names = positions if names is None or callable(names) else names[positions]
    said = [show_value(value) for value in result.predicted[worst]]
    if result.probabilities is not None:
        said = [
            f"{name} ({p:.0%})"
            for name, p in zip(said, result.probabilities[worst].max(axis=1), strict=True)
        ]
    columns = [i for i in columns if not schema[i].is_private]  # names and addresses stay out
    cells = [map(show_value, schema[i].values_of(numbers[:, i])) for i in columns]
    rows = list(
        zip(map(str, names), map(show_value, result.actual[worst]), said, *cells, strict=True)
    )
    table = Table(["Row", "Recorded", "Predicted", *(schema.labels[i] for i in columns)], rows)
    paragraph = (
        "Trees that never saw these rows disagree most with what was recorded for them. Each may "
        "be a mistake in the data, or just an unusual case."
    )
    return Section(
        question,
        f"Check {'row' if len(rows) == 1 else 'rows'} {_listed([row[0] for row in rows[:3]])} "
        f"first.",
        None,
        [paragraph],
        [table],
    )


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
