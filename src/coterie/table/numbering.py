"""Running counts over batches of lines: numbering distinct values, and summing by those numbers.

Polars does both, but takes five times as long once the values run to hundreds of thousands.
An owner is such a number. A line whose owner is negative counts for nobody.
"""

import numpy as np
import polars as pl

from coterie.compute.checks import read_only
from coterie.compute.intrinsics import prefetch
from coterie.compute.jit import kernel
from coterie.compute.simd import pointer
from coterie.compute.threads import spans

COUNT, SUM, LEAST, MOST = range(4)  # the columns of `Summaries`

_STEP_ROWS = 1 << 16
_AHEAD = 24  # rows, to hide the wait for memory
_FEW_PAIRS = 1 << 24


class Numbering:
    """Numbers values from 0, in order of first appearance.

    Values are told apart by 96 bits of hash. Among a billion, the odds of a clash are 1 in 10¹¹.
    """

    def __init__(self) -> None:
        self.count = 0
        self._slots = np.zeros((0, 2), np.uint64)

    def number(self, values: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        """Each row's number, and the rows whose values had none before."""
        numbers, firsts = np.empty(len(values), np.int32), np.empty(len(values), np.int64)
        major, minor = (read_only(values.hash(seed).to_numpy()) for seed in (1, 2))
        before = self.count
        for start, stop in spans(len(values), _STEP_ROWS):
            if len(self._slots) < 1.5 * (needed := self.count + stop - start):
                old = self._slots
                self._slots = np.zeros((1 << (3 * needed - 1).bit_length(), 2), np.uint64)
                _move_slots(old, self._slots)
            self.count += _number(
                major, minor, start, stop, self._slots, numbers, firsts[self.count - before :],
                self.count,
            )  # fmt: skip
        return numbers, firsts[: self.count - before]


@kernel
def _number(
    major: np.ndarray,
    minor: np.ndarray,
    start: int,
    stop: int,
    slots: np.ndarray,
    numbers: np.ndarray,
    firsts: np.ndarray,
    count: int,
) -> int:
    """A slot holds the major hash, and then 32 bits of the minor one above its number plus 1."""
    mask, half, added = np.uint64(len(slots) - 1), np.uint64(32), 0
    for row in range(start, stop):
        if row + _AHEAD < stop:
            prefetch(pointer(slots, 2 * np.int64((major[row + _AHEAD] >> half) & mask)))
        slot, check = (major[row] >> half) & mask, minor[row] >> half
        while slots[slot, 1] and (slots[slot, 0] != major[row] or slots[slot, 1] >> half != check):
            slot = (slot + np.uint64(1)) & mask
        if not slots[slot, 1]:
            firsts[added] = row
            added += 1
            slots[slot, 0], slots[slot, 1] = major[row], (check << half) | np.uint64(count + added)
        numbers[row] = np.int32(slots[slot, 1]) - 1
    return added


@kernel
def _move_slots(old: np.ndarray, slots: np.ndarray) -> None:
    mask = np.uint64(len(slots) - 1)
    for position in range(len(old)):
        if old[position, 1]:
            slot = (old[position, 0] >> np.uint64(32)) & mask
            while slots[slot, 1]:
                slot = (slot + np.uint64(1)) & mask
            slots[slot, 0], slots[slot, 1] = old[position, 0], old[position, 1]


class Summaries:
    """For each owner, the COUNT, SUM, LEAST and MOST of its values that are not NaN."""

    def __init__(self) -> None:
        self._rows, self._used = np.empty((0, 4)), 0

    def add(self, owners: np.ndarray, values: np.ndarray, count: int) -> None:
        """`count` is that of all the owners so far."""
        _summarise(read_only(owners), read_only(values), self.of_first(count))

    def of_first(self, count: int) -> np.ndarray:
        if count > len(self._rows):
            used, self._rows = self._rows[: self._used], np.empty((2 * count, 4))
            self._rows[: self._used] = used
        self._rows[self._used : count], self._used = (0, 0, np.inf, -np.inf), count
        return self._rows[:count]


@kernel
def _summarise(owners: np.ndarray, values: np.ndarray, summaries: np.ndarray) -> None:
    for row in range(len(owners)):
        if row + _AHEAD < len(owners):
            prefetch(pointer(summaries, 4 * np.int64(owners[row + _AHEAD])))
        owner, value = np.uint32(owners[row]), values[row]
        if value == value and owners[row] >= 0:
            summaries[owner, COUNT] += 1
            summaries[owner, SUM] += value
            summaries[owner, LEAST] = min(summaries[owner, LEAST], value)
            summaries[owner, MOST] = max(summaries[owner, MOST], value)


class DistinctCodes:
    """How many different codes, such as days, each owner has. Memory grows with that alone."""

    def __init__(self) -> None:
        self._pairs: list[tuple[np.ndarray, np.ndarray]] = []

    def add(self, owners: np.ndarray, codes: np.ndarray, count: int) -> None:
        self._pairs.append((owners, codes.astype(np.int32, copy=False)))
        if sum(len(own) for own, _ in self._pairs) > 2 * len(self._pairs[0][0]) + _FEW_PAIRS:
            sizes, codes = self._grouped(count)
            self._pairs = [(np.repeat(np.arange(count, dtype=np.int32), sizes), codes)]

    def of_first(self, count: int) -> np.ndarray:
        return self._grouped(count)[0]

    def _grouped(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Each owner's count of distinct codes, and those codes in order of owner."""
        sizes = np.zeros(count, np.int64)
        for owners, _ in self._pairs:
            _count(owners, sizes)
        ends, grouped = np.cumsum(sizes) - sizes, np.empty(sizes.sum(), np.int32)
        for owners, codes in self._pairs:
            _scatter(owners, codes, ends, grouped)
        lowest = int(grouped.min(initial=0))
        holders = np.full(int(grouped.max(initial=0)) - lowest + 1, -1, np.int32)
        return sizes, grouped[: _drop_repeats(grouped, sizes, holders, lowest)]


@kernel
def _count(owners: np.ndarray, sizes: np.ndarray) -> None:
    for owner in owners:
        if owner >= 0:
            sizes[owner] += 1


@kernel
def _scatter(owners: np.ndarray, codes: np.ndarray, ends: np.ndarray, grouped: np.ndarray) -> None:
    for row in range(len(owners)):
        if row + _AHEAD < len(owners) and owners[row + _AHEAD] >= 0:
            prefetch(pointer(grouped, ends[owners[row + _AHEAD]]))
        owner = owners[row]
        if owner >= 0:
            grouped[ends[owner]] = codes[row]
            ends[owner] += 1


@kernel
def _drop_repeats(grouped: np.ndarray, sizes: np.ndarray, holders: np.ndarray, lowest: int) -> int:
    """In place. `holders` has the last owner that was seen with each code, from `lowest` up."""
    start = kept = 0
    for owner in range(len(sizes)):
        before = kept
        for row in range(start, start + sizes[owner]):
            place = grouped[row] - lowest
            grouped[kept] = grouped[row]
            kept += 1 if holders[place] != owner else 0
            holders[place] = owner
        start += sizes[owner]
        sizes[owner] = kept - before
    return kept
