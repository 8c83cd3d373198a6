"""The labels and bounds of rows in memory, kept up to date as the centres move."""

import math

import numpy as np

from coterie.compute.exact import squared_distance
from coterie.compute.intrinsics import reinterpret
from coterie.compute.jit import kernel
from coterie.compute.quantised import Quantised, quantise_row, relative_error
from coterie.compute.simd import LANES, pointer
from coterie.compute.threads import Team, spans
from coterie.compute.tiles import CENTRES_PER_PASS, FAR, tile_words
from coterie.kmeans.rows.assignment import BLOCK_ROWS, ROW_BITS, assign_blocks

MOST_CENTRES = 1 << (31 - ROW_BITS)
BOUNDS_BYTES = 512 << 20  # the cap on lower bounds, past the first of each row
_CYCLES_PER_TASK = 2e8  # about 0.1 s: Ctrl-C waits for one task


def cycles_per_pair(columns: int) -> float:
    """Roughly what one row against one centre costs."""
    return 0.7 + columns / 26


def _round_up(count: float, multiple: int) -> int:
    return math.ceil(count / multiple) * multiple


def group_size(rows: int, columns: int, k: int) -> int:
    """Small groups skip more centres; large ones mean fewer bounds to read and tiles to gather."""
    groups = min(
        k / max(GMIN, math.sqrt(GC * k / cycles_per_pair(columns))), BOUNDS_BYTES / 4 / rows
    )
    return _round_up(k / (round(groups) if groups >= GT else 1), CENTRES_PER_PASS)


import os

GMIN = float(os.environ.get("GMIN", 16))
GC = float(os.environ.get("GC", 4))
GT = float(os.environ.get("GT", 3))


def _neighbours_together(centres: np.ndarray, size: int) -> np.ndarray:
    """An order in which each run of `size` centres is compact: halve along the main axis."""
    order = np.arange(len(centres), dtype=np.int32)
    pending = [order]
    while pending:
        if len(part := pending.pop()) <= size:
            continue
        points = centres[part]
        points -= points.mean(axis=0)
        along = np.einsum("ij,ij->i", points, points) ** 2
        for _ in range(3):  # einsum leaves BLAS's threads asleep
            axis = np.einsum("i,ij->j", along / (np.abs(along).max() or 1), points)
            along = np.einsum("ij,j->i", points, axis)
        part[:] = part[along.argsort(kind="stable")]
        half = _round_up(len(part), size) // size // 2 * size
        pending += [part[:half], part[half:]]
    return order


class Assigner:
    """Assigns the same rows to one set of k centres after another, skipping what it can."""

    def __init__(self, X: np.ndarray, quantised: Quantised, centres: np.ndarray, size: int) -> None:
        (rows, columns), k = X.shape, len(centres)
        if k > MOST_CENTRES:
            raise ValueError(f"{k:,} clusters are past the limit of {MOST_CENTRES:,}.")
        self._frame = frame = quantised.frame
        groups, width = -(-k // size), quantised.words.shape[1]
        self.cycles = rows * (20 + columns / 4 + k * cycles_per_pair(columns))
        ideal_rows = min(BLOCK_ROWS if groups > 1 else 1024, rows * _CYCLES_PER_TASK / self.cycles)
        blocks = math.ceil(rows / max(ideal_rows, 64))
        block_rows = _round_up(rows / _round_up(blocks, 2 if rows > 256 else 1), LANES)
        self.blocks = blocks = -(-rows // block_rows)
        self.block_rows = block_rows

        padded_labels = np.empty(blocks * block_rows, np.int32)
        self.labels = padded_labels[:rows]
        self.moves = np.empty((blocks, block_rows + LANES), np.int32)
        self._bounds = np.empty((blocks, 1 + groups, block_rows), np.float32)
        self._centres = centres.copy()
        self._centre_words = np.zeros((_round_up(k, CENTRES_PER_PASS), width), np.int32)
        self._slots = np.zeros((2, k), np.int32)
        if groups > 1:
            self._slots[0] = _neighbours_together((centres - frame.origin) * frame.scale, size)
            self._slots[1, self._slots[0]] = np.arange(k) // size
        else:
            self._slots[0] = np.arange(k)
        self._travel = np.zeros(k + groups, np.float32)
        self._scratch_words = size * LANES + tile_words(width)
        self._fresh = True
        self._of_centres = self._centres, self._centre_words, self._slots, self._travel, size
        self._arguments = (
            *(X, quantised.words, padded_labels, self._bounds, self.moves),
            *self._of_centres,
            *(relative_error(columns), frame.scale, frame.exact_scale),
        )

    def assign(self, centres: np.ndarray, team: Team | None) -> int:
        """Give each row its nearest centre, and return how many labels changed."""
        _follow(centres, *self._of_centres, *self._frame, self._fresh)
        tasks = math.ceil(self.cycles / _CYCLES_PER_TASK)
        if team is None and tasks == 1:
            moved = self._run((0, self.blocks))
        else:
            team = team or Team(1)
            tasks = max(tasks, team.size * min(8, math.ceil(self.cycles / 1e7)))
            moved = sum(team.map(self._run, spans(self.blocks, -(-self.blocks // tasks))))
        self._fresh = False
        return moved

    def force(self, rows: np.ndarray, label: int) -> None:
        """Relabel some rows, whose bounds then say nothing."""
        self.labels[rows] = label
        block, row = np.divmod(rows, self.block_rows)
        self._bounds[block, :, row] = 0
        self._bounds[block, 0, row] = np.inf

    def _run(self, blocks: tuple[int, int]) -> int:
        scratch = np.empty(self._scratch_words, np.int32)
        return assign_blocks(*self._arguments, scratch, self._fresh, *blocks)


@kernel
def _follow(
    new_centres: np.ndarray,
    centres: np.ndarray,
    words: np.ndarray,
    slots: np.ndarray,
    travel: np.ndarray,
    size: int,
    origin: np.ndarray,
    scale: float,
    exact_scale: float,
    fresh: bool,
) -> None:
    """Take on new centres: quantise those that moved, and add to the distances travelled."""
    k, columns = centres.shape
    farthest = 0.0
    for slot in range(len(words)):
        target = pointer(words, slot * words.shape[1])
        if slot >= k:
            reinterpret(target, np.float32)[1] = FAR
            continue
        label = slots[0, slot]
        new, old = pointer(new_centres, label * columns), pointer(centres, label * columns)
        step = math.sqrt(squared_distance(new, old, columns, exact_scale)) * (scale / exact_scale)
        if step > 0 or fresh:
            for column in range(columns):
                old[column] = new[column]
            quantise_row(old, columns, pointer(origin, 0), scale, target)
            # Rounding up keeps each total above the sum of its steps.
            travel[label] = (travel[label] + step) * (1 + 2.0**-22)
            farthest = step if step > farthest else farthest
        if farthest > 0 and (slot % size == size - 1 or slot == k - 1):
            travel[k + slot // size] = (travel[k + slot // size] + farthest) * (1 + 2.0**-22)
            farthest = 0.0
