"""Each step gives the truly nearest centres and the true means, whatever came before."""

import ctypes
import math
import mmap
import os

import numpy as np
import pytest

from coterie.compute.threads import Team
from coterie.kmeans.fit import fit_kmeans
from coterie.kmeans.predict import nearest_centres
from coterie.kmeans.rows import assigner, state
from coterie.kmeans.rows.memory import MemoryRows
from tests.kmeans.oracle import AWKWARD, assert_nearest, awkward, squared_distances

SHAPES = [
    (1, 1, 1),
    (17, 1, 3),
    (999, 2, 5),
    (700, 7, 70),
    (1500, 3, 300),
    (600, 33, 11),
    (300, 101, 97),
]


def wander(X, k, rng, team, steps=8):
    """Follow Lloyd's path, with a centre thrown somewhere else now and then."""
    centres = X[rng.integers(len(X), size=k)].astype(float)
    rows = MemoryRows(X, None, team)
    for step in range(steps):
        means = rows.step(centres).means
        yield centres, rows.labels, means
        centres = means.copy()
        if step % 3 == 2:
            centres[rng.integers(k)] = X[rng.integers(len(X))]


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_step_gives_the_nearest_centre(kind, dtype):
    rng = np.random.default_rng(0)
    for count, columns, k in SHAPES:
        X = awkward(kind, rng, count, columns).astype(dtype)
        with Team(2) as team:
            for centres, labels, _ in wander(X, k, rng, team):
                assert_nearest(X, centres, labels)
                assert np.array_equal(nearest_centres(X, centres), labels)


@pytest.mark.parametrize("k", [9, 100, 600])
def test_an_exact_tie_goes_to_the_lowest_label(k):
    rng = np.random.default_rng(k)
    X = rng.integers(0, 12, (2000, 3)).astype(float)
    rows = MemoryRows(X, None, Team(1))
    centres = rng.integers(0, 12, (k, 3)).astype(float)
    for _ in range(5):
        rows.step(centres)
        assert np.array_equal(rows.labels, squared_distances(X, centres).argmin(axis=1))
        centres = centres + rng.integers(-1, 2, centres.shape) * (rng.random((k, 1)) < 0.2)


@pytest.mark.parametrize("columns", [2, 16, 200])
@pytest.mark.parametrize("k", [2, 20, 80])
def test_rows_a_hair_from_a_boundary_fall_on_the_right_side(columns, k):
    rng = np.random.default_rng(1)
    centres = rng.standard_normal((k, columns))
    first = rng.integers(k, size=3000)
    second = squared_distances(centres, centres).argsort(axis=1)[first, 1]
    share = 0.5 + rng.choice([-1, 1], (3000, 1)) * 10 ** rng.uniform(-11, -2, (3000, 1))
    X = centres[first] * share + centres[second] * (1 - share)
    rows = MemoryRows(X, None, Team(1))
    for nudge in (0, 1e-9, 1e-7, 1e-5):
        moved = centres + rng.normal(0, nudge, centres.shape)
        rows.step(moved)
        assert_nearest(X, moved, rows.labels)
    for dtype in (np.float32, np.float64):
        rounded, near = centres.astype(dtype), X.astype(dtype)
        assert_nearest(near, rounded, nearest_centres(near, rounded))
        assert_nearest(near, centres, nearest_centres(near, centres))


def test_means_stay_exact_after_far_rows_have_come_and_gone():
    rng = np.random.default_rng(2)
    X = rng.standard_normal((400, 19))
    X[:3] *= 1e13
    weights = rng.random(400)
    rows = MemoryRows(X, weights, Team(1))
    rows.step(X[10:14])
    means = rows.step(X[[10, 0, 1, 2]]).means
    near = rows.labels == 0
    assert near.sum() == 397
    expected = [math.fsum(weights[near] * x) / math.fsum(weights[near]) for x in X[near].T]
    np.testing.assert_allclose(means[0], expected, rtol=0, atol=1e-16)


def test_a_pass_may_take_many_kernel_calls(monkeypatch):
    monkeypatch.setattr(assigner, "_CYCLES_PER_CALL", 1)
    rng = np.random.default_rng(3)
    X = rng.random((20_000, 4))
    for threads in (1, 3):
        with Team(threads) as team:
            for centres, labels, means in wander(X, 6, rng, team, steps=4):
                assert_nearest(X, centres, labels)
                np.testing.assert_allclose(means[0], X[labels == 0].mean(axis=0))


def test_bounds_keep_under_their_cap(monkeypatch):
    monkeypatch.setattr(state, "BOUNDS_BYTES", 3 * 4 * 5000)
    X = np.random.default_rng(4).random((5000, 20))
    rows = MemoryRows(X, None, Team(1))
    rows.step(X[:400])
    assert rows._assigner.state.bounds.shape[1] == 1 + 3
    assert_nearest(X, X[:400], rows.labels)


@pytest.mark.skipif(os.name != "posix", reason="needs mprotect")
@pytest.mark.parametrize(("count", "columns", "k"), [(1001, 1, 3), (37, 5, 4), (1500, 19, 150)])
def test_nothing_is_read_past_the_end_of_the_input(count, columns, k):
    size = state.round_up(count * columns * 8, mmap.PAGESIZE)
    memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.float64)
    guard = ctypes.c_void_p(memory.ctypes.data + size)
    assert ctypes.CDLL(None).mprotect(guard, mmap.PAGESIZE, 0) == 0
    X = memory[size // 8 - count * columns : size // 8].reshape(count, columns)
    X[:] = np.random.default_rng(5).random(X.shape)
    for fit in (fit_kmeans(X, k, seed=0), fit_kmeans(X, k, init=X[:k])):
        assert_nearest(X, fit.centres, fit.labels)
