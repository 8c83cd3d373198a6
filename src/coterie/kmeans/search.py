"""The default: look for the best centres, not just for a local optimum.

With few clusters, independent swap searches run side by side: on all rows if they are few, and
otherwise each on its own sample. Samples cannot tell close optima apart, so the results then race
on more rows. With many clusters, a split-and-merge search does better. Wide rows are searched on
their leading principal components, which hold what sets k centres apart (Drineas et al., 2004). In
every case the caller finishes on all rows. No budget follows the clock or the threads, so a seed
decides the result.
"""

import numpy as np

from coterie.compute import progress
from coterie.compute.components import dense_components
from coterie.compute.simd import LANES
from coterie.compute.threads import Team
from coterie.kmeans.lloyd import lloyd
from coterie.kmeans.plus_plus import plus_plus
from coterie.kmeans.rows.memory import MemoryRows
from coterie.kmeans.rows.state import round_up
from coterie.kmeans.sampling import draw_samples
from coterie.kmeans.split_merge import split_merge_search
from coterie.kmeans.swaps import Found, cycles_per_sweep, swap_search

_FEW_CLUSTERS = 30
_FEWEST_TO_RESHUFFLE = 7  # with fewer clusters, splits and merges add nothing to swaps
_MOST_FOR_PATCHES = 12
_SHARE_IF_INFORMED = 0.5  # of the effort: the start has taken the rest
# Thresholds on the cycles of one sweep.
_TINY_SWEEP = 100_000  # below this, swaps do better whatever the number of clusters
_SMALL_SWEEP = 400_000  # below this, samples would save nothing
_LARGE_SWEEP = 1_500_000  # above this, they are worth their noise even on a few thousand rows
_SWEEPS = 150
_GLANCE = 3  # sweeps, besides those for swaps, that show up clusters which lie well apart
_SPARE_CYCLES = 2.9e5  # for each cluster, up to ten: a millisecond in all, which any job can spare
_SAMPLE_ROWS = 3000
_ROWS_PER_CLUSTER = 150
_MOST_DIRECTIONS = 128
_VISIBLE = 1e-4  # the least share of the scores' squares that the clusters may leave
_RACE_ITERATIONS = 30  # reached only on a flat landscape, where any start would take longer still


