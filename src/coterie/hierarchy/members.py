"""Complete, average and weighted linkage between two clusters, worked out from their rows."""

from typing import NamedTuple

import numpy as np

from coterie.compute.exact import squared_distance
from coterie.compute.jit import inline, subroutine
from coterie.compute.panels import squared_distances
from coterie.compute.simd import (
    LANES,
    Pointer,
    largest,
    load,
    maximum,
    multiply_add,
    pointer,
    splat,
    sqrt,
    total,
)

_WORTH_SIFTING = 1 << 10  # pairs


class Members(NamedTuple):
    """A cluster's rows form a list that starts at the row that names it."""

    rows: np.ndarray
    shares: np.ndarray  # of its cluster, for each row
    following: np.ndarray  # -1 at the end of a list
    last: np.ndarray  # by name
    names: np.ndarray  # by entry of the space
    farthest: bool  # the largest distance, rather than the mean


class Workspace(NamedTuple):
    """One thread's scratch memory."""

    values: np.ndarray  # [column, lane]; then the lanes' shares; then a point
    lists: np.ndarray  # room for the rows of two clusters


def workspace(members: Members) -> Workspace:
    count, width = members.rows.shape
    return Workspace(np.empty((2 * width + 1) * LANES), np.empty(count, np.int32))


@inline
def unite(members: Members, a: int, b: int, share_a: float, share_b: float) -> None:
    """Add the rows of the cluster named b to the one named a."""
    if not members.farthest:
        for row, factor in ((a, share_a), (b, share_b)):
            while row >= 0:
                members.shares[row] *= factor
                row = members.following[row]
    members.following[members.last[a]] = b
    members.last[a] = members.last[b]


@subroutine
def squared_linkage(
    members: Members, a: int, b: int, limit: float, work: Workspace
) -> tuple[float, int]:
    """Between the clusters named a and b, or any figure from `limit` up. Also its cycles."""
    left = pointer(work.lists, 0)
    lefts = _list_rows(members, a, left)
    right = pointer(left, lefts)
    rights = _list_rows(members, b, right)
    cycles, width = 8 * (lefts + rights), members.rows.shape[1]
    if members.farthest and lefts * rights > _WORTH_SIFTING:
        cycles *= 4 + width // 2
        lefts, rights = _sift(members.rows, left, lefts, right, rights, limit, work.values)
    if lefts < rights:
        left, lefts, right, rights = right, rights, left, lefts
    by_pairs = lefts * rights * (16 + width // 2)  # cycles
    by_panels = (1 + (lefts - 1) // LANES) * (24 * width + rights * (30 + 4 * width))
    if by_pairs < by_panels:
        found = _pair_by_pair(members, left, lefts, right, rights, limit)
    else:
        found = _panel_by_panel(members, left, lefts, right, rights, limit, work.values)
    cycles += 60 + (by_pairs if by_pairs < by_panels else by_panels)
    return found if members.farthest else found * found, cycles


@inline
def _pair_by_pair(
    members: Members, left: Pointer, lefts: int, right: Pointer, rights: int, limit: float
) -> float:
    rows, shares, width = members.rows, pointer(members.shares, 0), members.rows.shape[1]
    found = 0.0
    for at in range(lefts):
        a = left[at]
        for other in range(rights):
            b = right[other]
            square = squared_distance(
                pointer(rows, a * width), pointer(rows, b * width), width, 1.0
            )
            if not members.farthest:
                found += shares[a] * shares[b] * np.sqrt(square)
            elif square >= limit:
                return square
            else:
                found = square if square > found else found
    return found


@inline
def _panel_by_panel(
    members: Members,
    left: Pointer,
    lefts: int,
    right: Pointer,
    rights: int,
    limit: float,
    panel: np.ndarray,
) -> float:
    rows, shares, width = members.rows, pointer(members.shares, 0), members.rows.shape[1]
    found, lanes = 0.0, pointer(panel, 0)
    for first in range(0, lefts, LANES):
        for lane in range(LANES):  # spare lanes repeat a row, with no share
            used = first + lane < lefts
            row = left[first + lane if used else first]
            point = pointer(rows, row * width)
            for column in range(width):
                lanes[column * LANES + lane] = point[column]
            lanes[width * LANES + lane] = shares[row] if used else 0.0
        sums = splat(0.0)
        for at in range(rights):
            squares = squared_distances(lanes, pointer(rows, right[at] * width), 1, width)
            if members.farthest:
                sums = maximum(squares, sums)
            else:
                sums = multiply_add(sqrt(squares), shares[right[at]], sums)
        if members.farthest:
            found = largest(maximum(sums, found))
            if found >= limit:
                break
        else:
            found += total(sums * load(lanes, width * LANES))
    return found


@inline
def _list_rows(members: Members, row: int, out: Pointer) -> int:
    following, count = pointer(members.following, 0), 0
    while row >= 0:
        out[count] = row
        row, count = following[row], count + 1
    return count


@subroutine
def _sift(
    rows: np.ndarray,
    left: Pointer,
    lefts: int,
    right: Pointer,
    rights: int,
    limit: float,
    values: np.ndarray,
) -> tuple[int, int]:
    """Keep only the rows that could be in the farthest pair, and return how many they are.

    Take any far pair and its midpoint. No pair is farther apart than the sum of its two distances
    from that point, and in few dimensions that rules out nearly every row.
    """
    width = rows.shape[1]
    b, _ = _farthest(rows, right, rights, pointer(rows, left[0] * width))
    a, known = _farthest(rows, left, lefts, pointer(rows, b * width))
    if known * known > limit:
        left[0], right[0] = a, b
        return 1, 1
    b, known = _farthest(rows, right, rights, pointer(rows, a * width))
    middle = pointer(values, (width + 1) * LANES)
    for column in range(width):
        middle[column] = 0.5 * (rows[a, column] + rows[b, column])
    known *= 1 - 1e-12  # rounding must not rule out the pair itself
    lefts = _beyond(rows, left, lefts, middle, known - _farthest(rows, right, rights, middle)[1])
    rights = _beyond(rows, right, rights, middle, known - _farthest(rows, left, lefts, middle)[1])
    return lefts, rights


@subroutine
def _farthest(rows: np.ndarray, listed: Pointer, count: int, point: Pointer) -> tuple[int, float]:
    width, found, most = rows.shape[1], listed[0], 0.0
    for at in range(count):
        square = squared_distance(pointer(rows, listed[at] * width), point, width, 1.0)
        if square > most:
            found, most = listed[at], square
    return found, np.sqrt(most)


@subroutine
def _beyond(rows: np.ndarray, listed: Pointer, count: int, point: Pointer, radius: float) -> int:
    width, kept = rows.shape[1], 0
    for at in range(count):
        row = listed[kept] = listed[at]
        kept += squared_distance(pointer(rows, row * width), point, width, 1.0) >= radius * abs(
            radius
        )
    return kept
