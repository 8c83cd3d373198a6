"""Starting centres for sparse rows."""

import math
from collections.abc import Iterator

import numpy as np

from coterie.compute import progress
from coterie.compute.checks import EQUAL_WEIGHTS
from coterie.compute.components import sparse_components
from coterie.compute.sparse_rows import as_sparse
from coterie.kmeans.rows.memory import MemoryRows
from coterie.kmeans.runs import Plan
from coterie.kmeans.search import directions_for, search, search_components
from coterie.kmeans.sparse.distances import tabulate, to_all_centres
from coterie.kmeans.sparse.rows import SparseRows

_MOST_PROJECTED_CELLS = 16_000_000


def sparse_starts(rows: SparseRows, plan: Plan) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(plan.seed)
    weights = rows.weights if rows.weights.size else np.ones(rows.X.height)
    if plan.searches and (found := _searched(rows, weights, rng)) is not None:
        yield found
        return
    for _ in range(plan.runs):
        if plan.init == "k-means++":
            yield _dense(rows, sparse_plus_plus(rows, rng))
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


def sparse_plus_plus(rows: SparseRows, rng: np.random.Generator) -> np.ndarray:
    """Greedy k-means++: of several rows drawn by error, keep the one that saves most."""
    weights = rows.weights if rows.weights.size else np.ones(rows.X.height)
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
    return np.array(chosen)


def _searched(rows: SparseRows, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """The dense search, on the rows' leading principal components if they are wide.

    These drop most of the noise, in which each row of a wide table is so near its own cluster's
    mean that Lloyd's loop stalls.
    """
    X, directions, drawn = rows.X, directions_for(rows.k), np.flatnonzero(weights)
    if len(drawn) > (most := max(_MOST_PROJECTED_CELLS // directions, 20 * rows.k)):
        drawn = np.sort(rng.choice(drawn, most, replace=False))
    if len(drawn) < X.height:
        X = as_sparse(X.as_scipy()[drawn])
    weights = weights[drawn] if rows.weights.size else EQUAL_WEIGHTS
    if X.width <= 2 * directions:
        dense = MemoryRows(X.as_scipy().toarray(), weights, rows.team)
        return search(dense, rows.k, rng)
    scores = sparse_components(X, weights, directions, rng, rows.team)
    found = search_components(scores, weights, rows.k, rng, rows.team)
    if found is None:
        return None
    labels = np.full(rows.X.height, -1)
    labels[drawn] = found
    return means_of(rows, labels)
