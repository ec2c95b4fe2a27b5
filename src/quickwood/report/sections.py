"""A report's five questions, and their answers."""

from dataclasses import replace

import numpy as np

from .. import plot
from ..analysis.convergence import measure_disagreement
from ..estimators.recall import unseen_rows
from ..forest.sparse import as_dense
from ..inspection.convergence import oob_curve
from ..inspection.dependence import partial_dependence
from ..inspection.evaluation import evaluate
from ..inspection.neighbours import outlier_scores
from ..inspection.scores import TEST, title_of
from ..inspection.shap import shap_values
from ..inspection.text import show_value
from .figures import Picture, Section, Table, draw
from .quality import quality
from .subject import ROWS_FOR_REPORT, Subject

N_RANKED, N_CURVES, N_ODD_ROWS = 12, 4, 10
ROWS_FOR_CURVES, LEAST_EXPLAINED, MOST_EXPLAINED = 500, 24, 300
SHAP_WORK = 3e8  # rows x nodes x classes that take a few seconds
NOTICEABLE_GAIN = 0.005  # in R², or its like for the Brier score


def write_sections(subject: Subject) -> list[Section]:
    return [write(subject) for write in (quality, _overfitting, _trees, _drivers, _odd_rows)]


def _overfitting(subject: Subject) -> Section:
    question, (words, unseen) = "Does it overfit?", subject.leading
    if subject.result.rows == TEST:
        answer = "These scores come from test rows, so any overfitting is already counted in them."
        advice = "A report on the training rows shows the size of the gap."
        return Section(question, answer, None, [advice])
    chosen = subject.choose(ROWS_FOR_REPORT)
    X, y = subject.take(subject.result.positions[chosen]), subject.result.actual[chosen]
    fitted = evaluate(subject.model, X, y, oob=False, positive=unseen.positive)
    both = replace(unseen, train=fitted, oob=subject.result if subject.other_score else None)
    columns = [("Training rows", fitted), ("Out of bag", subject.result)]
    if subject.other_score:
        columns.append((words.capitalize(), unseen))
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
    is_enough = bool(gain < NOTICEABLE_GAIN)
    if is_enough:
        answer = f"Yes, {count:,} are enough."
    elif gain < 4 * NOTICEABLE_GAIN:
        answer = "More would help a little."
    else:
        answer = "More would help."
    paragraphs = []
    if not np.isnan(gain):
        amount = "under 0.1" if gain < 0.001 else f"about {100 * gain:.1f}"
        paragraphs.append(
            "On a scale where guessing scores 0 and perfect predictions 100, endlessly many trees "
            f"would add {amount}."
        )
    paragraphs.append("More trees never cause overfitting; they only cost time.")
    caption = "Once the line is flat, more trees cost time and gain nothing."
    pictures = [draw(plot.oob_curve, curve, caption)]
    return Section("Does it have enough trees?", answer, is_enough, paragraphs, pictures=pictures)


def _drivers(subject: Subject) -> Section:
    ranked, clear = subject.ranking.ranked(), list(subject.ranking.significant())
    answer = f"Mostly {_listed(clear[:3])}." if clear else "No column clearly matters."
    paragraph = (
        f"{len(clear):,} of the {len(ranked):,} columns clearly matter. That describes the model, "
        f"and does not show that changing a column would change the outcome. Columns that stand in "
        f"for each other share their importance."
    )
    n_bars = min(len(ranked), N_RANKED) + 2
    caption = "How much worse the trees do when a column is shuffled."
    pictures = [
        draw(plot.importances, subject.ranking, caption, n_bars, top=N_RANKED),
        _effects(subject, n_bars),
    ]
    pictures += filter(None, (_dependence(subject, name) for name in clear[:N_CURVES]))
    return Section("What drives it?", answer, None, [paragraph], pictures=pictures)


def _effects(subject: Subject, n_bars: int) -> Picture:
    forest, positive = subject.model._forest, subject.result.positive
    path_cost = max(forest.coverage.most_features / 16, 1)
    work_a_row = len(forest.nodes.values) * forest.n_channels**0.5 * path_cost
    n_rows = int(np.clip(SHAP_WORK / work_a_row, LEAST_EXPLAINED, MOST_EXPLAINED))
    explained = shap_values(subject.model, subject.sample(n_rows))
    caption = "Each dot is a row: how far a low or high cell moved its prediction."
    return draw(plot.shap_summary, explained, caption, n_bars, output=positive, top=N_RANKED)


def _dependence(subject: Subject, name: str) -> Picture | None:
    some = subject.sample(ROWS_FOR_CURVES)
    if np.isnan(as_dense(subject.model.encode(some)[:, subject.model._schema.find([name])])).all():
        return None
    found = partial_dependence(subject.model, some, name, grid_resolution=40)
    positive = subject.result.positive
    if positive is not None and found.output_names != [str(positive)]:
        found = replace(found, average=1 - found.average, output_names=[str(positive)])
    caption = f"The mean prediction as {name} changes and all else stays."
    return draw(plot.partial_dependence, found, caption)


def _odd_rows(subject: Subject) -> Section:
    result, schema = subject.result, subject.model._schema
    scores = outlier_scores(**subject.known)[result.positions]
    is_miss = result.predicted != result.actual
    order = np.argsort(-np.where(is_miss, scores, -np.inf), kind="stable")
    worst = order[: min(N_ODD_ROWS, is_miss.sum())]
    question = "Which rows look wrong?"
    if not len(worst):
        return Section(question, "None: every row is predicted rightly.", None)
    positions, columns = result.positions[worst], schema.find(list(subject.ranking.ranked())[:3])
    numbers = as_dense(subject.model.encode(subject.take(positions)))
    names = getattr(subject.X, "index", None)
    names = positions if names is None or callable(names) else names[positions]
    said = [show_value(value) for value in result.predicted[worst]]
    if result.probabilities is not None:
        places = list(map(list(result.by_class).index, result.predicted[worst].tolist()))
        chances = result.probabilities[worst, places]
        said = [f"{name} ({chance:.0%})" for name, chance in zip(said, chances, strict=True)]
    columns = [i for i in columns if not schema[i].is_private]  # names and addresses stay out
    cells = [map(show_value, schema[i].values_of(numbers[:, i])) for i in columns]
    recorded = map(show_value, result.actual[worst])
    rows = list(zip(map(str, names), recorded, said, *cells, strict=True))
    table = Table(["Row", "Recorded", "Predicted", *(schema.labels[i] for i in columns)], rows)
    paragraph = (
        "Trees that never saw these rows disagree most with what was recorded for them. Each may "
        "be a mistake in the data, or just an unusual case."
    )
    first = _listed([row[0] for row in rows[:3]])
    answer = f"Check {'row' if len(rows) == 1 else 'rows'} {first} first."
    return Section(question, answer, None, [paragraph], [table])


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
