"""Choosing the likeness and the number of groups, by how well peers predict a held-out row.

A row's own measure plays no part in its prediction: the factors come from the other folds, the
groups from context, and the benchmark from the other rows of its group.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coterie.compute import progress
from coterie.compute.samples import sample_rows
from coterie.compute.threads import Team
from coterie.studies.peers.context import Context
from coterie.studies.peers.factors import Basis, Factors, find_factors, make_basis
from coterie.studies.peers.groups import RoughGroups, benchmarks
from coterie.studies.peers.likeness import EQUAL, LIKENESSES, Likeness, places
from coterie.studies.peers.measure import tamed
from coterie.studies.peers.options import MOST_GROUPS, PeerOptions

TRIAL_ROWS = 6_000
_KS = (2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 26, 35, 50, 70, 100, 140, MOST_GROUPS)
_PATIENCE = 4  # how many larger k may fail in turn before the rest are given up
_SAME = 0.01  # errors this close are as good as each other
_WORTH_LIKENESS = 0.04  # the error that groups of more alike rows may add, if it is within noise
_LEAST_GAIN = 0.02
_CLEAR_RATIO, _CLEAR_NOISE = 9.0, 1.5
_MANY_ROWS = 1_500  # from here, three folds leave plenty to learn from, and threads pay


@dataclass(frozen=True, eq=False)
class Try:
    likeness: Likeness
    k: int
    errors: np.ndarray  # squared, for each row; those of one overall benchmark average 1

    @cached_property
    def explained(self) -> float:
        return 1 - float(self.errors.mean())

    def noise(self, other: "Try") -> float:
        return float((self.errors - other.errors).std() / np.sqrt(len(self.errors)))


@dataclass(frozen=True)
class Trial:
    rows: np.ndarray
    floor: float | None  # if effects multiply, the measure is compared as log(max(floor, measure))
    y: np.ndarray  # their measure, as it was compared
    factors: Factors  # from all of `rows`
    overall: Try
    tries: list[Try]
    best: Try  # `overall`, if the rows are too few to divide
    fairer: bool


def run_trial(
    context: Context, rows: np.ndarray, values: np.ndarray, options: PeerOptions
) -> Trial:
    """`rows` are those whose measure counts."""
    count, rows = len(rows), rows[sample_rows(len(rows), TRIAL_ROWS)]
    shared, basis = options.shared, make_basis(context, rows)
    regressors = basis.of(context.X[rows].astype(np.float64))
    floor, y, factors = _choose_scale(basis, regressors, values[rows])
    errors = (y - benchmarks(np.zeros(len(y), np.intp), y)) ** 2
    unit = errors.mean() or 1.0
    overall = Try(EQUAL, 1, errors / unit)
    # Sizes are judged as they would be in the whole table.
    min_size = max(2, round(options.min_size * len(rows) / count))
    ks = [options.k] if options.k else [k for k in _KS if k * options.min_size <= count]
    if not ks or ks == [1]:
        return Trial(rows, floor, y, factors, overall, [], overall, False)

    parts = 3 if len(rows) >= _MANY_ROWS else 5
    folds = np.random.default_rng(shared.seed).permutation(len(rows)) % parts
    held = [folds == fold for fold in range(parts)]
    learnt = [find_factors(basis, regressors[~own], y[~own]) for own in held]

    def try_likeness(likeness: Likeness) -> list[Try]:
        progress.report("Trying groups", LIKENESSES.index(likeness), len(LIKENESSES))
        spaces = [
            places(context, rows, likeness, own)
            for own in learnt[: None if likeness.weighted else 1]
        ]
        rough = [RoughGroups(X, ks[-1], min_size, shared.seed) for X in spaces]
        tries: list[Try] = []
        for k in ks:
            guesses = np.array([benchmarks(groups.labels(k), y) for groups in rough])
            guess = guesses[folds % len(rough), np.arange(len(y))]
            tries.append(Try(likeness, k, (y - guess) ** 2 / unit))
            if k > 6 and np.argmax([own.explained for own in tries]) < len(tries) - _PATIENCE:
                break
        return tries

    shapeless = options.equal_weights or not len(factors.columns)
    with Team(shared.n_jobs if len(rows) >= _MANY_ROWS else 1) as team:
        found = team.map(try_likeness, [EQUAL] if shapeless else LIKENESSES[::-1])
    tries = [own for ladder in found for own in ladder]
    best = _simplest_good(tries)
    return Trial(rows, floor, y, factors, overall, tries, best, _is_fairer(best, overall))


def _choose_scale(
    basis: Basis, regressors: np.ndarray, values: np.ndarray
) -> tuple[float | None, np.ndarray, Factors]:
    """Logarithms, if they make the measure more likely, as Box and Cox compare scales."""
    values = tamed(values)
    plain = find_factors(basis, regressors, y := values - values.mean())
    positive = values[values > 0]
    if len(positive) < 0.98 * len(values) or not np.ptp(positive):
        return None, y, plain
    logs = np.log(np.maximum(values, floor := float(positive.min())))
    factors = find_factors(basis, regressors, logs - logs.mean())
    if factors.error * np.exp(2 * logs.mean() + 4 / len(values)) < plain.error:
        return floor, logs - logs.mean(), factors
    return None, y, plain


def _simplest_good(tries: list[Try]) -> Try:
    """Of those about as good as the best: the least focus, and then the fewest groups."""

    def good(among: list[Try], most: float) -> list[Try]:
        best = max(among, key=lambda own: own.explained)
        limits = np.multiply((_SAME, most), 1 - best.explained)
        return [t for t in among if best.explained - t.explained <= np.clip(t.noise(best), *limits)]

    focus = min(own.likeness.focus for own in good(tries, _WORTH_LIKENESS))
    finalists = good([own for own in tries if own.likeness.focus == focus], _SAME)
    return min(finalists, key=lambda own: (own.k, own.likeness.weighted))


def _is_fairer(best: Try, overall: Try) -> bool:
    """The bars allow for picking the best of many tries; benchmarks/peers.py checks them."""
    gain = best.explained - overall.explained
    ratio = -len(best.errors) * np.log(max(1 - gain, 1e-300))
    return bool(
        ratio > _CLEAR_RATIO and gain > max(_LEAST_GAIN, _CLEAR_NOISE * best.noise(overall))
    )
