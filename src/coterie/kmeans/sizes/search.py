"""The default under size limits: anneal from many starts, and leave the best few to Lloyd's loop.

Half of the starts are the best clustering without limits. A large table is searched on a sample.
No budget follows the clock or the threads, so a seed decides the result.
"""

from typing import NamedTuple

import numpy as np

from coterie.compute import progress
from coterie.compute.threads import Team
from coterie.kmeans.plus_plus import plus_plus
from coterie.kmeans.rows.memory import MemoryRows
from coterie.kmeans.sizes.annealing import Annealed, Task, anneal, cycles_per_sweep
from coterie.kmeans.sizes.lifts import as_lifts, nearest_lifted

_SWEEPS = 50
_HEATS = (3.0, 1.0, 8.0, 4.0, 1.5, 0.5, 12.0, 2.0)
_MOST_RUNS = 16
_CYCLES = 3e9  # for all the runs together, if there are more than two
_SAMPLE_ROWS = 4_000
_ROWS_PER_CLUSTER = 60
_SHARED_CYCLES = 1e6  # a shorter run is mostly Python, which threads would only contend for
_RUGGED = 1.03  # the middle run's error over the best run's


class Start(NamedTuple):
    centres: np.ndarray
    prices: np.ndarray | float = 0.0


Clustering = tuple[np.ndarray, np.ndarray]  # centres and labels


def finalists(task: Task, free: Clustering, rng: np.random.Generator, team: Team) -> list[Start]:
    """`free` is the best clustering without limits."""
    count, k = len(task.X), len(free[0])
    size = max(_SAMPLE_ROWS, _ROWS_PER_CLUSTER * k)
    if count <= 3 * size:
        results, plain = _from_many_starts(task, free, rng, team)
        return [Start(*result[1:]) for result in _best(results, count)] + plain
    rows, share = np.sort(rng.choice(count, size, replace=False)), size / count
    sample = Task(task.X[rows], task.weights[rows], task.least * share, task.most * share)
    results, plain = _from_many_starts(sample, (free[0], free[1][rows]), rng, team)
    starts = [
        (nearest_lifted(task.X, centres, as_lifts(prices, sample.weights), team.size), prices)
        for _, centres, prices in _best(results, size)
    ]
    starts.append((free[1], np.zeros(k)))  # a sample can miss a small, far group
    jobs = zip(starts, rng.spawn(len(starts)), strict=True)
    results = team.map(lambda job: anneal(task, *job[0], 1.0, _SWEEPS // 2, job[1], team), jobs)
    return [Start(*_best(results, count)[0][1:]), *plain[:1]]


def _from_many_starts(
    task: Task, free: Clustering, rng: np.random.Generator, team: Team
) -> tuple[list[Annealed], list[Start]]:
    """Where the runs end far apart, all may have been trapped, so some starts come back as well."""
    (count, width), k = task.X.shape, len(free[0])
    cycles = _SWEEPS * cycles_per_sweep(count, width, k)
    runs = 2 * max(1, min(_MOST_RUNS // 2, int(_CYCLES / cycles / 2), 2 * k))
    rows = MemoryRows(task.X, task.weights, team)
    starts = [plus_plus(rows, k, rng) if run % 2 else free for run in range(runs)]
    streams = rng.spawn(runs)

    def cool(run: int) -> Annealed:
        progress.report("Balancing the sizes", run, runs)
        heat = _HEATS[run % len(_HEATS)]
        return anneal(task, starts[run][1], np.zeros(k), heat, _SWEEPS, streams[run], team)

    results = (team if cycles > _SHARED_CYCLES else Team(1)).map(cool, range(runs))
    errors = sorted(result.error for result in results)
    rugged = errors[(runs - 1) // 2] > _RUGGED * errors[0]
    return results, [Start(centres) for centres, _ in [free, *starts[1:4:2]] if rugged]


def _best(results: list[Annealed], count: int) -> list[Annealed]:
    """Those that may yet come out best. With few rows a cluster, the estimates are rough."""
    most, close = 5 if count < 2_000 else 3, 1.005 + len(results[0].prices) / count
    results.sort(key=lambda result: result.error)
    distinct: dict[bytes, Annealed] = {}
    for result in results:
        if len(distinct) < most and result.error <= results[0].error * close:
            places = np.sort(result.centres.sum(axis=1))
            shape = (places - places[0]) / (np.ptp(places) or 1)
            distinct.setdefault(shape.round(6).tobytes(), result)
    return list(distinct.values())