def sample_size(count: int, k: int) -> int:
    """How many rows the search needs to see."""
    if k > _FEW_CLUSTERS:
        return max(_ROWS_PER_CLUSTER * k, min(max(count // 32, 15_000), 100_000))
    return min(max(count // 16, 30_000), 200_000)


def search(
    rows: MemoryRows, k: int, rng: np.random.Generator, stands_for: int | None = None
) -> np.ndarray:
    """`stands_for` is the count of all rows, if these are already a sample of `sample_size`."""
    count, columns = stands_for or len(rows), rows.X.shape[1]
    if k == 1 or k >= len(rows):
        return rows.X[np.arange(k) % len(rows)].astype(np.float64)
    progress.report("Searching for centres", 0)
    size, sweep = sample_size(count, k), cycles_per_sweep(count, columns, k)
    if len(rows) > 5 * size:  # otherwise the copy would save little time, and take much memory
        rows = draw_samples(rows, k, size, 1, rng)[0].rows_of(rows.X, rows.team)
    if k > _FEW_CLUSTERS and sweep > _TINY_SWEEP:
        return _search_many(rows, k, count, rng)
    directions = directions_for(k)
    if columns >= 3 * directions and sweep > _TINY_SWEEP / 2:
        scores = dense_components(rows.quantised.words, rows.weights, directions, rng, rows.team)
        labels = search_components(scores, rows.weights, k, rng, rows.team)
        if labels is not None:
            return rows.means_of(labels, k)
    if sweep < _SMALL_SWEEP or count <= _SAMPLE_ROWS * (2 if sweep > _LARGE_SWEEP else 4):
        return _swap_on_all(rows, k, _SPARE_CYCLES * min(k, 10) / sweep, rng)
    winner, flat = _race(rows, _swap_on_samples(rows, k, 8, rng))
    # The small dips of a flat landscape are noise to a sample, and must be found on more rows.
    return split_merge_search(rows, winner, rng) if flat and k >= _FEWEST_TO_RESHUFFLE else winner


def directions_for(k: int) -> int:
    return round_up(min(2 * k + 8, k + 40, _MOST_DIRECTIONS), LANES)


def search_components(
    scores: np.ndarray, weights: np.ndarray, k: int, rng: np.random.Generator, team: Team
) -> np.ndarray | None:
    """The rows' labels; None where rounding in the scores may have hidden groups."""
    rows = MemoryRows(scores, weights, team)
    start = search(rows, k, rng)
    rows.forget()
    lloyd(rows, start, 20, 1e-3)
    total = np.einsum("ij,ij->i", scores, scores, dtype=np.float64)
    total = (total * weights if weights.size else total).sum()
    return rows.labels if rows.error() / rows.scale / rows.scale > _VISIBLE * total else None


def _search_many(rows: MemoryRows, k: int, count: int, rng: np.random.Generator) -> np.ndarray:
    columns = rows.X.shape[1]
    if count > 5 * _SAMPLE_ROWS and cycles_per_sweep(_SAMPLE_ROWS, columns, k) < _SMALL_SWEEP:
        start = _race(rows, _swap_on_samples(rows, k, 2, rng))[0]
    else:
        start = plus_plus(rows, k, rng)[0]
    return split_merge_search(rows, start, rng)


def _swap_on_all(
    rows: MemoryRows, k: int, spare_sweeps: float, rng: np.random.Generator
) -> np.ndarray:
    glance = swap_search(rows, *plus_plus(rows, k, rng), 1, _GLANCE + k / 2, rng, rows.team)
    if glance.apart:
        return glance.centres
    sweeps, streams = max(min(_SWEEPS, 30 * k), spare_sweeps), rng.spawn(2)
    patience = max(min(k * k, k + 5, 20), min(int(spare_sweeps / 4), 3 * k * k))

    def run(index: int) -> Found:
        start, share, stream = glance[:2], 1.0, streams[index]
        if index and k <= _MOST_FOR_PATCHES and len(rows) >= 8 * _patch_count(k):
            start, share = _informed_start(rows.alone(), k, stream), _SHARE_IF_INFORMED
        elif index:
            start = plus_plus(rows.alone(), k, stream)
        return swap_search(rows, *start, int(patience * share), sweeps * share, stream, rows.team)

    return min(rows.team.map(run, [1, 0]), key=lambda found: found.error).centres


def _patch_count(k: int) -> int:
    return 48 + 8 * k


def _informed_start(
    rows: MemoryRows, k: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """With few clusters, a swap moves so many rows that few can be tried.

    Hundreds can be tried on the means of small patches of rows, and where the rows lie in clumps
    those rank the optima just as the rows do.
    """
    step = rows.step(rows.X[rng.integers(len(rows), size=_patch_count(k))].astype(np.float64))
    used = step.weights > 0
    patches = MemoryRows(step.means[used].astype(rows.X.dtype), step.weights[used], rows.team)
    centres = swap_search(patches, *plus_plus(patches, k, rng), 20 + 5 * k, 500, rng, rows.team)[0]
    rows.forget()
    rows.step(centres)
    return centres, rows.labels.copy()


def _swap_on_samples(
    rows: MemoryRows, k: int, count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    samples, streams = draw_samples(rows, k, _SAMPLE_ROWS, count, rng), rng.spawn(count)

    def run(index: int) -> Found:
        sample, stream = samples[index].rows_of(rows.X, Team(1)), streams[index]
        start = plus_plus(sample, k, stream)
        return swap_search(sample, *start, k + 2, _SWEEPS, stream, rows.team)

    found = rows.team.map(run, range(2))
    if not all(own.apart for own in found):
        found += rows.team.map(run, range(2, count))
    return [own.centres for own in found]


def _race(rows: MemoryRows, candidates: list[np.ndarray]) -> tuple[np.ndarray, bool]:
    """Descend from each, keep the best quarter, and repeat. Also say if most were slow."""
    slow = []
    while len(candidates) > 1:
        results = []
        for centres in candidates:
            rows.forget()
            descent = lloyd(rows, centres, _RACE_ITERATIONS, 1e-4)
            results.append((rows.error(), descent.centres))
            slow.append(descent.ending == "max_iter")
        results.sort(key=lambda result: result[0])
        candidates = [centres for _, centres in results[: len(results) // 4 or 1]]
    return candidates[0], 2 * sum(slow) >= len(slow)
