"""Lloyd's loop from each start, and the best of the runs: the same wherever the rows live."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from coterie.compute import progress
from coterie.compute.threads import Team
from coterie.kmeans.lloyd import Descent, Ending, lloyd
from coterie.kmeans.rows.memory import MemoryRows
from coterie.kmeans.rows.protocol import Rows, StartableRows
from coterie.kmeans.rows.sphere import SphereRows, on_sphere
from coterie.kmeans.search import search
from coterie.kmeans.starts import METHODS, random_start

_RANDOM_STARTS = 10  # what n_init="auto" means for starts weaker than k-means++


@dataclass(frozen=True)
class KMeansFit:
    centres: np.ndarray
    labels: np.ndarray
    inertia: float
    iterations: int
    ending: Ending
    found: int  # labels run from 0 to found - 1; any further centres repeat the first

    @property
    def converged(self) -> bool:
        return self.ending != "max_iter"


class Plan(NamedTuple):
    """What was asked of a fit, apart from its rows. `fit_kmeans` describes the fields."""

    k: int
    init: Any
    n_init: int | str
    max_iter: int
    tol: float
    cosine: bool
    seed: int | np.random.Generator | None
    n_jobs: int | None
    log: Callable[[int, float], None] | None

    @property
    def searches(self) -> bool:
        return self.n_init == "auto" and isinstance(self.init, str) and self.init == "k-means++"

    @property
    def runs(self) -> int:
        return _RANDOM_STARTS if self.n_init == "auto" else int(self.n_init)

    def check(self, count: int) -> None:
        check_cluster_count(self.k, count)
        if isinstance(self.init, str) and self.init not in METHODS:
            raise ValueError(
                f"init must be one of {', '.join(METHODS)}, or an array; not {self.init!r}."
            )

    def given_starts(self, as_centres: Callable[[Any], np.ndarray]) -> list[np.ndarray]:
        """The starts that the caller brought, if any."""
        if isinstance(self.init, str):
            return []
        given = [self.init() for _ in range(self.runs)] if callable(self.init) else [self.init]
        starts = [as_centres(start) for start in given]
        return [on_sphere(start) for start in starts] if self.cosine else starts

    def drawn_starts(
        self, rows: MemoryRows, rng: np.random.Generator, stands_for: int | None = None
    ) -> Iterator[np.ndarray]:
        """Starts from `rows`, which may be a sample that stands for more."""
        if self.searches:
            yield search(rows, self.k, rng, stands_for)
            return
        for _ in range(self.runs):
            yield random_start(self.init, rows, self.k, rng)


def check_cluster_count(k: int, rows: int) -> None:
    if not 1 <= k <= rows:
        raise ValueError(f"n_samples={rows} should be >= n_clusters={k}, and that at least 1.")


def best_run(
    rows: StartableRows,
    starts: Iterable[np.ndarray],
    plan: Plan,
    weight_unit: float,
    dtype: Any,
    team: Team,
) -> KMeansFit:
    """The rows' weights are in units of `weight_unit`. Unless `found` is k, relabel the rows."""
    moving: Rows = SphereRows(rows, dtype, team) if plan.cosine else rows

    def in_callers_units(error: float) -> float:
        # Between rows of length 1, the squared distance is twice the cosine distance.
        return error / rows.scale / rows.scale * weight_unit / (2 if plan.cosine else 1)

    def observe(iteration: int) -> None:
        progress.report("Settling the centres", iteration)
        if plan.log:
            plan.log(iteration, in_callers_units(rows.error()))

    best: tuple[float, Descent, np.ndarray] | None = None
    for start in starts:
        rows.forget()
        start = on_sphere(start, dtype) if plan.cosine else start
        descent = lloyd(moving, start, plan.max_iter, plan.tol, observe)
        if best is None or rows.error() < best[0]:
            best = rows.error(), descent, rows.labels
    assert best
    error, descent, labels = best
    centres, found = descent.centres, int(np.count_nonzero(descent.weights))
    if found < plan.k:
        centres = padded_to(plan.k, centres[descent.weights > 0])
    inertia = in_callers_units(error)
    return KMeansFit(
        centres.astype(dtype), labels, inertia, descent.iterations, descent.ending, found
    )


def padded_to(k: int, centres: np.ndarray) -> np.ndarray:
    """k centres, of which the spare ones repeat the first. Ties go to it, so they stay unused."""
    return np.concatenate([centres, centres[:1].repeat(k - len(centres), axis=0)])


def weight_unit(heaviest: float) -> float:
    """A power of two that brings every weight to at most 1, so that their sums stay finite."""
    return 2.0 ** min(np.frexp(heaviest)[1].item(), 1023)
