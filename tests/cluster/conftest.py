import pytest
from clusters import start_cluster


@pytest.fixture(scope="session")
def client():
    with start_cluster(2) as client:
        yield client
