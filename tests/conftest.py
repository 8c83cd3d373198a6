import pytest


@pytest.fixture(scope="session")
def cluster():
    """Two worker processes on loopback. A worker that is killed is started again."""
    from distributed import LocalCluster

    from coterie.compute.dask_parts import connect

    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **settings) as started:
        yield started
        connect(started.scheduler_address).close()  # the one that --scheduler keeps


@pytest.fixture
def client(cluster):
    with cluster.get_client() as connected:
        connected.wait_for_workers(2, timeout=60)
        yield connected


@pytest.fixture
def small_budget(monkeypatch):
    """Every file is streamed, in short batches, and 2,000 of its rows are the sample."""
    from coterie.table.budget import Budget

    monkeypatch.setattr("coterie.table.opening._WHOLE_TEXT_BYTES", 50_000)
    monkeypatch.setattr(Budget, "holds", lambda *_: False)
    monkeypatch.setattr(Budget, "batch_cells", lambda *_: 8_000)
    monkeypatch.setattr(Budget, "sample_size", lambda *_: 2_000)
