"""Starting centres for sparse rows."""

import math
from collections.abc import Iterator

import numpy as np

from coterie.compute import progress
from coterie.compute.exact import EXACT_BITS
from coterie.kmeans.lloyd import lloyd
from coterie.kmeans.rows.memory import MemoryRows
from coterie.kmeans.runs import Plan
from coterie.kmeans.search import search
from coterie.kmeans.sparse.distances import tabulate, to_all_centres
from coterie.kmeans.sparse.rows import SparseRows

_MOST_PROJECTED_CELLS = 16_000_000
_MOST_DIRECTIONS = 128
_POWER_STEPS = 3


def sparse_starts(rows: SparseRows, plan: Plan) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(plan.seed)
    weights = rows.weights if rows.weights.size else np.ones(rows.X.height)
    for _ in range(1 if plan.searches else plan.runs):
        if plan.searches:
            yield _search_projection(rows, weights, rng)
        elif plan.init == "k-means++":
            yield _plus_plus(rows, weights, rng)
        elif plan.init == "random":
            size = min(plan.k, int(np.count_nonzero(weights)))
            drawn = rng.choice(len(weights), size, replace=False, p=weights / weights.sum())
            yield _dense(rows, np.resize(drawn, plan.k))
        else:
            yield means_of(rows, rng.permutation(len(weights)) % plan.k)


def means_of(rows: SparseRows, labels: np.ndarray) -> np.ndarray:
    step = rows.step_to(labels.astype(np.int32), np.zeros((rows.k, rows.X.width)))
    # A group with no weight repeats another's centre, and so starts empty and is repaired.
    return np.resize(step.means[step.weights > 0], step.means.shape) if step.empty else step.means


def _dense(rows: SparseRows, positions: np.ndarray) -> np.ndarray:
    X, dense = rows.X, np.zeros((len(positions), rows.X.width))
    for target, row in zip(dense, positions, strict=True):
        stored = slice(*X.starts[row : row + 2])
        target[X.columns[stored]] = X.values[stored]
    return dense


def _plus_plus(rows: SparseRows, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Greedy k-means++: of several rows drawn by error, keep the one that saves most."""
    trials = 2 + int(math.log(rows.k))
    errors, chosen = np.full(len(weights), np.inf), list[int]()
    for centre in range(rows.k):
        progress.report("Choosing starting centres", centre, rows.k)
        shares = (errors if chosen and errors.any() else weights).cumsum()
        drawn = np.searchsorted(shares, rng.random(trials if chosen else 1) * shares[-1], "right")
        table = tabulate(rows.X, _dense(rows, drawn), rows.scale, np.float32, rows.team)
        tried = np.square(to_all_centres(rows.X, table, rows.team).T, dtype=np.float64, order="C")
        np.minimum(np.multiply(tried, weights, out=tried), errors, out=tried)
        best = int(tried.sum(axis=1).argmin())
        errors = tried[best]
        chosen.append(drawn[best])
    return _dense(rows, np.array(chosen))


def _search_projection(
    rows: SparseRows, weights: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The dense search, on the rows' leading principal components.

    These hold what sets k centres apart (Drineas et al., 2004) and drop most of the noise, in
    which each row of a wide table is so near its own cluster's mean that Lloyd's loop stalls.
    """
    directions = min(rows.k + 12, _MOST_DIRECTIONS)
    drawn = np.flatnonzero(weights)
    if len(drawn) > (most := max(_MOST_PROJECTED_CELLS // directions, 20 * rows.k)):
        drawn = np.sort(rng.choice(drawn, most, replace=False))
    matrix = rows.X.as_scipy()
    matrix = (matrix if len(drawn) == len(weights) else matrix[drawn]) * (
        rows.scale * 2.0**-EXACT_BITS
    )
    projected = (
        matrix.toarray()
        if rows.X.width <= 2 * directions
        else _components(matrix, weights[drawn], directions, rng)
    )
    small = MemoryRows(projected, weights[drawn] if rows.weights.size else None, rows.team)
    start = search(small, rows.k, rng)
    small.forget()
    lloyd(small, start, 20, 1e-3)
    labels = np.full(len(weights), -1)
    labels[drawn] = small.labels
    return means_of(rows, labels)


def _components(
    matrix: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Each row's coordinates on about the leading directions, by subspace iteration."""
    shares = (weights / weights.sum()).astype(matrix.dtype)
    scores = rng.standard_normal((len(weights), count), dtype=matrix.dtype)
    for _ in range(_POWER_STEPS):
        scores -= np.einsum("i,ij->j", shares, scores)
        basis = matrix.T @ (_orthonormal(scores) * shares[:, None])
        scores = matrix @ basis
    scores -= np.einsum("i,ij->j", shares, scores)
    return scores @ _whitening(basis)


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    return columns @ _whitening(columns)


def _whitening(columns: np.ndarray) -> np.ndarray:
    """The matrix that makes these columns orthonormal, dropping directions lost in rounding."""
    size = np.abs(columns).max() or 1
    columns = columns / size
    variances, directions = np.linalg.eigh((columns.T @ columns).astype(np.float64))
    real = variances > variances[-1] * np.finfo(columns.dtype).eps * 4
    factors = np.where(real, 1 / np.sqrt(np.where(real, variances, 1)), 0)
    return (directions * factors / size).astype(columns.dtype)
