"""A whole k-means fit with size limits, from checked input to labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from coterie.compute.checks import as_matrix, as_weights, read_only
from coterie.compute.pairwise import in_safe_range
from coterie.compute.threads import Team
from coterie.kmeans.fit import fit_kmeans
from coterie.kmeans.rows.memory import MemoryRows
from coterie.kmeans.runs import KMeansFit, Plan, best_run, weight_unit
from coterie.kmeans.sampling import runs_of_copies
from coterie.kmeans.sizes.annealing import Task
from coterie.kmeans.sizes.arcs import Stock
from coterie.kmeans.sizes.lifts import as_lifts, nearest_lifted
from coterie.kmeans.sizes.programme import Limits, Solver
from coterie.kmeans.sizes.rows import LimitedRows, Outcome
from coterie.kmeans.sizes.search import Start, finalists
from coterie.kmeans.starts import given_start


@dataclass(frozen=True)
class LimitedFit(KMeansFit):
    lifts: np.ndarray


def fit_limited(
    X: Any,
    k: int,
    *,
    min_size: int | None = None,
    max_size: int | None = None,
    weights: Any = None,
    init: Any = "k-means++",
    n_init: int | str = "auto",
    max_iter: int = 300,
    tol: float = 1e-4,
    cosine: bool = False,
    seed: int | np.random.Generator | None = None,
    n_jobs: int | None = None,
    log: Callable[[int, float], None] | None = None,
) -> LimitedFit:
    """As `fit_kmeans`. The limits count the rows of positive weight, each as one."""
    if cosine:
        raise ValueError("Size limits need metric='euclidean'. Scale the rows to length 1 instead.")
    X, rng = as_matrix(X), np.random.default_rng(seed)
    plan = Plan(k, init, n_init, max_iter, tol, cosine, rng, n_jobs, log)
    plan.check(len(X))
    weights = as_weights(weights, len(X))
    unit = 1.0 if weights is None else weight_unit(weights.max())
    shares = np.ones(len(X)) if weights is None else weights / unit
    counted = shares.nonzero()[0]
    limits = _reachable(len(counted), k, min_size, max_size)
    given = plan.given_starts(lambda start: given_start(start, X, weights, k))
    if plan.searches:
        free = fit_kmeans(
            X, k, weights=weights, max_iter=max_iter, tol=tol, seed=rng, n_jobs=n_jobs
        )
        sizes = np.bincount(free.labels[counted], minlength=k)
        if limits.least <= sizes.min() and sizes.max() <= limits.most:
            return LimitedFit(**vars(free), lifts=np.zeros(k))
    (scaled, *given), scale = in_safe_range(np.asarray(X, np.float64), *given)
    kept = scaled if len(counted) == len(X) else scaled[counted]
    task = Task(read_only(kept), shares[counted], float(limits.least), float(limits.most))
    stock, order = _merge_copies(task.X, task.weights)

    with Team(n_jobs) as team, Solver() as solver:
        rows = LimitedRows(stock, k, limits, solver, team, scale)
        if plan.searches:
            starts = finalists(
                task, (free.centres * np.float64(scale), free.labels[counted]), rng, team
            )
        else:
            drawn = given or plan.drawn_starts(MemoryRows(task.X, task.weights, team), rng)
            starts = [Start(centres) for centres in drawn]

        def descend(start: Start) -> tuple[float, KMeansFit, Outcome]:
            rows.prices[:] = start.prices
            fit = best_run(rows, [start.centres], plan, unit, np.float64, team)
            return rows.error(), fit, rows.outcome()

        _, fit, outcome = min(map(descend, starts), key=lambda run: run[0])
        centres = (fit.centres / scale).astype(X.dtype)
        prices = rows.clear_prices(outcome, centres.astype(np.float64) * scale)
    lifts = as_lifts(prices, task.weights) / scale
    labels = np.empty(len(X), np.int32)
    if len(counted) < len(X):
        labels = nearest_lifted(X, centres, lifts, n_jobs)
    labels[counted[order]] = fit.labels
    return LimitedFit(**vars(replace(fit, centres=centres, labels=labels)), lifts=lifts)


def _reachable(count: int, k: int, min_size: int | None, max_size: int | None) -> Limits:
    """The limits, narrowed to the sizes that the other clusters leave possible."""
    least, most = max(min_size or 1, 1), count if max_size is None else max_size
    if least > most and max_size is not None:
        raise ValueError(f"min_size={min_size} is more than max_size={max_size}.")
    if least * k > count:
        raise ValueError(
            f"{k:,} clusters of min_size={least} need {least * k:,} rows, and there are {count:,}. "
            "Lower min_size or n_clusters."
        )
    if most * k < count:
        raise ValueError(
            f"{k:,} clusters of max_size={most} hold {most * k:,} rows, and there are {count:,}. "
            "Raise max_size or n_clusters."
        )
    least, most = max(least, count - (k - 1) * most), min(most, count - (k - 1) * least)
    return Limits(int(least), int(most))


def _merge_copies(X: np.ndarray, weights: np.ndarray) -> tuple[Stock, np.ndarray]:
    """Copies would tie, and all crowd into the programme. Also give the order of the copies."""
    order, firsts = runs_of_copies(np.column_stack([X, weights]))
    return Stock(X[order[firsts]], weights[order[firsts]], np.diff(firsts, append=len(X))), order
