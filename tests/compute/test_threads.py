import threading

import pytest

from coterie.compute.threads import Team, thread_count


def test_map_keeps_the_order():
    with Team(4) as team:
        assert team.map(lambda x: x * x, range(100)) == [x * x for x in range(100)]


def test_an_error_in_a_helper_reaches_the_caller():
    caller = threading.get_ident()
    both = threading.Barrier(2, timeout=10)

    def task(_):
        both.wait()
        if threading.get_ident() != caller:
            raise KeyError("from the helper")

    with Team(2) as team, pytest.raises(KeyError, match="from the helper"):
        team.map(task, range(2))


def test_omp_num_threads_limits_the_default_only(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert [thread_count(n_jobs) for n_jobs in (None, -1, -2, 3)] == [1, 1, 1, 3]
