"""The smallest circle around each site's points, by the method of Elzinga and Hearn (1972).

Up to three points hold a circle. The farthest point joins them, the smallest circle around those
four replaces it, and so on until no point is outside. A few passes suffice.
"""

import numpy as np

from coterie.compute.jit import kernel, subroutine
from coterie.studies.sites.demand import Demand
from coterie.studies.sites.geometry import Triple, apart, at, cross, dot, lengths, lifted, plus, put

_MOST_PASSES = 30


def smallest_circles(
    demand: Demand, labels: np.ndarray, sites: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The circles' centres, and each site's farthest distance before and after it moves there.

    On the globe, points that no hemisphere holds can defeat the method. Their site then stays.
    """
    k, centres = len(sites), sites.copy()
    rows, before = farthest_points(demand, labels, sites)
    holders, radii, after = np.repeat(rows[:, None], 4, axis=1), np.zeros(k), before
    for _ in range(_MOST_PASSES):
        if not _grow(demand.points, demand.curved, rows, after, holders, centres, radii):
            break
        rows, after = farthest_points(demand, labels, centres)
    stays = ~(after < before * (1 - 1e-12))
    centres[stays], after[stays] = sites[stays], before[stays]
    return centres, lengths(before, demand.curved), lengths(after, demand.curved)


def widest_circle(points: np.ndarray) -> np.ndarray:
    """One site for points that no hemisphere holds: opposite the largest empty cap on the globe.

    Each face of the points' convex hull cuts off an empty cap, the nearest face the largest.
    """
    from scipy.spatial import ConvexHull

    # A hull needs four points, and the joggle parts copies and points in one plane.
    faces = ConvexHull(np.resize(points, (max(4, len(points)), 3)), qhull_options="QJ").equations
    return -faces[[faces[:, 3].argmax()], :3]


def farthest_points(
    demand: Demand, labels: np.ndarray, sites: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The row and squared chord of each site's farthest point; -1 and 0 if none is away from it."""
    rows, squares = np.full(len(sites), -1), np.zeros(len(sites))
    _farthest(demand.points, labels, sites, rows, squares)
    return rows, squares


@kernel
def _farthest(
    points: np.ndarray, labels: np.ndarray, sites: np.ndarray, rows: np.ndarray, squares: np.ndarray
) -> None:
    for row in range(len(points)):
        site = np.uint32(labels[row])
        if site < len(sites):
            square = apart(at(points, row), at(sites, site))
            if square > squares[site]:
                rows[site], squares[site] = row, square


@kernel
def _grow(
    points: np.ndarray,
    curved: bool,
    rows: np.ndarray,
    squares: np.ndarray,
    holders: np.ndarray,
    centres: np.ndarray,
    radii: np.ndarray,
) -> bool:
    """Widen each circle to take in its farthest point. Say whether any was outside."""
    grown = False
    for site in range(len(centres)):
        if squares[site] <= radii[site] * (1 + 1e-10):
            continue
        grown, least, new = True, np.inf, rows[site]
        holders[site, 3] = kept_first = kept_second = new
        for i in range(3):
            for j in range(i, 3):
                first, second = holders[site, i], holders[site, j]
                centre = _centre(at(points, new), at(points, first), at(points, second))
                centre, radius = lifted(centre, curved), 0.0
                for holder in range(4):
                    square = apart(centre, at(points, holders[site, holder]))
                    radius = radius if square <= radius else square  # a NaN must lose below
                if radius < least:
                    least, kept_first, kept_second = radius, first, second
                    put(centres, site, centre)
        holders[site, 0], holders[site, 1], holders[site, 2] = new, kept_first, kept_second
        radii[site] = least
    return grown


@subroutine
def _centre(a: Triple, b: Triple, c: Triple) -> Triple:
    """Of the circle through three points, or midway between two if b and c are the same."""
    u, v = plus(b, -1.0, a), plus(c, -1.0, a)
    if apart(b, c) == 0:
        return plus(a, 0.5, u)
    normal = cross(u, v)
    mixed = plus(plus((0.0, 0.0, 0.0), dot(u, u), v), -dot(v, v), u)
    return plus(a, 0.5 / dot(normal, normal), cross(mixed, normal))
