"""Flipping a tree's branches so that neighbouring leaves are close, to the same order as SciPy.

Bar-Joseph, Gifford and Jaakkola (2001) find, for every two leaves, the shortest path through all
the leaves of their lowest common cluster that has those two as its ends. Like SciPy, this then lets
each cluster face its two children the way that suits its own best path, and does not trace the
root's path back. So the order is short, and not always the shortest.
"""

from functools import partial

import numpy as np

from coterie.compute.condensed import row_start
from coterie.compute.jit import kernel, subroutine
from coterie.compute.progress import report
from coterie.compute.simd import LANES, Pointer, load, minimum, pointer, splat, store
from coterie.compute.threads import Team, spans

_WORK_PER_TASK = 1 << 24
# A cluster is a run of positions: where it starts, where its children meet, and where it stops.
Run = tuple[int, int, int]


def order_leaves(Z: np.ndarray, y: np.ndarray, team: Team) -> np.ndarray:
    """Flip Z in place. `y` holds the condensed distances."""
    count, children = len(Z) + 1, Z[:, :2].astype(np.int64).tolist()
    sizes = [1] * count + Z[:, 3].astype(np.int64).tolist()
    starts = [0] * len(sizes)
    for node, (left, right) in reversed(list(enumerate(children, count))):
        starts[left], starts[right] = starts[node], starts[node] + sizes[left]
    middles = starts[:count] + [starts[right] for _, right in children]
    runs = [
        (at, middle, at + size) for at, middle, size in zip(starts, middles, sizes, strict=True)
    ]
    # By position. A pair holds its distance until its two leaves merge, and then its path.
    paths, turned = np.zeros((count, count + LANES)), [False] * len(sizes)
    _fill_square(y, np.array(starts[:count]), paths)

    def find_paths(left: Run, right: Run, span: tuple[int, int]) -> None:
        _find_paths(paths, left, right, *span, np.empty((2, count + LANES)))

    for step, (left, right) in enumerate(children):
        work = sizes[right] * sizes[count + step]
        pieces = spans(sizes[left], 1 + _WORK_PER_TASK // work)
        team.map(partial(find_paths, runs[left], runs[right]), pieces)
        first, last = _keep_paths(paths, *runs[count + step])
        turned[left], turned[right] = first >= middles[left], last < middles[right]
        report("Ordering the leaves", step, len(Z))
    for node, (left, right) in reversed(list(enumerate(children, count))):
        turned[left], turned[right] = turned[left] ^ turned[node], turned[right] ^ turned[node]
    Z[turned[count:], :2] = Z[turned[count:], 1::-1]
    return Z


@kernel
def _fill_square(y: np.ndarray, positions: np.ndarray, paths: np.ndarray) -> None:
    for row in range(len(positions)):
        a, start = positions[row], row_start(row, len(positions))
        for other in range(row + 1, len(positions)):
            paths[a, positions[other]] = paths[positions[other], a] = y[start + other]


@subroutine
def _extend(
    paths: np.ndarray, costs: Pointer, via: tuple[int, int], to: tuple[int, int], out: Pointer
) -> None:
    """out[j] becomes the least of costs[i] + paths[i, j]. It is written a little past its end."""
    for at in range(to[0], to[1], LANES):
        store(out, at, splat(np.inf))
    for middle in range(via[0], via[1]):
        row, cost = pointer(paths, middle * paths.shape[1]), costs[middle]
        for at in range(to[0], to[1], LANES):
            store(out, at, minimum(load(row, at) + cost, load(out, at)))


@kernel
def _find_paths(
    paths: np.ndarray, left: Run, right: Run, first: int, stop: int, scratch: np.ndarray
) -> None:
    """From these of `left`'s leaves. The paths go below the diagonal, to spare the distances."""
    crossed, whole = pointer(scratch, 0), pointer(scratch, scratch.shape[1])
    for end in range(left[0] + first, left[0] + stop):
        # A path that starts in one child leaves from the other. A lone leaf is both its children.
        exits = (left[1], left[2]) if end < left[1] else (left[0], max(left[1], left[0] + 1))
        _extend(paths, pointer(paths, end * paths.shape[1]), exits, (right[0], right[2]), crossed)
        near, far = (right[0], max(right[1], right[0] + 1)), (right[1], right[2])
        for via, to in ((near, far), (far, near)):
            _extend(paths, crossed, via, to, whole)
            for other in range(to[0], to[1]):
                paths[other, end] = whole[other]


@kernel
def _keep_paths(paths: np.ndarray, start: int, middle: int, stop: int) -> tuple[int, int]:
    """Copy a cluster's new paths above the diagonal, and give the ends of the shortest."""
    best, ends = np.inf, (start, middle)
    for first in range(start, middle):
        for last in range(middle, stop):
            paths[first, last] = paths[last, first]
            if paths[first, last] < best:
                best, ends = paths[first, last], (first, last)
    return ends
