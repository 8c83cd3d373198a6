"""Kernels for long columns: numbering their distinct values, and summing by those numbers.

Polars does both, but takes five times as long once the values run to hundreds of thousands.
"""

import numpy as np
import polars as pl

from coterie.compute.checks import read_only
from coterie.compute.jit import kernel
from coterie.compute.threads import spans

COUNT, SUM, LEAST, MOST = range(4)  # the columns of `summarise`

_FEW_ROWS = 200_000  # up to here, libraries are done before a kernel would have compiled
_STEP_ROWS = 1 << 18


def number_values(values: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """A number for each row's value, from 0 in order of first appearance, and those first rows.

    In a long column, values are told apart by 96 bits of hash. Among a billion values, the odds
    of a clash are 1 in 100 billion.
    """
    if len(values) <= _FEW_ROWS:
        rows = values.alias("value").to_frame().with_row_index("row")
        first = rows.select(pl.col("row").min().over("value")).to_series().to_numpy()
        is_first = first == np.arange(len(first))
        return (np.cumsum(is_first, dtype=np.int32) - 1)[first], np.flatnonzero(is_first)
    numbers, firsts = np.empty(len(values), np.int32), np.empty(len(values), np.int64)
    slots, count = np.zeros((0, 2), np.uint64), 0
    for start, stop in spans(len(values), _STEP_ROWS):
        if len(slots) < 1.5 * (count + _STEP_ROWS):
            old, slots = (
                slots,
                np.zeros((1 << (3 * (count + _STEP_ROWS) - 1).bit_length(), 2), "u8"),
            )
            _move_slots(old, slots)
        part = values.slice(start, stop - start)
        major, minor = (part.hash(seed).to_numpy(writable=True) for seed in (1, 2))
        count = _number(major, minor, slots, numbers[start:stop], firsts, start, count)
    return numbers, firsts[:count].copy()


@kernel
def _number(
    major: np.ndarray,
    minor: np.ndarray,
    slots: np.ndarray,
    numbers: np.ndarray,
    firsts: np.ndarray,
    start: int,
    count: int,
) -> int:
    """A slot holds the major hash, and then 32 bits of the minor one above its number plus 1."""
    mask, half = np.uint64(len(slots) - 1), np.uint64(32)
    for row in range(len(major)):
        slot, check = (major[row] >> half) & mask, minor[row] >> half
        while slots[slot, 1] and (slots[slot, 0] != major[row] or slots[slot, 1] >> half != check):
            slot = (slot + np.uint64(1)) & mask
        if not slots[slot, 1]:
            firsts[count] = start + row
            count += 1
            slots[slot, 0], slots[slot, 1] = major[row], (check << half) | np.uint64(count)
        numbers[row] = np.int32(slots[slot, 1]) - 1
    return count


@kernel
def _move_slots(old: np.ndarray, slots: np.ndarray) -> None:
    mask = np.uint64(len(slots) - 1)
    for position in range(len(old)):
        if old[position, 1]:
            slot = (old[position, 0] >> np.uint64(32)) & mask
            while slots[slot, 1]:
                slot = (slot + np.uint64(1)) & mask
            slots[slot, 0], slots[slot, 1] = old[position, 0], old[position, 1]


def no_summaries(count: int) -> np.ndarray:
    return np.tile([0, 0, np.inf, -np.inf], (count, 1))


def summarise(owners: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` owners, the COUNT, SUM, LEAST and MOST of its values that are not NaN."""
    summaries = no_summaries(count)
    if len(owners) > _FEW_ROWS:
        _summarise(read_only(owners), read_only(values), summaries)
        return summaries
    known = ~np.isnan(values)
    owners, values = owners[known], values[known]
    summaries[:, COUNT] = np.bincount(owners, minlength=count)
    summaries[:, SUM] = np.bincount(owners, values, count)
    np.minimum.at(summaries[:, LEAST], owners, values)
    np.maximum.at(summaries[:, MOST], owners, values)
    return summaries


@kernel
def _summarise(owners: np.ndarray, values: np.ndarray, summaries: np.ndarray) -> None:
    for row in range(len(owners)):
        owner, value = np.uint32(owners[row]), values[row]
        if value == value:
            summaries[owner, COUNT] += 1
            summaries[owner, SUM] += value
            summaries[owner, LEAST] = min(summaries[owner, LEAST], value)
            summaries[owner, MOST] = max(summaries[owner, MOST], value)
