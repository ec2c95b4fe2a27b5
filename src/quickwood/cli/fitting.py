"""`quickwood fit`."""

import textwrap
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from types import SimpleNamespace

import click
import numpy as np
import pandas as pd

from .. import threads
from ..files.folders import bytes_to_fit
from ..inspection.evaluation import evaluate
from ..inspection.importances import Importances, importances
from ..inspection.scores import Evaluation
from ..inspection.text import tabulate
from ..report.subject import ROWS_FOR_REPORT
from .dataset import Dataset, read_dataset
from .doubts import find_doubts
from .inputs import open_file
from .printing import print_json
from .summary import list_facts, summarise
from .training import Learn, Trained, train

SURELY_FITS = 2**30  # bytes
N_TOP = 10
ROWS_FOR_RANKING = 5000
OUT_OF_BAG = "out_of_bag"


def fit(options: SimpleNamespace) -> None:
    with _read(options) as (data, learn):
        if not options.as_json:
            click.echo(f"{summarise(data)}\n\n{_describe_task(data, options)}")
        trained = learn(data, options)
    _conclude(data, trained, options)


def _read(options: SimpleNamespace) -> AbstractContextManager[tuple[Dataset, Learn]]:
    file, n_bytes = open_file(options), bytes_to_fit(options.data)
    if options.scheduler or (n_bytes > SURELY_FITS and n_bytes > _memory_here()):
        from .clustered import read_for_cluster

        return read_for_cluster(file, n_bytes, options)
    return nullcontext((read_dataset(file, file.whole(), options), train))


def _memory_here() -> int:
    from distributed.system import MEMORY_LIMIT

    return MEMORY_LIMIT


def _conclude(data: Dataset, trained: Trained, options: SimpleNamespace) -> None:
    model = trained.model
    scores = {"test" if holdout.times is None else "forward": s for holdout, s in trained.checks}
    # Saving keeps only one core busy, so the scores are worked out meanwhile.
    with threads.in_background(model.save, filter(None, [options.model]), 1) as saved:
        # A search has picked its settings by these very rows.
        if not (options.tune or data.is_sample):
            scores[OUT_OF_BAG] = evaluate(model, data.X, data.y, positive=trained.positive)
        n_rows = ROWS_FOR_REPORT if options.report else ROWS_FOR_RANKING  # so that the two agree
        ranking = importances(model, data.X, data.y, max_rows=n_rows, held_out=data.is_sample)
        doubts = find_doubts(data, trained, scores.get(OUT_OF_BAG), ranking)
        list(saved)
    if options.report:
        _write_report(data, trained, doubts, options)
    if options.as_json:
        facts = {
            **list_facts(data),
            "target": data.target,
            "task": "classification" if data.is_classification else "regression",
            "trees": len(model),
            "tuned": trained.tuned,
            "threshold": getattr(model, "threshold_", None),
            "positive": getattr(model, "positive_class_", None),
            "scores": {name: result.to_dict() for name, result in scores.items()},
            "importances": ranking.to_dict(),
            "warnings": doubts,
        }
        print_json(facts)
        return
    paragraphs = [
        *_describe_choices(trained),
        _compare(trained, scores),
        _top_columns(ranking),
        *(textwrap.fill(f"Take care: {doubt}", 88) for doubt in doubts),
        "\n".join(f"Wrote {path}" for path in (options.model, options.report) if path),
    ]
    click.echo("\n" + "\n\n".join(filter(None, paragraphs)))


def _write_report(
    data: Dataset, trained: Trained, doubts: list[str], options: SimpleNamespace
) -> None:
    from ..report.page import make_report

    checks = ((holdout.words, score) for holdout, score in trained.checks)
    report = make_report(
        trained.model,
        data.X,
        data.y,
        title=f"Predicting {data.target}",
        notes=doubts,
        other_score=None if data.is_sample else next(checks, None),
        positive=trained.positive,
    )
    report.save(options.report)


def _describe_task(data: Dataset, options: SimpleNamespace) -> str:
    if not data.is_classification:
        return f"Predicting {data.target!r} as a number."
    count = len(pd.unique(data.y))
    is_a_guess = data.y.dtype.kind == "i" and count > 2 and not options.task
    hint = " (--task regression takes it as a number)" if is_a_guess else ""
    return f"Predicting {data.target!r} as one of {count} classes{hint}."


def _describe_choices(trained: Trained) -> Iterator[str]:
    model = trained.model
    if trained.tuned:
        yield f"Tuned to {', '.join(f'{name} {value}' for name, value in trained.tuned.items())}."
    if getattr(model, "threshold_", None) is not None:
        yield f"It predicts {model.positive_class_} from a probability of {model.threshold_:.3g}."


def _compare(trained: Trained, scores: dict[str, Evaluation]) -> str:
    lines = [
        f"Scored on {holdout.words}, by a model that never saw them."
        for holdout, _ in trained.checks
    ]
    if OUT_OF_BAG in scores:
        lines.append("Out of bag, each row is scored by the trees that never saw it.")
    main, *others = (replace(score, rows=name.replace("_", " ")) for name, score in scores.items())
    heading = "\n".join([*lines, main.about_classes]).strip()
    return f"{heading}\n\n{main.table(others, indent=2)}\n\n{main.verdict}"


def _top_columns(ranking: Importances) -> str:
    total = np.nansum(np.maximum(ranking.values, 0))
    top = [(name, f"{s / total:.0%}") for name, s in ranking.significant().items()]
    if not top:
        return "No column clearly matters."
    return "Top columns, by their share of the importance:\n" + tabulate(top[:N_TOP], indent=2)
