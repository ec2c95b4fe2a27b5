import numpy as np
import pytest


@pytest.fixture(autouse=True)
def _run_in_an_empty_folder(tmp_path, monkeypatch):
    """Examples write files where they stand."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _leave_nothing_to_chance():
    """A model without a `random_state` draws its seed from NumPy's global generator."""
    np.random.seed(0)
