import contextlib
import io
import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import KINDS, answers_of, fit_any, make_frame

from quickwood import (
    ModelFileError,
    RandomForestClassifier,
    RandomForestRegressor,
    export_text,
    load,
)

FRAME, SIGNAL = make_frame(np.random.default_rng(0), 300)
VERSION_1 = Path(__file__).parent / "version1"
PATH = Path("model.qwf")


def saved_and_loaded(model):
    model.save(PATH)
    return load(PATH)


def members_of(model):
    model.save(PATH)
    with zipfile.ZipFile(PATH) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(members):
    with zipfile.ZipFile(PATH, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return PATH


def with_header(members, **changes):
    return members | {"model.json": json.dumps(json.loads(members["model.json"]) | changes)}


@pytest.fixture
def small():
    return fit_any("RandomForestClassifier", FRAME[:60], SIGNAL[:60], n_estimators=3, max_depth=3)


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [(kind, {}) for kind in KINDS]
    + [
        (
            "RandomForestClassifier",
            {"min_samples_leaf": 9, "voting": "hard", "class_weight": {"a": 2.5}},
        ),
        ("RandomForestClassifier", {"ccp_alpha": 0.01, "oob_score": True, "n_estimators": 50}),
        (
            "ExtraTreesRegressor",
            {"criterion": "absolute_error", "max_leaf_nodes": 9, "monotonic_cst": [1, 0, 0, 0, 0]},
        ),
        ("IsolationForest", {"contamination": 0.1, "max_features": 2}),
    ],
)
def test_a_loaded_model_is_the_saved_one(kind, parameters):
    model = fit_any(kind, FRAME, SIGNAL, **parameters)
    loaded = saved_and_loaded(model)
    assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
    np.testing.assert_array_equal(answers_of(loaded, FRAME), answers_of(model, FRAME))
    for name in "classes_", "feature_names_in_", "feature_importances_", "oob_score_", "offset_":
        np.testing.assert_array_equal(getattr(loaded, name, 0), getattr(model, name, 0))
    for a, b in zip(*(getattr(m, "estimators_", [m]) for m in (loaded, model)), strict=True):
        for name in "value", "impurity", "n_node_samples", "weighted_n_node_samples":
            np.testing.assert_array_equal(getattr(a.tree_, name), getattr(b.tree_, name))
    first = PATH.read_bytes()
    loaded.save(PATH)
    assert PATH.read_bytes() == first


