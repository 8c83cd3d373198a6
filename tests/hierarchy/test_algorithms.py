"""Each algorithm is forced on small inputs, which would never reach it, and its merges replayed."""

import numpy as np
import pytest
from scipy.cluster import hierarchy as scipy_hierarchy
from scipy.spatial.distance import cdist, pdist

from coterie.compute.threads import Team
from coterie.hierarchy import METHODS, choice, linkage, passes, rounds
from coterie.hierarchy.neighbours import Neighbours, nearest_rows
from tests.hierarchy.oracles import replay, sample

BY_CENTRES = ("single", "ward", "centroid", "median")
BY_MEMBERS = ("complete", "average", "weighted")
ALGORITHMS = {
    "direct": BY_CENTRES,
    "matrix": METHODS,
    "tree": METHODS,
    "scan": BY_CENTRES,
    "windows": BY_MEMBERS,
    "tree, then windows": BY_MEMBERS,
}
FORCED = [(name, method) for name, methods in ALGORITHMS.items() for method in methods]
KINDS = ("noise", "outliers", "far sites", "survey", "grid", "copies", "chain", "one-hot")


@pytest.fixture
def force(monkeypatch):
    def force(algorithm):
        def probe(self, *_):
            self.tree_fails = algorithm in ("scan", "windows")
            self.scanning = algorithm == "scan"
            self._descent_cycles = 10**9 if self.scanning else 1000

        def join_by_members(rows, method, weights, _, team, real=rounds.join_by_members):
            goal = len(rows) if algorithm == "tree" else len(rows) // 3
            return real(rows, method, weights, lambda done, _: done >= goal, team)

        large = 10**9
        monkeypatch.setattr(choice, "MOST_DIRECT_ROWS", large * (algorithm == "direct"))
        monkeypatch.setattr(choice, "MOST_DIRECT_COLUMNS", large)
        monkeypatch.setattr(choice, "MOST_MATRIX_ROWS", large * (algorithm == "matrix"))
        monkeypatch.setattr(choice, "WINDOW", 40)
        monkeypatch.setattr(passes, "MOST_PRIM_ROWS", 0)
        monkeypatch.setattr(Neighbours, "probe", probe)
        monkeypatch.setattr(rounds, "join_by_members", join_by_members)
        if algorithm == "scan":
            monkeypatch.setattr("coterie.hierarchy.neighbours._PROBES", 0)

    return force


@pytest.mark.parametrize(("algorithm", "method"), FORCED)
def test_every_merge_joins_a_closest_pair(force, algorithm, method):
    force(algorithm)
    rng = np.random.default_rng(FORCED.index((algorithm, method)))
    for seed, kind in enumerate(KINDS * 2):
        rows = int(rng.integers(2, 40) if seed < len(KINDS) else rng.integers(100, 300))
        X = sample(kind, rows, int(rng.choice([1, 2, 3, 7, 13, 33])), seed)
        if X.shape[0] != X.shape[1]:
            weights = rng.uniform(0.1, 5, rows) if rng.random() < 0.5 else None
            replay(linkage(X, method, weights=weights), pdist(X), method, weights)


@pytest.mark.parametrize(("algorithm", "method"), FORCED)
def test_equals_scipy_across_rebuilds_and_threads(force, algorithm, method):
    force(algorithm)
    X = sample("blobs", 700 if "windows" in algorithm else 1300, 4)
    Z = linkage(X, method, n_jobs=2)
    np.testing.assert_allclose(Z, scipy_hierarchy.linkage(X, method), rtol=1e-11)


@pytest.mark.parametrize(("algorithm", "method"), FORCED)
def test_ties_fall_the_same_way_on_any_threads(force, algorithm, method):
    force(algorithm)
    X = sample("survey", 400 if "windows" in algorithm else 1900, 7)
    one, *others = (linkage(X, method, n_jobs=jobs) for jobs in (1, 2, 4))
    for other in others:
        np.testing.assert_array_equal(other, one)


@pytest.mark.parametrize("algorithm", ["matrix", "tree", "scan"])
@pytest.mark.parametrize("method", ["average", "weighted"])
@pytest.mark.parametrize("kind", KINDS)
def test_means_of_squared_distances(force, algorithm, method, kind):
    force(algorithm)
    X, weights = sample(kind, 200, 3), np.linspace(0.5, 3, 200)
    Z = linkage(X, method, "sqeuclidean", weights=weights)
    replay(Z, pdist(X, "sqeuclidean"), method, weights)


@pytest.mark.parametrize("method", ["single", "ward"])
def test_the_screen_loses_nothing_beside_a_sentinel(force, method):
    force("scan")
    X = sample("blobs", 200, 20)
    X[7] = 1e40
    replay(linkage(X, method), pdist(X), method)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("columns", [3, 40])
def test_the_unforced_choice_equals_scipy(monkeypatch, method, columns):
    monkeypatch.setattr(choice, "MOST_DIRECT_ROWS", 0)
    monkeypatch.setattr(choice, "WINDOW", 1000)
    X = sample("noise", choice.MOST_MATRIX_ROWS + 1, columns)
    np.testing.assert_allclose(linkage(X, method), scipy_hierarchy.linkage(X, method), rtol=1e-11)


@pytest.mark.parametrize("method", ["average", "ward"])
def test_threads_that_share_a_matrix_merge_change_nothing(method):
    y = pdist(sample("blobs", 4100, 3))
    Z = linkage(y, method, n_jobs=2)
    np.testing.assert_array_equal(Z, linkage(y, method, n_jobs=1))
    np.testing.assert_allclose(Z, scipy_hierarchy.linkage(y, method), rtol=1e-11)


@pytest.mark.parametrize("columns", [2, 30])
@pytest.mark.parametrize("targets", [1, 900])
def test_nearest_rows(columns, targets):
    queries, known = sample("noise", 400, columns, 1), sample("noise", targets, columns, 2)
    with Team(2) as team:
        found = nearest_rows(queries, known, team)
    np.testing.assert_array_equal(found, cdist(queries, known).argmin(axis=1))


def test_the_replay_catches_a_wrong_tree():
    X = sample("noise", 30, 2)
    with pytest.raises(AssertionError):
        replay(linkage(X, "average"), pdist(X), "weighted")
