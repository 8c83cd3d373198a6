"""Each row's nearest among a few points, where direct differences leave no doubt."""

import numpy as np

from coterie.compute import simd
from coterie.compute.checks import read_only
from coterie.compute.jit import inline, kernel
from coterie.compute.pairwise import AT_ONCE, to_two_rows
from coterie.compute.panels import as_panels
from coterie.compute.simd import LANES, Vector, pointer
from coterie.compute.threads import Team, spans

UNSURE = -1

# In each lane: the least squared distance, the second least, and the panel of the least.
_Leaders = tuple[Vector, Vector, Vector]


def cycles_per_direct_row(X: np.ndarray, points: int) -> float:
    return 15 + -(-points // LANES) * (X.shape[1] + 4) * (1.5 + X.itemsize / 8)


def clear_nearest(X: np.ndarray, points: np.ndarray, team: Team) -> np.ndarray:
    """The position of each row's nearest point, computed in X's dtype, which must hold the points.

    It is `UNSURE` where rounding, overflow, underflow or a NaN could have decided.
    """
    panels = as_panels(read_only(points.astype(X.dtype)), X.dtype.type)
    labels, limits = np.empty(len(X), np.int32), np.finfo(X.dtype)
    margin, floor = 1 + 2 * (X.shape[1] + 4) * limits.eps, limits.tiny / limits.eps
    cycles = cycles_per_direct_row(X, len(points))
    size = min(max(len(X) / team.size / 4, 2e5 / cycles), 1e8 / cycles)
    pieces = spans(len(X), (int(size) // AT_ONCE + 1) * AT_ONCE)
    team.map(lambda span: _label(X, panels, margin, floor, labels, *span), pieces)
    return labels


@inline
def _challenge(leaders: _Leaders, squared: Vector, panel: int) -> _Leaders:
    least, second, home = leaders
    second = simd.minimum(second, simd.maximum(least, squared))
    return simd.minimum(least, squared), second, simd.where(squared < least, panel, home)


@inline
def _clear_lane(squared: Vector, reach: float) -> int:
    """The one lane within reach, if there is just one."""
    lanes = simd.bits(squared <= reach)
    return simd.lowest_bit(lanes) if lanes != 0 and lanes & (lanes - 1) == 0 else UNSURE


@inline
def _winner(leaders: _Leaders, margin: float, floor: float) -> int:
    least, second, home = leaders
    reach = simd.smallest(least) * margin + floor
    lane = _clear_lane(least, reach)
    if lane == UNSURE or simd.bits(second <= reach):
        return UNSURE
    return simd.total(simd.where(least <= reach, home, 0)) * LANES + lane


@kernel
def _label(
    X: np.ndarray,
    panels: np.ndarray,
    margin: float,
    floor: float,
    labels: np.ndarray,
    start: int,
    stop: int,
) -> None:
    far, first = simd.splat(X.dtype.type(np.inf)), simd.splat(np.int32(0))
    for row in range(start, stop, AT_ONCE):
        to_a, to_b = to_two_rows(pointer(panels, 0), X, row)
        if len(panels) == 1:
            label_a = _clear_lane(to_a, simd.smallest(to_a) * margin + floor)
            label_b = _clear_lane(to_b, simd.smallest(to_b) * margin + floor)
        else:
            a, b = (to_a, far, first), (to_b, far, first)
            for panel in range(1, len(panels)):
                to_a, to_b = to_two_rows(pointer(panels, panel * X.shape[1] * LANES), X, row)
                a, b = _challenge(a, to_a, panel), _challenge(b, to_b, panel)
            label_a, label_b = _winner(a, margin, floor), _winner(b, margin, floor)
        pointer(labels, row + (row + 1 < stop))[0] = label_b
        pointer(labels, row)[0] = label_a
