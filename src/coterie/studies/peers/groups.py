"""Cutting rows into groups of a least size, and the benchmark that each group gives."""

import numpy as np

from coterie.compute.checks import as_matrix
from coterie.compute.jit import kernel
from coterie.compute.threads import Team
from coterie.kmeans.fit import fit_kmeans
from coterie.kmeans.lloyd import lloyd
from coterie.kmeans.plus_plus import plus_plus
from coterie.kmeans.rows.memory import MemoryRows

_ROUGH_STEPS = 4


class RoughGroups:
    """Quick groups for a trial: a few of Lloyd's steps, and then small groups are pooled."""

    def __init__(self, X: np.ndarray, most: int, min_size: int, seed: int) -> None:
        self._rows, self._min_size = MemoryRows(as_matrix(X), None, Team(1)), min_size
        # The first k of these seeds are a k-means++ start for any k.
        self._seeds = plus_plus(self._rows, most, np.random.default_rng(seed))[0]

    def labels(self, k: int) -> np.ndarray:
        rows = self._rows
        rows.forget()
        centres = lloyd(rows, self._seeds[:k], _ROUGH_STEPS, 0).centres
        return _pooled(centres, rows.labels, self._min_size)[1]


def _pooled(
    centres: np.ndarray, labels: np.ndarray, min_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """The centres and labels once each small group, smallest first, has joined its nearest."""
    sizes, homes = np.bincount(labels, minlength=len(centres)), np.arange(len(centres))
    _pool(centres := centres.copy(), sizes, homes, min_size)
    return centres[sizes > 0], homes[labels]


@kernel
def _pool(centres: np.ndarray, sizes: np.ndarray, homes: np.ndarray, min_size: int) -> None:
    k, width = centres.shape
    while True:
        small, host, least = -1, -1, np.inf
        for group in range(k):
            if 0 < sizes[group] < (min_size if small < 0 else sizes[small]):
                small = group
        for group in range(k if small >= 0 else 0):
            if sizes[group] and group != small:
                cost = 0.0
                for column in range(width):
                    cost += (centres[group, column] - centres[small, column]) ** 2
                cost *= sizes[group] / (sizes[group] + sizes[small])  # Ward's
                host, least = (group, cost) if cost < least else (host, least)
        if host < 0:
            return
        sizes[host] += sizes[small]
        for column in range(width):
            gap = centres[small, column] - centres[host, column]
            centres[host, column] += gap * sizes[small] / sizes[host]
        sizes[small] = 0
        for group in range(k):
            homes[group] = host if homes[group] == small else homes[group]


def form_groups(
    X: np.ndarray,
    counts: np.ndarray,
    k: int,
    exactly: bool,
    min_size: int,
    seed: int,
    n_jobs: int | None,
) -> np.ndarray:
    """Labels from 0, the largest group first. Each has `min_size` of the rows that `counts` marks.

    Unless `exactly`, groups that fall short are first pooled, as in the trial, so that few need
    be made up to size with rows that are unlike them.
    """
    if k == 1:
        return np.zeros(len(X), np.intp)
    weights = None if counts.all() else counts.astype(float)
    fit = fit_kmeans(X, k, weights=weights, seed=seed, n_jobs=n_jobs)
    if exactly and fit.found < k:
        raise ValueError(f"The context tells only {fit.found} kinds of row apart. Lower --k.")
    labels = fit.labels
    if np.bincount(labels[counts], minlength=fit.found).min() < min_size:
        from coterie.kmeans.sizes.fit import fit_limited  # loads the solver

        start = fit.centres
        if not exactly:
            start = _pooled(start, labels[counts], min_size)[0]
        limited = {"min_size": min_size, "weights": weights, "init": start, "n_jobs": n_jobs}
        labels = fit_limited(X, len(start), **limited).labels  # type: ignore[arg-type]
    _, firsts, labels, sizes = np.unique(labels, True, True, True)
    return np.argsort(np.lexsort((firsts, -sizes)))[labels]


def members_of(labels: np.ndarray) -> list[np.ndarray]:
    """The rows of each group."""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def benchmarks(
    labels: np.ndarray, values: np.ndarray, counts: np.ndarray | None = None
) -> np.ndarray:
    """For each row, the mean of the others in its group, among those that `counts` marks."""
    own, weights = (values, 1) if counts is None else (np.where(counts, values, 0), counts)
    sums, sizes = np.bincount(labels, own), np.bincount(labels, counts)
    return (sums[labels] - own) / np.maximum(sizes[labels] - weights, 1)
