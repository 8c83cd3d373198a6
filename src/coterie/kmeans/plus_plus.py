"""Greedy k-means++ (Arthur and Vassilvitskii, 2007), with one pass over the rows for each centre.

Each pass takes in the centre chosen last and tries several candidates for the next. It leaves each
candidate's error summed over small cells of rows, which is all that the next draw needs.
"""

import math

import numpy as np

from coterie.compute import progress, simd, tiles
from coterie.compute.exact import squared_distance
from coterie.compute.intrinsics import cache_aligned, on_stack, reinterpret, transpose_rows
from coterie.compute.jit import inline, kernel
from coterie.compute.simd import LANES, Pointer, pointer
from coterie.compute.threads import spans
from coterie.kmeans.rows.memory import MemoryRows
from coterie.kmeans.rows.state import round_up

# A cell is one lane of a run of tiles.
_RUN = 16 * LANES
# Below this share of a row's squared length, a quantised distance is mostly noise.
_TRUSTED = 2.0**-14


def plus_plus(rows: MemoryRows, k: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    chosen, labels = plus_plus_rows(rows, k, rng)
    return rows.X[chosen].astype(np.float64), labels


def plus_plus_rows(
    rows: MemoryRows, k: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The positions of k of the rows, and for each row the one that is about nearest.

    They repeat only where there are fewer distinct rows than k.
    """
    (count, columns), words, frame = rows.X.shape, rows.quantised.words, rows.quantised.frame
    slots = round_up(3 + int(math.log(k)), tiles.CENTRES_PER_PASS)
    runs = -(-count // _RUN)
    nearest = np.full(runs * _RUN, tiles.FAR)
    labels = np.zeros(runs * _RUN, np.int32)
    weights = np.zeros(runs * _RUN, np.float32)
    weights[:count] = rows.weights / rows.weights.max() if rows.weights.size else 1
    errors = np.empty((runs, slots, LANES), np.float32)
    draws = rng.random((k, slots))
    first = draws[0, 0] * count
    if rows.weights.size:
        cumulative = rows.weights.cumsum()
        first = cumulative.searchsorted(draws[0, 0] * cumulative[-1], "right")
    candidates = np.full(slots, min(int(first), count - 1))
    candidate_words = words[candidates]
    centres = rows.X[candidates].astype(np.float64)
    cycles = count * (5 + slots * tiles.cycles_per_pair(columns))
    tasks = max(math.ceil(cycles / 1e8), rows.team.size if cycles > 2e5 else 1)
    pieces = spans(runs, -(-runs // tasks))
    scratch = np.empty((len(pieces), slots * LANES + tiles.tile_words(words.shape[1])), np.int32)
    shared = rows.X, words, weights, nearest, centres, candidate_words, errors, *frame[1:]

    def try_candidates(task: int) -> None:
        _try_candidates(*shared, labels, max(centre - 1, 0), scratch[task], *pieces[task])

    chosen = np.empty(k, np.intp)
    for centre in range(k + 1):  # the last pass only labels the rows of the last centre
        if len(pieces) == 1:
            try_candidates(0)
        else:
            rows.team.map(try_candidates, range(len(pieces)))
            progress.report("Choosing starting centres", centre, k)
        if centre < k:
            chosen[centre] = _keep_best_and_draw(*shared, candidates, draws[(centre + 1) % k])
    return chosen, labels[:count]


@inline
def _exact(X: np.ndarray, row: int, centre: Pointer, scale: float, exact_scale: float) -> float:
    columns = X.shape[1]
    squared = squared_distance(pointer(X, row * columns), centre, columns, exact_scale)
    return squared * (scale / exact_scale) ** 2


@kernel
def _try_candidates(
    X: np.ndarray,
    words: np.ndarray,
    weights: np.ndarray,
    nearest: np.ndarray,
    centres: np.ndarray,
    centre_words: np.ndarray,
    errors: np.ndarray,
    scale: float,
    exact_scale: float,
    labels: np.ndarray,
    label: int,
    scratch: np.ndarray,
    first_run: int,
    stop_run: int,
) -> None:
    """Slot 0 holds the centre chosen last, and the other slots the candidates."""
    slots, width = centre_words.shape
    scores = reinterpret(cache_aligned(pointer(scratch, 0)), np.float32)
    tile = reinterpret(pointer(scores, slots * LANES), np.int32)
    rows, distances = on_stack(np.int32, LANES), on_stack(np.float32, LANES)
    for run in range(first_run, stop_run):
        sums = pointer(errors, run * slots * LANES)
        for slot in range(slots):
            simd.store(sums, slot * LANES, simd.splat(np.float32(0)))
        for start in range(run * _RUN, (run + 1) * _RUN, LANES):
            if start >= len(X):
                break
            simd.store(rows, 0, simd.minimum(simd.lane_numbers() + start, len(X) - 1))
            transpose_rows(pointer(words, 0), width, rows, tile)
            tiles.score_tile(
                tile,
                pointer(centre_words, 0),
                slots,
                width,
                scores,
                pointer(words, LANES * width),
                rows,
            )
            length, held = tiles.squared_lengths(tile), simd.load(nearest, start)
            noise = simd.multiply_add(length, _TRUSTED, 2.0**-60)
            for slot in range(slots):
                squared = simd.load(scores, slot * LANES) + length
                doubtful = simd.bits((squared < noise) & (held > 0))
                if doubtful:
                    simd.store(distances, 0, squared)
                    centre = pointer(centres, slot * X.shape[1])
                    while doubtful:
                        lane = simd.lowest_bit(doubtful)
                        doubtful &= doubtful - 1
                        distances[lane] = _exact(X, rows[lane], centre, scale, exact_scale)
                    squared = simd.load(distances, 0)
                squared = simd.minimum(simd.maximum(squared, 0), held)
                if slot == 0:
                    simd.store(
                        labels, start, simd.where(squared < held, label, simd.load(labels, start))
                    )
                    held = squared
                    simd.store(nearest, start, held)
                error = squared * simd.load(weights, start) + simd.load(sums, slot * LANES)
                simd.store(sums, slot * LANES, error)


@inline
def _run_error(errors: np.ndarray, run: int, slot: int) -> float:
    cells = simd.load(errors, (run * errors.shape[1] + slot) * LANES)
    return simd.total(simd.convert(cells, np.float64))


@kernel
def _keep_best_and_draw(
    X: np.ndarray,
    words: np.ndarray,
    weights: np.ndarray,
    nearest: np.ndarray,
    centres: np.ndarray,
    centre_words: np.ndarray,
    errors: np.ndarray,
    scale: float,
    exact_scale: float,
    candidates: np.ndarray,
    draws: np.ndarray,
) -> int:
    """Move the best candidate to slot 0, draw new ones in proportion to error, return the best."""
    runs, slots = errors.shape[:2]
    best, lowest = 0, np.inf
    for slot in range(1, slots):
        error = 0.0
        for run in range(runs):
            error += _run_error(errors, run, slot)
        if error < lowest:
            best, lowest = slot, error
    for slot in range(slots):
        row = candidates[best if slot == 0 else 0]
        if slot > 0 and lowest > 0:
            left, run, lane = draws[slot] * lowest, 0, 0
            while run < runs - 1 and left >= _run_error(errors, run, best):
                left, run = left - _run_error(errors, run, best), run + 1
            while lane < LANES - 1 and left >= errors[run, best, lane]:
                left, lane = left - errors[run, best, lane], lane + 1
            # Rounding may leave the draw just past the cell: its last row with an error is taken.
            for member in range(run * _RUN + lane, (run + 1) * _RUN, LANES):
                if member < len(X) and left >= 0:
                    squared = _exact(X, member, pointer(centres, 0), scale, exact_scale)
                    error = weights[member] * (
                        squared if squared < nearest[member] else nearest[member]
                    )
                    left, row = left - error, member if error > 0 else row
        candidates[slot] = row
        for column in range(X.shape[1]):
            centres[slot, column] = X[row, column]
        for word in range(words.shape[1]):
            centre_words[slot, word] = words[row, word]
    return candidates[0]
