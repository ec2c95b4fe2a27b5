import numpy as np
import pytest
from scipy.sparse import random_array

from quickwood import RandomForestClassifier
from quickwood.forest import sparse


@pytest.mark.parametrize("jumps", [True, False])
def test_sparse_rows_reach_the_leaves_of_dense_ones(jumps, monkeypatch):
    monkeypatch.setattr(sparse.Jumps, "beats_walking", lambda *_: jumps)
    monkeypatch.setattr(sparse, "BLOCK_BYTES", 5000)
    rng = np.random.default_rng(0)
    X = random_array((900, 80), density=0.06, format="csr", rng=rng, data_sampler=rng.normal)
    y = rng.integers(0, 3, 600)
    model = RandomForestClassifier(70, min_samples_leaf=2, oob_score=True, random_state=0)
    expected = model.fit(X[:600].toarray(), y).oob_decision_function_
    np.testing.assert_array_equal(model.fit(X[:600], y).oob_decision_function_, expected)
    X.data[::9] = np.nan
    np.testing.assert_array_equal(model.apply(X), model.apply(X.toarray()))
    np.testing.assert_array_equal(model.predict_proba(X), model.predict_proba(X.toarray()))
