"""How good a model is, how sure that is, and how good guessing would be."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..analysis.metrics import Influenced, Sample, of_classes, of_one_class, of_values
from ..analysis.out_of_bag import Unseen
from ..analysis.thresholds import choose_positive
from ..estimators.bagged import Bagged
from ..estimators.growing import Supervised
from ..estimators.recall import recall
from ..forest.predict import by_output
from ..kernels.language.memory import Array
from ..table.groups import read_groups
from ..table.overlap import MOSTLY, share_seen
from .models import fitted_model
from .scores import OUT_OF_BAG, TEST, TRAINING, Evaluation, Score

ORDER = "accuracy", "precision", "recall", "f1", "auc", "average_precision", "log_loss"


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    oob: bool | None = None,
    train: tuple[Any, ...] | None = None,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
    positive: Any = None,
    output: int | None = None,
) -> Evaluation:
    """Score a forest or tree on some rows, with sampling errors and beside a trivial baseline.

    Parameters
    ----------
    oob : bool or None
        Whether X and y are the training rows, to be judged by the trees that did not see them.
        None does so whenever it can, and the result says what it did. That takes all the training
        rows, in their order.

    train : (X, y), or with sample_weight and groups after those
        The training rows, to show the gap between them and X, and to say whether it matters.

    sample_weight, groups
        How much each row counts, and which rows belong together and so count as one sample.

    positive
        Of two classes, the one whose precision, recall and so on are given. By default it is a
        forest's `positive_class_`, or the second of two numbers, or the rarer text. With more
        classes these scores are plain means over them.

    output : int
        Which output to score, if there are several.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from quickwood import RandomForestClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> result = evaluate(RandomForestClassifier(random_state=0).fit(X, y), X, y)
    >>> print(result.rows, result.accuracy > 0.95, round(result.accuracy.baseline, 2))
    out-of-bag True 0.4
    """
    forest = fitted_model(model, Supervised)
    is_implied = output is None and forest.n_outputs_ == 1
    if not is_implied and output not in range(forest.n_outputs_):
        raise ValueError(f"The model has {forest.n_outputs_} output(s): pass output=0, or another.")
    result = _evaluate(forest, oob, positive, output or 0, X, y, sample_weight, groups)
    if train is None:
        return result
    if not isinstance(train, tuple | list) or not 2 <= len(train) <= 4:
        raise ValueError("train must be the training rows and their targets, as a pair (X, y).")
    how = result.positive, output or 0
    fitted = replace(_evaluate(forest, False, *how, *train), rows=TRAINING)
    unseen = _evaluate(forest, None, *how, *train) if result.rows == TEST else fitted
    return replace(result, train=fitted, oob=unseen if unseen.rows == OUT_OF_BAG else None)


def _evaluate(
    model: Any,
    oob: bool | None,
    positive: Any,
    output: int,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
) -> Evaluation:
    data = model._read_known(X, y, sample_weight)
    is_training = model._learned_from(data)
    seen = 0.0 if is_training else share_seen(model._sketch, data)
    rows = TRAINING if is_training or seen > MOSTLY else TEST
    if oob or (oob is None and is_training and getattr(model, "bootstrap", False)):
        advice = "To score other rows, leave oob out."
        unseen, _ = recall(fitted_model(model, Bagged), data, sample_weight, groups, advice)
        rows, answers = OUT_OF_BAG, model._answers_for(unseen)
        if groups is None:
            groups = unseen.groups()
    else:
        answers = model._answers_for(Unseen(model._voters(), None, data.X, model.n_jobs))
    kept = np.flatnonzero(data.counted & ~np.isnan(answers[:, 0]))
    if not len(kept):
        raise ValueError("Every tree saw every row, so none can be scored. Grow more trees.")
    weights = np.ones(len(kept)) if data.weights is None else data.weights[kept]
    numbers = read_groups(groups, len(answers))
    sample = Sample(weights / weights.sum(), None if numbers is None else numbers[kept])
    truth = data.targets.columns[output, kept]
    if not data.targets.classes:
        guesses = answers[kept, output], np.full(len(kept), sample.weights @ truth)
        scores = _compare(sample, *(of_values(sample, truth, guess) for guess in guesses))
        return Evaluation(
            rows, len(kept), scores, kept, weights, truth, guesses[0], share_seen=seen
        )
    classes, counts = data.targets.classes[output], None if data.weights is None else weights
    guess = model._decide(answers[kept])[:, output]
    shares = by_output(model._forest, model._probabilities(answers[kept]))[output]
    index = None
    if shares.shape[1] == 2:
        wanted = getattr(model, "positive_class_", None) if positive is None else positive
        index = choose_positive(classes[:2], np.bincount(truth, minlength=2), wanted)
    shares = np.pad(shares, [(0, 0), (0, len(classes) - shares.shape[1])])
    scores, by_class = _score_classes(sample, truth, guess, shares, index)
    confusion = np.bincount(truth * len(classes) + guess, counts, len(classes) ** 2)
    return Evaluation(
        rows,
        len(kept),
        scores,
        positions=kept,
        weights=weights,
        actual=classes[truth],
        predicted=classes[guess],
        probabilities=shares,
        by_class=dict(zip(classes.tolist(), by_class, strict=True)),
        confusion_matrix=confusion.reshape(len(classes), -1),
        positive=None if index is None else classes.tolist()[index],
        share_seen=seen,
    )


def _score_classes(
    sample: Sample, truth: Array, guess: Array, shares: Array, positive: int | None
) -> tuple[dict[str, Score], list[dict[str, Score]]]:
    """The baseline always names the commonest class, and gives each class its share of the rows."""
    prior = np.bincount(truth, sample.weights, shares.shape[1])
    rivals = (
        (guess, shares),
        (np.full(len(truth), prior.argmax()), np.broadcast_to(prior, shares.shape)),
    )
    overall, by_class = [of_classes(sample, truth, *rival) for rival in rivals], []
    sums: list[dict[str, Any]] = [defaultdict(lambda: (0.0, 0.0, 0)) for _ in rivals]
    for label in range(shares.shape[1]):
        is_it = truth == label
        found = [of_one_class(sample, is_it, g == label, s[:, label]) for g, s in rivals]
        by_class.append(_compare(sample, *found))
        if label == positive or (positive is None and (is_it.any() or label in guess)):
            for total, scores in zip(sums, found, strict=True):
                for name, (value, influences) in scores.items():
                    values, moves, count = total[name]
                    if not np.isnan(value):
                        total[name] = values + value, moves + influences, count + 1
    for scores, total in zip(overall, sums, strict=True):
        for name, (values, moves, count) in total.items():
            scores[name] = Influenced(values / (count or np.nan), moves / (count or np.nan))
    compared = _compare(sample, *overall)
    return {name: compared[name] for name in ORDER}, by_class


def _compare(
    sample: Sample, scores: dict[str, Influenced], baselines: dict[str, Influenced]
) -> dict[str, Score]:
    return {
        name: Score(score.value, sample.error(score), baselines[name].value)
        for name, score in scores.items()
    }
