"""The default: look for the best centres, not just for a local optimum.

A few independent searches run on samples. Their results, which differ where the samples cannot
tell two optima apart, are compared on more rows. The caller finishes the winner on all of them.
"""

import numpy as np

from coterie.compute.threads import Team
from coterie.kmeans.lloyd import lloyd
from coterie.kmeans.plus_plus import plus_plus
from coterie.compute.tiles import cycles_per_pair
from coterie.kmeans.rows.memory import MemoryRows
from coterie.kmeans.sampling import Sampler
from coterie.kmeans.split_merge import split_merge_search
from coterie.kmeans.swaps import swap_search

import os


def _e(n, v):
    return type(v)(os.environ.get(n, v))


CH, M0, MK, PAT, SW, M1, RI, BIG, BK = (
    _e("CH", 6),
    _e("M0", 1000),
    _e("MK", 60),
    _e("PAT", 1.0),
    _e("SW", 120),
    _e("M1", 30000),
    _e("RI", 6),
    _e("BIG", 30),
    _e("BK", 150),
)
TINY = _e("TINY", 1.5e6)


def search(rows: MemoryRows, k: int, rng: np.random.Generator) -> np.ndarray:
    count, columns = rows.X.shape
    if k == 1:
        return rows.X[:1].astype(np.float64)
    pair = cycles_per_pair(columns)
    if k > BIG and count * k * pair > 300_000:
        size = max(4000, BK * k)
        if count > 2 * size:
            rows = MemoryRows(*Sampler(rows, k, rng).draw(size, 1, rng)[0], rows.team)
        return split_merge_search(rows, plus_plus(rows, k, rng)[0], rng)

    size = max(M0, MK * k)
    alone = Team(1)
    if count <= 2 * size:
        sweep = count * (k * pair + 8)
        sweeps = int(max(SW, TINY / sweep))
        starts = [plus_plus(rows, k, rng) for _ in range(2)]
        jobs = list(zip(starts, rng.spawn(2), strict=True))
        found = rows.team.map(
            lambda job: swap_search(rows, *job[0], 2 * k * k + 4, sweeps, job[1]), jobs
        )
        return min(found, key=lambda result: result[1])[0]

    sampler = Sampler(rows, k, rng)

    def chain(job):
        sample = MemoryRows(*job[0], alone)
        return swap_search(sample, *plus_plus(sample, k, job[1]), int(PAT * k) + 2, SW, job[1])[0]

    candidates = rows.team.map(chain, zip(sampler.draw(size, CH, rng), rng.spawn(CH), strict=True))
    if count > 2 * M1:
        rows = MemoryRows(*sampler.draw(M1, 1, rng)[0], rows.team)
    while len(candidates) > 1:
        results = []
        for centres in candidates:
            rows.forget()
            results.append((lloyd(rows, centres, RI, 1e-4).centres, rows.error()))
        results.sort(key=lambda result: result[1])
        candidates = [centres for centres, _ in results[: len(results) // 3 or 1]]
    return candidates[0]
