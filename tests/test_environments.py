"""The library among threads, in forked and spawned workers, read-only, and short of memory."""

import os
import shutil
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import matplotlib
import numpy as np
import polars as pl
import pytest
from threadpoolctl import threadpool_info

import coterie
from tests.made_tables import EXAMPLE

X = np.random.default_rng(0).normal(size=(1500, 40))
FRAME = pl.DataFrame(X[:60, :3], ["x", "y", "z"])
ARRAY_JOBS = [
    lambda: coterie.KMeans(4, random_state=0).fit(X).cluster_centers_.tobytes(),
    lambda: coterie.hierarchy.linkage(X, "average").tobytes(),
    lambda: coterie.metrics.silhouette_score(X, X[:, 0] > 0),
    lambda: coterie.SegmentedRegressor(max_k=2).fit(X[:, :3], X[:, 0] ** 2).predict(X[:, :3]).sum(),
]
TABLE_JOBS = [
    lambda: coterie.segment(FRAME, 2).labels.tolist(),
    lambda: coterie.sites(FRAME, 1).report(),
    lambda: coterie.predict(FRAME, "z").report(),
]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /proc")


def python(script, *arguments, **settings):
    """What a fresh interpreter prints."""
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_threads_get_the_same_answers_and_leave_other_libraries_as_they_were():
    jobs = ARRAY_JOBS + TABLE_JOBS
    expected = [job() for job in jobs]
    settings = threadpool_info(), dict(dict.items(matplotlib.rcParams))
    with ThreadPoolExecutor(2 * len(jobs)) as pool:
        assert list(pool.map(lambda job: job(), 2 * jobs)) == 2 * expected
    assert (threadpool_info(), dict(dict.items(matplotlib.rcParams))) == settings


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_joblib_workers_get_the_same_answers_and_send_results_back(backend):
    def label(rows):
        return coterie.hierarchy.linkage(rows, "ward"), coterie.sites(FRAME, 2)

    # Workers get a large array as a read-only memory map.
    workers = joblib.Parallel(2, backend, max_nbytes=1000, idle_worker_timeout=1)
    (tree, plan), expected = workers([joblib.delayed(label)(X)])[0], label(X)
    assert tree.tolist() == expected[0].tolist()
    assert plan.table.equals(expected[1].table)


@on_linux
def test_a_forked_child_works_or_says_why_not_and_never_hangs():
    printed = python(
        """
        import multiprocessing, sys
        import numpy as np
        import coterie

        def tree():
            return coterie.hierarchy.linkage(np.random.default_rng(0).random((3000, 9)), "average")

        def labels():
            return coterie.segment(sys.argv[1], 2).labels

        def forked(job):
            with multiprocessing.get_context("fork").Pool(1) as pool:
                return pool.apply_async(job).get(200)

        coterie.segment  # loads Polars, and starts none of its workers
        print(np.array_equal(tree(), forked(tree)), np.array_equal(forked(labels), labels()))
        print(np.array_equal(tree(), forked(tree)))
        try:
            forked(labels)
        except RuntimeError as error:
            print(error)
        """,
        EXAMPLE,
    )
    assert printed[:2] == ["True True", "True"]
    assert 'get_context("spawn")' in printed[2]


def test_an_install_with_nowhere_to_write_works_and_stays_as_it_was(tmp_path):
    package = tmp_path / "coterie"
    shutil.copytree(Path(coterie.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    # A file in the place of each folder stops root too, which permissions would not.
    for source in package.rglob("__init__.py"):
        source.with_name("__pycache__").touch()
    files = sorted(tmp_path.rglob("*"))
    script = """
        import coterie
        print(coterie.__file__)
        print(coterie.metrics.sums_of_squares([[0], [2], [7]], [0, 0, 1]).tot_withinss)
    """
    printed = python(script, cwd=tmp_path, env={"HOME": os.devnull})
    assert printed == [str(package / "__init__.py"), "2.0"]
    assert sorted(tmp_path.rglob("*")) == files


@on_linux
def test_under_a_cap_on_memory_pairs_are_refused_at_once_and_linear_work_goes_on():
    printed = python(
        """
        import resource
        import numpy as np
        from coterie.metrics import gower, silhouette_score

        X = np.random.default_rng(0).random((15_000, 2))  # whose distances take 0.9 GB
        silhouette_score(X[:50], X[:50, 0] > 0.5)
        taken = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (taken + 400_000_000,) * 2)
        print(silhouette_score(X, X[:, 0] > 0.5, n_jobs=2))
        try:
            gower(X)
        except MemoryError as error:
            print(error)
        """
    )
    assert float(printed[0]) == pytest.approx(0.35, abs=0.02)
    assert printed[1].startswith("Gower's distance between 15,000 rows needs 0.9 GB")
