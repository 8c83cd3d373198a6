"""Whether k of the options can put every point within a radius.

A local search swaps one option in and one out, and raises the weight of each point that is still
left out, so that it cannot stay stuck (Zhang, Lü, Su, Li, Fang and Ma, 2020).
"""

import math

import numpy as np

from coterie.compute.jit import kernel, subroutine
from coterie.studies.sites.geometry import apart, at, cross, dot, lifted, plus, put

_SLACK = 1 + 1e-9  # points on a circle's rim count as inside


def rim_centres(points: np.ndarray, limit: float, curved: bool) -> np.ndarray:
    """Centres of circles through each pair of points, whose radius is the squared chord `limit`.

    Any circle can slide until two points are on its rim, so these and the points miss no cover.
    """
    count = _rim_centres(points, limit, curved, np.empty((0, 3)))
    centres = np.empty((count, 3))
    _rim_centres(points, limit, curved, centres)
    return np.concatenate([points, centres])


def find_cover(
    points: np.ndarray, sites: np.ndarray, options: np.ndarray, limit: float, seed: int, work: float
) -> tuple[np.ndarray | None, int]:
    """Sites within the squared chord `limit` of every point, or None; and the work that it took."""
    k, options = len(sites), np.concatenate([sites, options])
    starts = np.zeros(len(options) + 1, np.int64)
    _list_covered(points, options, limit * _SLACK, starts, np.empty(0, np.int32))
    covered = np.empty(starts[-1], np.int32)
    _list_covered(points, options, limit * _SLACK, starts, covered)
    counts = np.bincount(covered, minlength=len(points))
    spent = len(points) * len(options) + 8 * len(covered)
    if not counts.all():
        return None, spent
    by_point = np.argsort(covered.astype(np.min_scalar_type(len(points))), kind="stable")
    covering = np.repeat(np.arange(len(options), dtype=np.int32), np.diff(starts))[by_point]
    firsts = np.concatenate([[0], counts.cumsum()])
    chosen, (counts, owners, penalties) = np.arange(k), np.zeros((3, len(points)), np.int64)
    lists, state = (starts, covered, firsts, covering), (counts, owners, penalties)
    found, searched = _search(*lists, chosen, *state, np.zeros((2, k), np.int64), seed, int(work))
    return options[chosen] if found else None, spent + searched


@kernel
def _rim_centres(points: np.ndarray, limit: float, curved: bool, centres: np.ndarray) -> int:
    count = 0
    for i in range(len(points)):
        for j in range(i):
            a, b = at(points, i), at(points, j)
            gap = apart(a, b)
            middle, along = lifted(plus(a, 0.5, plus(b, -1.0, a)), curved), plus(b, -1.0, a)
            near = apart(middle, a)
            if not (gap > 0 and near < limit and (limit < 4 - near or not curved)):
                continue
            if len(centres):
                across = cross(middle if curved else (0.0, 0.0, 1.0), along)
                # The squared chord from the middle to the centre, by Pythagoras on either surface.
                offset = (limit - near) / (1 - near / 2 if curved else 1.0)
                back = offset / 2 if curved else 0.0
                aside = math.sqrt(offset * (1 - back / 2) / dot(across, across))
                put(centres, count, plus(plus(middle, -back, middle), aside, across))
            count += 1
    return count


@kernel
def _list_covered(
    points: np.ndarray, options: np.ndarray, limit: float, starts: np.ndarray, covered: np.ndarray
) -> None:
    count = 0
    for option in range(len(options)):
        place = at(options, option)
        for row in range(len(points)):
            if apart(place, at(points, row)) <= limit:
                if len(covered):
                    covered[count] = row
                count += 1
        starts[option + 1] = count


@kernel
def _search(
    starts: np.ndarray,
    covered: np.ndarray,
    firsts: np.ndarray,
    covering: np.ndarray,
    chosen: np.ndarray,
    counts: np.ndarray,
    owners: np.ndarray,
    penalties: np.ndarray,
    losses: np.ndarray,
    draw: int,
    budget: int,
) -> tuple[bool, int]:
    """`owners` sums the slots that cover each point, so it names the slot where there is one."""
    k, work, last_in, last_out = len(chosen), 0, -1, -1
    for slot in range(k):
        _count(starts, covered, chosen[slot], slot, 1, counts, owners)
    while work < budget:
        target, bare = -1, 0
        for slot in range(k):
            losses[0, slot] = 0
        for row in range(len(counts)):
            if counts[row] == 1:
                losses[0, owners[row]] += penalties[row] + 1
            elif counts[row] == 0:
                penalties[row] += 1
                bare += 1
                draw = (draw * 1103515245 + 12345) & 0x7FFFFFFF
                target = row if (draw >> 8) % bare == 0 else target
        if not bare:
            return True, work
        most, best_in, best_slot, ties = -(1 << 60), -1, 0, 0
        for position in range(firsts[target], firsts[target + 1]):
            option, gain = covering[position], 0
            if option == last_out:
                continue
            for slot in range(k):
                losses[1, slot] = losses[0, slot]
            for entry in range(starts[option], starts[option + 1]):
                point = np.uint32(covered[entry])
                if counts[point] == 0:
                    gain += penalties[point] + 1
                elif counts[point] == 1:
                    losses[1, np.uint32(owners[point])] -= penalties[point] + 1
            for slot in range(k):
                if gain - losses[1, slot] >= most and (slot != last_in or k == 1):
                    ties = ties + 1 if gain - losses[1, slot] == most else 1
                    draw = (draw * 1103515245 + 12345) & 0x7FFFFFFF
                    if ties == 1 or (draw >> 8) % ties == 0:
                        most, best_in, best_slot = gain - losses[1, slot], option, slot
            work += starts[option + 1] - starts[option] + k
        work += len(counts)
        last_in = last_out = -1
        if best_in >= 0:
            last_in, last_out = best_slot, chosen[best_slot]
            _count(starts, covered, last_out, best_slot, -1, counts, owners)
            _count(starts, covered, best_in, best_slot, 1, counts, owners)
            chosen[best_slot] = best_in
    return False, work


@subroutine
def _count(
    starts: np.ndarray,
    covered: np.ndarray,
    option: int,
    slot: int,
    sign: int,
    counts: np.ndarray,
    owners: np.ndarray,
) -> None:
    for entry in range(starts[option], starts[option + 1]):
        counts[covered[entry]] += sign
        owners[covered[entry]] += sign * slot
