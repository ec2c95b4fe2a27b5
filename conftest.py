import pytest


@pytest.fixture(autouse=True)
def _run_in_an_empty_folder(tmp_path, monkeypatch):
    """Examples write files where they stand."""
    monkeypatch.chdir(tmp_path)
