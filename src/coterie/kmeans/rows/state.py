"""What the kernels keep about rows in memory from one step to the next, and how it is laid out."""

import math
from typing import NamedTuple

import numpy as np

from coterie.compute.panels import aligned
from coterie.compute.quantised import Quantised
from coterie.compute.sharing import new_board
from coterie.compute.simd import LANES, SHORT
from coterie.compute.tiles import CENTRES_PER_PASS, cycles_per_pair

ROW_BITS = 12  # a move is recorded as the row within its block, and above that its old label
BLOCK_ROWS = 1 << ROW_BITS
MOST_CENTRES = 1 << (31 - ROW_BITS)
BOUNDS_BYTES = 512 << 20  # the cap on lower bounds, unless one for each row already exceeds it
_MOST_STRIPES = 32
_CYCLES_PER_BLOCK = 3e4, 1e8  # enough to outweigh its overhead; short enough for Ctrl-C

# Positions in `State.round`.
FRESH, ERROR = range(2)


class State(NamedTuple):
    X: np.ndarray
    weights: np.ndarray
    words: np.ndarray
    labels: np.ndarray  # padded to whole blocks
    bounds: np.ndarray  # for each block: upper bounds, then each group's lower bounds
    centres: np.ndarray
    centre_words: np.ndarray  # in slots, where each group's centres are adjacent
    slots: np.ndarray  # three rows: each slot's label, each label's group, each label's slot
    travel: np.ndarray  # how far each centre, and then each group, has gone; read in eights
    sums: np.ndarray  # for each stripe and cluster, high and low parts: weight, count, columns
    board: np.ndarray
    round: np.ndarray  # whether the bounds are still unset, and the worst error of quantising
    group_size: int
    scale: float
    exact_scale: float


def round_up(count: float, multiple: int) -> int:
    return math.ceil(count / multiple) * multiple


def cycles_per_row(columns: int, k: int) -> float:
    """Roughly what a row costs when no bound spares it."""
    return 20 + columns / 4 + k * cycles_per_pair(columns)


def _group_size(rows: int, columns: int, k: int) -> int:
    """Small groups skip more centres; large ones mean fewer bounds to read and tiles to gather."""
    ideal = max(32, 2 * math.sqrt(k / cycles_per_pair(columns)))
    groups = min(k / ideal, BOUNDS_BYTES // (4 * rows))
    return round_up(k / (round(groups) if groups >= 2 else 1), CENTRES_PER_PASS)


def new_state(
    X: np.ndarray, weights: np.ndarray, quantised: Quantised, centres: np.ndarray, once: bool
) -> State:
    """With `once`, the state serves one assignment: it has few bounds and no sums."""
    (rows, columns), k, frame = X.shape, len(centres), quantised.frame
    if k > MOST_CENTRES:
        raise ValueError(f"{k:,} clusters are past the limit of {MOST_CENTRES:,}.")
    size = _group_size(rows, columns, k)
    if once:  # the scores of 256 centres still fit in the first-level cache
        size = max(size, min(256, round_up(k, CENTRES_PER_PASS)))
    groups = -(-k // size)

    # Many blocks share out evenly, but each group needs enough of a block's rows to fill its tiles.
    ideal = min(rows / 16, BLOCK_ROWS / 2) if groups == 1 else min(rows / 4, BLOCK_ROWS)
    fewest, most = (cycles / cycles_per_row(columns, k) for cycles in _CYCLES_PER_BLOCK)
    ideal = min(max(ideal, fewest, 256), max(most, LANES))
    block_rows = round_up(rows / round_up(rows / ideal, 2 if rows > ideal else 1), LANES)
    blocks = -(-rows // block_rows)
    stripes = min(max(rows // (1024 * k), 1) * 2, _MOST_STRIPES, blocks)

    slots = np.zeros((3, k), np.int32)
    slots[::2] = np.arange(k)
    if groups > 1:
        if not once:
            slots[0] = _neighbours_together((centres - frame.origin) * frame.scale, size)
            slots[2] = slots[0].argsort()
        slots[1] = slots[2] // size
    return State(
        X=X,
        weights=weights,
        words=quantised.words,
        labels=np.empty(blocks * block_rows, np.int32),
        bounds=np.empty((blocks, 1 + groups, block_rows), np.float32),
        centres=centres.copy(),
        centre_words=np.empty((k, quantised.words.shape[1]), np.int32),
        slots=slots,
        travel=np.zeros(k + max(groups, 8), np.float32),
        sums=zero_sums(0 if once else stripes, k, columns),
        board=new_board(blocks, stripes),
        round=np.array([True, quantised.error]),
        group_size=size,
        scale=frame.scale,
        exact_scale=frame.exact_scale,
    )


def zero_sums(stripes: int, k: int, columns: int) -> np.ndarray:
    sums = aligned((stripes, k, 2, SHORT + round_up(columns, SHORT)))
    sums.fill(0)
    return sums


def _neighbours_together(centres: np.ndarray, size: int) -> np.ndarray:
    """An order in which each run of `size` centres is compact: halve along the main axis."""
    order = np.arange(len(centres), dtype=np.int32)
    pending = [order]
    while pending:
        if len(part := pending.pop()) <= size:
            continue
        points = centres[part]
        points -= points.mean(axis=0)
        along = points[:, 0] * 0
        along[np.einsum("ij,ij->i", points, points).argmax()] = 1
        for _ in range(3):  # einsum leaves BLAS's threads asleep
            along = np.einsum("ij,j->i", points, np.einsum("i,ij->j", along, points))
        part[:] = part[along.argsort(kind="stable")]
        half = round_up(len(part), size) // size // 2 * size
        pending += [part[:half], part[half:]]
    return order