@pytest.mark.parametrize(
    "y",
    [
        SIGNAL > 3,
        np.float32(SIGNAL // 2),
        np.c_[SIGNAL > 3, SIGNAL // 2],
        pd.Series(SIGNAL // 2).astype(str),
    ],
)
def test_labels_keep_their_type(y):
    model = RandomForestClassifier(3, max_depth=4).fit(FRAME, y)
    np.testing.assert_array_equal(
        saved_and_loaded(model).predict(FRAME), model.predict(FRAME), strict=True
    )


def test_a_loaded_forest_grows_on_as_if_never_saved():
    whole = RandomForestRegressor(60, oob_score=True, random_state=0).fit(FRAME, SIGNAL)
    loaded = saved_and_loaded(
        RandomForestRegressor(9, warm_start=True, random_state=0).fit(FRAME, SIGNAL)
    )
    loaded.set_params(n_estimators=60, oob_score=True).fit(FRAME, SIGNAL)
    np.testing.assert_array_equal(loaded.oob_prediction_, whole.oob_prediction_)


def test_a_forest_that_compresses_extremely_well_still_loads(monkeypatch):
    monkeypatch.setattr("quickwood.formats.archive.ALWAYS_ALLOWED", 0)
    x = np.arange(300.0)[:, None]
    model = RandomForestRegressor(300, bootstrap=False).fit(x, x[:, 0])
    np.testing.assert_array_equal(saved_and_loaded(model).predict(x), x[:, 0])


@pytest.mark.parametrize("n_rows", [12, 300])
def test_unique_text_stays_out_of_the_file(n_rows):
    table = FRAME[:n_rows].assign(
        email=[f"person{min(i, n_rows - 3)}@example.org" for i in range(n_rows)]
    )
    model = RandomForestRegressor(9, max_features=1, random_state=0).fit(table, SIGNAL[:n_rows])
    assert not any(b"example.org" in content for content in members_of(model).values())
    np.testing.assert_array_equal(load(PATH).predict(table), model.predict(table))


def test_nothing_that_has_an_entry_for_each_training_row_is_kept():
    big, signal = make_frame(np.random.default_rng(1), 20_000)
    model = RandomForestRegressor(40, max_depth=1, oob_score=True).fit(
        big, signal, np.linspace(1, 2, 20_000)
    )
    assert sum(map(len, members_of(model).values())) < 10_000
    with pytest.raises(AttributeError, match="keeps no weights"):
        _ = load(PATH).estimators_samples_


def test_a_failed_save_leaves_the_old_file_whole(small, monkeypatch):
    PATH.write_text("old")

    def fail(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space.*model.qwf"):
        small.save(PATH)
    assert (os.listdir(), PATH.read_text()) == (["model.qwf"], "old")


def test_saving_over_a_private_file_keeps_it_private(small):
    PATH.touch(0o600)
    small.save(PATH)
    assert PATH.stat().st_mode & 0o777 == 0o600


def test_foreign_files_are_refused(small):
    other_zip = io.BytesIO()
    np.savez(other_zip, a=[1])
    for content in b"", b"a,b\n1,2\n", pickle.dumps(small), other_zip.getvalue():
        PATH.write_bytes(content)
        with pytest.raises(ModelFileError, match="not a quickwood model"):
            load(PATH)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": 2}, "newer"),
        ({"estimator": "os.system"}, "does not know"),
        ({"estimator": "DecisionTreeRegressor", "parameters": {}}, "do not suit"),
        ({"n_nodes": 10**15}, "is_split has"),
        ({"n_features": 10**12}, "out of range"),
        ({"columns": []}, "lacks its table"),
        ({"outputs": [{"dtype": "U", "labels": ["a"]}]}, "out of range"),
        ({"origins": []}, "damaged"),
        ({"parameters": {"n_jobs": "many"}}, "n_jobs"),
    ],
)
def test_a_header_that_lies_is_refused_by_cause(small, changes, cause):
    with pytest.raises(ModelFileError, match=cause):
        load(repack(with_header(members_of(small), **changes)))


def test_a_file_that_unpacks_to_an_absurd_size_is_refused(small):
    with pytest.raises(ModelFileError, match="claims to unpack"):
        load(repack(members_of(small) | {"places": bytes(2**26)}))


def test_every_cut_and_flipped_bit_is_refused(small):
    small.save(PATH)
    content, rng = PATH.read_bytes(), np.random.default_rng(0)
    for at in [
        *range(50),
        *rng.integers(0, len(content), 500),
        *range(len(content) - 50, len(content)),
    ]:
        flipped = bytearray(content)
        flipped[at] ^= 1 << rng.integers(8)
        for damaged in content[:at], flipped:
            PATH.write_bytes(damaged)
            with pytest.raises(ModelFileError):
                load(PATH)


def mutated(value, rng):
    if isinstance(value, dict | list) and value and rng.random() < 0.85:
        key = (
            list(value)[rng.integers(len(value))]
            if isinstance(value, dict)
            else rng.integers(len(value))
        )
        value[key] = mutated(value[key], rng)
        return value
    strange = [None, True, -1, 0, 1, 2, 10**9, 10**30, 0.5, "u1", "f8", "text", [], [0], {}]
    return strange[rng.integers(len(strange))]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "kind",
    [
        "RandomForestClassifier",
        "DecisionTreeRegressor",
        "IsolationForest",
        "RandomForestQuantileRegressor",
    ],
)
def test_a_fuzzed_file_is_refused_or_safe_to_use(kind):
    parameters = {"max_depth": 2, "max_samples_leaf": 4} if "Quantile" in kind else {}
    model, rng = fit_any(kind, FRAME[:40], SIGNAL[:40], **parameters), np.random.default_rng(0)
    if hasattr(model, "calibrate"):
        model.calibrate(FRAME[40:], model.predict(FRAME[40:]), held_out=True)
    members = members_of(model)
    n_loaded, n_rounds = 0, int(os.environ.get("QUICKWOOD_FUZZ_ROUNDS", 400))
    for _ in range(n_rounds):
        name = rng.choice([name for name in members if members[name]])
        content = np.frombuffer(members[name], np.uint8).copy()
        content[rng.integers(len(content), size=rng.integers(1, 3))] = rng.choice(
            [0, 1, 3, 255, rng.integers(256)]
        )
        change = {name: content.tobytes()}
        if rng.random() < 0.4:
            change = {"model.json": json.dumps(mutated(json.loads(members["model.json"]), rng))}
        try:
            model = load(repack(members | change))
        except ModelFileError:
            continue
        n_loaded += 1
        with contextlib.suppress(ValueError):  # its columns may no longer be the frame's
            assert len(answers_of(model, FRAME)) == len(FRAME)
        assert export_text(getattr(model, "estimators_", [model])[-1])
    assert 0 < n_loaded < n_rounds


@pytest.mark.parametrize("kind", KINDS)
def test_files_of_version_1_keep_opening(kind):
    expected = json.loads((VERSION_1 / "expected.json").read_text())
    model = load(VERSION_1 / f"{kind}.qwf")
    assert type(model).__name__ == kind
    # The last digit of a power may differ between libraries of mathematics.
    np.testing.assert_allclose(
        answers_of(model, expected["rows"]),
        expected[kind],
        rtol=1e-15 if kind == "IsolationForest" else 0,
    )


def test_calibrations_of_version_1_keep_opening():
    expected = json.loads((VERSION_1 / "expected.json").read_text())
    model, rows = load(VERSION_1 / "calibrated.qwf"), expected["rows"]
    for method, answers in expected["calibrated"].items():
        np.testing.assert_allclose(getattr(model, method)(rows), answers, rtol=1e-12)
    intervals = load(VERSION_1 / "RandomForestQuantileRegressor.qwf").predict_interval(rows)
    np.testing.assert_allclose(intervals, expected["intervals"], atol=1e-9)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_replaced(small):
    os.mkfifo(PATH)
    with pytest.raises(OSError, match="not an ordinary file"):
        small.save(PATH)
    assert PATH.is_fifo()


def test_a_foreign_archive_that_is_damaged_too():
    content = repack({"other.txt": "text"}).read_bytes()
    PATH.write_bytes(content.replace(b"PK\1\2", b"PK\1\3"))
    with pytest.raises(ModelFileError, match="damaged"):
        load(PATH)
