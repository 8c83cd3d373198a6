"""Centres that suit the size limits, by simulated annealing.

Rows choose their clusters one at a time, by the exact change in error plus noise that dies away.
The limits are soft, an augmented Lagrangian: a cluster's price follows its surplus. So no row needs
a partner to move, and the prices at the end are close to those that the solver will find.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from coterie.compute import simd
from coterie.compute.jit import inline, kernel
from coterie.compute.panels import as_panels, coordinates, keep_lowest, lowest, squared_distances
from coterie.compute.simd import LANES, pointer
from coterie.compute.threads import Team, spans

_NOISE = 1 << 12
_CYCLES_PER_CALL = 2e8
_LAST_HEAT = 0.1
_FIRST_STIFFNESS, _LAST_STIFFNESS = 2.0, 16.0


class Task(NamedTuple):
    X: np.ndarray
    weights: np.ndarray
    least: float  # a sample's limits need not be whole
    most: float


class Annealed(NamedTuple):
    error: float  # about what it will be once the limits are kept exactly
    centres: np.ndarray
    prices: np.ndarray


class _Clusters(NamedTuple):
    """All but `labels` are padded to whole panels."""

    labels: np.ndarray
    panels: np.ndarray
    sizes: np.ndarray
    weights: np.ndarray
    prices: np.ndarray
    stiffness: np.ndarray  # what each row of surplus adds to the price
    to_join: np.ndarray  # the price of one more row


def cycles_per_sweep(count: int, width: int, k: int) -> float:
    return count * (80 + -(-k // LANES) * (30 + 5 * width))


def anneal(
    task: Task,
    labels: np.ndarray,
    prices: np.ndarray,
    heat: float,
    sweeps: int,
    rng: np.random.Generator,
    team: Team,
) -> Annealed:
    """Cool from these labels. `heat` is in units of a column's variance within the clusters."""
    (count, width), k = task.X.shape, len(prices)
    padded = np.zeros((5, -(-k // LANES) * LANES))
    clusters = _Clusters(labels.astype(np.int64), as_panels(np.zeros((k, width))), *padded)
    if not np.bincount(labels, minlength=k).all():
        clusters.labels[rng.choice(count, k, replace=False)] = np.arange(k)
    clusters.prices[:k], clusters.weights[k:] = prices, 1
    variance = _take_means(task, k, clusters) / task.X.size or 1.0
    elapsed = np.arange(sweeps) / sweeps
    heats = variance * heat * (_LAST_HEAT / heat) ** elapsed
    heats[-2:] = 0
    stiffness = _FIRST_STIFFNESS * k / count * (_LAST_STIFFNESS / _FIRST_STIFFNESS) ** elapsed
    fixed = task, k, clusters, variance * math.sqrt(width), _noise(len(clusters.sizes))
    for start, stop in spans(sweeps, 1 + int(_CYCLES_PER_CALL / cycles_per_sweep(count, width, k))):
        if not team.ended:
            _sweep(*fixed, heats[start:stop], stiffness[start:stop], int(rng.random() * 2**53))
    error, prices = _take_means(task, k, clusters), clusters.prices[:k]
    misses = np.abs(clusters.sizes[:k] - clusters.sizes[:k].clip(task.least, task.most))
    error += misses @ (np.abs(prices) + clusters.stiffness[:k] * misses / 2)
    return Annealed(error, clusters.panels.transpose(0, 2, 1).reshape(-1, width)[:k].copy(), prices)


@cache
def _noise(spare: int) -> np.ndarray:
    """The cheapest of costs less Gumbel noise is a draw from their Boltzmann distribution."""
    return np.random.default_rng(0).gumbel(size=_NOISE + spare)


@inline
def _shift(clusters: _Clusters, cluster: int, X: np.ndarray, row: int, weight: float) -> None:
    """Add a row to a cluster or, with a negative weight, take it out."""
    clusters.sizes[cluster] += 1 if weight > 0 else -1
    clusters.weights[cluster] += weight
    centre, share = coordinates(clusters.panels, cluster), weight / clusters.weights[cluster]
    for column in range(X.shape[1]):
        centre[column * LANES] += share * (X[row, column] - centre[column * LANES])


@kernel
def _take_means(task: Task, k: int, clusters: _Clusters) -> float:
    """Build the clusters afresh from the labels, and give their error."""
    X, error = task.X, 0.0
    for cluster in range(k):
        clusters.sizes[cluster] = clusters.weights[cluster] = 0
    for row in range(len(X)):
        _shift(clusters, clusters.labels[row], X, row, task.weights[row])
    for row in range(len(X)):
        centre = coordinates(clusters.panels, clusters.labels[row])
        for column in range(X.shape[1]):
            gap = X[row, column] - centre[column * LANES]
            error += task.weights[row] * gap * gap
    return error


@inline
def _price(task: Task, clusters: _Clusters, cluster: int, extra: float) -> float:
    """The cluster's price if it had `extra` more rows."""
    size, price = clusters.sizes[cluster] + extra, clusters.prices[cluster]
    over = price + clusters.stiffness[cluster] * (size - task.most)
    under = price + clusters.stiffness[cluster] * (size - task.least)
    return max(over, 0.0) + min(under, 0.0)


@inline
def _choice(task: Task, clusters: _Clusters, row: int, noise: simd.Pointer, heat: float) -> int:
    """Staying counts as joining the row's cluster as it would be without the row."""
    home, weight, width = clusters.labels[row], task.weights[row], task.X.shape[1]
    point, to_stay = pointer(task.X, row * width), _price(task, clusters, home, -0.5)
    lows, starts = simd.splat(np.inf), simd.splat(0.0)
    for first in range(0, len(clusters.weights), LANES):
        squares = squared_distances(pointer(clusters.panels, first * width), point, 1, width)
        mass, own = simd.load(clusters.weights, first), simd.lane_numbers() == home - first
        costs = squares * weight * mass / simd.where(own, mass - weight, mass + weight)
        costs += simd.where(own, to_stay, simd.load(clusters.to_join, first))
        lows, starts = keep_lowest(lows, starts, costs - simd.load(noise, first) * heat, first)
    return lowest(lows, starts)[1]


@kernel
def _sweep(
    task: Task,
    k: int,
    clusters: _Clusters,
    price_unit: float,
    noise: np.ndarray,
    heats: np.ndarray,
    stiffness: np.ndarray,
    state: int,
) -> None:
    for sweep in range(len(heats)):
        for cluster in range(k):
            # Far groups trade rows only at high prices, and in a rush unless the limits are stiff.
            wanted = stiffness[sweep] * max(price_unit, abs(clusters.prices[cluster]) / 2)
            clusters.stiffness[cluster] = max(clusters.stiffness[cluster], wanted)
            clusters.prices[cluster] = _price(task, clusters, cluster, 0.0)
            clusters.to_join[cluster] = _price(task, clusters, cluster, 0.5)
        for row in range(len(task.X)):
            home, weight = clusters.labels[row], task.weights[row]
            if clusters.sizes[home] == 1 or clusters.weights[home] < weight * 1.000001:
                continue
            state = state * 6364136223846793005 + 1442695040888963407  # Knuth's MMIX generator
            draws = pointer(noise, state >> 40 & _NOISE - 1)
            target = _choice(task, clusters, row, draws, heats[sweep])
            if target != home:
                clusters.labels[row] = target
                for cluster, change in ((home, -weight), (target, weight)):
                    _shift(clusters, cluster, task.X, row, change)
                    clusters.to_join[cluster] = _price(task, clusters, cluster, 0.5)
