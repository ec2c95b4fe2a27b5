import pickle

import numpy as np
import pytest
from samples import make_frame
from sklearn import metrics
from sklearn.dummy import DummyClassifier

from quickwood import RandomForestClassifier, RandomForestRegressor, evaluate

RNG = np.random.default_rng(0)
FRAME, SIGNAL = make_frame(RNG, 900)
SIGNAL = SIGNAL + RNG.normal(size=900)
X, NEW = FRAME[:400], FRAME[400:]
TARGETS = {
    "two": np.where(SIGNAL > 4, "yes", "no"),
    "four": np.digitize(SIGNAL, [1, 3, 5]),
    "values": SIGNAL,
}


def fit(task):
    y, kind = TARGETS[task], RandomForestRegressor if task == "values" else RandomForestClassifier
    return kind(40, oob_score=True, random_state=0).fit(X, y[:400]), y[:400], y[400:]


def by_scikit_learn(model, X, y, weights):
    guess, how = model.predict(X), {"sample_weight": weights}
    if not hasattr(model, "classes_"):
        names = {
            "r2": "r2_score",
            "mae": "mean_absolute_error",
            "mse": "mean_squared_error",
            "rmse": "root_mean_squared_error",
        }
        return {name: getattr(metrics, full)(y, guess, **how) for name, full in names.items()}
    shares, is_it = model.predict_proba(X), y[:, None] == model.classes_
    scored = slice(1, 2) if len(model.classes_) == 2 else slice(None)
    found = metrics.precision_recall_fscore_support(y, guess, average=None, zero_division=0, **how)
    return {
        "accuracy": metrics.accuracy_score(y, guess, **how),
        "log_loss": metrics.log_loss(y, shares, **how),
        "auc": metrics.roc_auc_score(is_it[:, scored], shares[:, scored], **how),
        "average_precision": metrics.average_precision_score(
            is_it[:, scored], shares[:, scored], **how
        ),
        **{name: found[i][scored].mean() for i, name in enumerate(["precision", "recall", "f1"])},
    }


@pytest.mark.parametrize("weights", [None, NEW["count"].to_numpy()])
@pytest.mark.parametrize("task", TARGETS)
def test_scores_match_scikit_learn(task, weights):
    model, _, y = fit(task)
    result = pickle.loads(pickle.dumps(evaluate(model, NEW, y, sample_weight=weights)))
    assert result.scores == pytest.approx(by_scikit_learn(model, NEW, y, weights))
    if task != "values":
        guessing = by_scikit_learn(DummyClassifier().fit(NEW, y, weights), NEW, y, weights)
        assert {name: s.baseline for name, s in result.scores.items()} == pytest.approx(guessing)
        expected = metrics.confusion_matrix(y, model.predict(NEW), sample_weight=weights)
        np.testing.assert_allclose(result.confusion_matrix, expected)
        recalls = [scores["recall"] for scores in result.by_class.values()]
        np.testing.assert_allclose(recalls, expected.diagonal() / expected.sum(axis=1))


@pytest.mark.parametrize("task", TARGETS)
def test_errors_match_a_bootstrap(task):
    model, _, y = fit(task)
    rng, rows = np.random.default_rng(0), model.encode(NEW)
    draws = [evaluate(model, NEW, y, sample_weight=rng.poisson(1, len(rows))) for _ in range(150)]
    for name, score in evaluate(model, NEW, y).scores.items():
        assert score.error == pytest.approx(np.std([draw.scores[name] for draw in draws]), rel=0.2)


def test_copies_of_a_row_count_once_if_they_are_a_group():
    (model, _, y), rows = fit("values"), np.arange(500).repeat(4)
    error = evaluate(model, NEW, y).mae.error
    assert evaluate(model, NEW.iloc[rows], y[rows], groups=rows).mae.error == pytest.approx(error)


@pytest.mark.parametrize("task", TARGETS)
def test_training_rows_are_scored_out_of_bag_unless_told(task):
    model, y, _ = fit(task)
    honest, flattering = evaluate(model, X, y), evaluate(model, X, y, oob=False)
    name = "r2" if task == "values" else "accuracy"
    assert (honest.rows, honest.scores[name]) == ("out-of-bag", pytest.approx(model.oob_score_))
    assert (flattering.rows, flattering.scores[name]) == (
        "training",
        pytest.approx(model.score(X, y)),
    )
    assert "say little" in str(flattering)


def test_the_verdict_on_the_gap():
    model, y, new_y = fit("values")
    usual, drifted = (evaluate(model, NEW, new_y + shift, train=(X, y)) for shift in (0, 1))
    assert (usual.gap_matters, "no fault" in usual.verdict) == (False, True)
    assert (drifted.gap_matters, "harder than" in drifted.verdict) == (True, True)
    noise = np.random.default_rng(1).random(900) < 0.1
    memorised = evaluate(
        RandomForestClassifier(random_state=0).fit(X, noise[:400]),
        NEW,
        noise[400:],
        train=(X, noise[:400]),
    )
    assert (memorised.gap_matters, "noise" in memorised.verdict) == (True, True)


def test_test_rows_that_lack_a_class_or_bring_a_new_one():
    model, _, y = fit("four")
    y = np.where(y == 0, 7, y)
    result = evaluate(model, NEW, y)
    assert list(result.by_class) == [0, 1, 2, 3, 7]
    assert result.f1 == pytest.approx(metrics.f1_score(y, model.predict(NEW), average="macro"))
    assert "guessing" in str(evaluate(model, NEW[:1], y[:1] * 0))
    with pytest.raises(ValueError, match="none of the model's classes"):
        evaluate(model, NEW, y.astype(str))


def test_several_outputs_are_scored_one_at_a_time():
    Y = np.c_[SIGNAL, SIGNAL**2]
    model = RandomForestRegressor(10).fit(X, Y[:400])
    expected = metrics.r2_score(Y[400:, 1], model.predict(NEW)[:, 1])
    assert evaluate(model, NEW, Y[400:], output=1).r2 == pytest.approx(expected)
    with pytest.raises(ValueError, match="pass output=0"):
        evaluate(model, NEW, Y[400:])


def test_one_lucky_row_of_a_rare_class_does_not_beat_guessing():
    noise = np.random.default_rng(0).normal(size=(2, 200, 3))
    model = RandomForestClassifier(30).fit(noise[0], np.arange(200) % 2)
    is_luckiest = np.arange(200) == model.predict_proba(noise[1])[:, 1].argmax()
    result = evaluate(model, noise[1], is_luckiest.astype(int))
    assert result.auc > 0.99
    assert not result.beats_guessing


def test_most_of_the_training_rows_are_not_called_test_rows():
    model, y, _ = fit("values")
    result = evaluate(model, X[1:], y[1:])
    assert (result.rows, result.share_seen) == ("training", 1)
