import pytest


@pytest.fixture(scope="session")
def cluster():
    """Two worker processes on loopback. A worker that is killed is started again."""
    distributed = pytest.importorskip("distributed")
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=2, **options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with pytest.importorskip("distributed").Client(cluster) as client:
        client.wait_for_workers(2, timeout=300)
        yield client
