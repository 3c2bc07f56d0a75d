import pytest
from hosts import two_hosts
from nodes import Cluster


@pytest.fixture
def cluster(tmp_path):
    made = Cluster(tmp_path)
    yield made
    made.close()


@pytest.fixture
def hosts():
    with two_hosts() as made:
        yield made
