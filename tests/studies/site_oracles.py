"""Slow, obvious answers to where sites should go. They share no code with the package."""

from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp


def haversine(a, b):
    """Kilometres from each (lat, lon) of `a` to each of `b`."""
    (lat, lon), (other_lat, other_lon) = np.radians(a).T[:, :, None], np.radians(b).T[:, None]
    h = np.sin((lat - other_lat) / 2) ** 2
    h = h + np.cos(lat) * np.cos(other_lat) * np.sin((lon - other_lon) / 2) ** 2
    return 2 * 6371.0088 * np.arcsin(np.sqrt(np.minimum(h, 1)))


def euclid(a, b):
    return np.hypot(*(np.asarray(a)[:, None] - np.asarray(b)[None]).transpose(2, 0, 1))


def judged(distances, weights, objective):
    if objective == "worst":
        return distances[weights > 0].max()
    power = 1 if objective == "mean" else 2
    return np.average(distances**power, weights=weights) ** (1 / power)


def by_enumeration(matrix, weights, k, objective):
    subsets = combinations(range(matrix.shape[1]), k)
    return min(judged(matrix[:, s].min(axis=1), weights, objective) for s in subsets)


def by_milp(matrix, weights, k, objective):
    """The optimum over k of the matrix's columns."""
    if objective == "worst":
        return _least_radius(matrix[weights > 0], k)
    n, m = matrix.shape
    costs = weights[:, None] * matrix ** (1 if objective == "mean" else 2)
    once = sparse.hstack([sparse.kron(sparse.eye(n), np.ones((1, m))), sparse.coo_array((n, m))])
    if_open = sparse.hstack([sparse.eye(n * m), -sparse.kron(np.ones((n, 1)), sparse.eye(m))])
    opened = np.r_[np.zeros(n * m), np.ones(m)]
    result = milp(
        np.r_[costs.ravel() / costs.mean(), np.zeros(m)],
        constraints=[
            LinearConstraint(once, 1, 1),
            LinearConstraint(if_open, ub=0),
            LinearConstraint(opened, k, k),
        ],
        integrality=opened,
        bounds=Bounds(0, 1),
        options={"mip_rel_gap": 1e-7},
    )
    return judged(matrix[:, result.x[-m:] > 0.5].min(axis=1), weights, objective)


def _least_radius(matrix, k):
    radii, m = np.unique(matrix[matrix >= matrix.min(axis=1).max()]), matrix.shape[1]
    while len(radii) > 1:
        middle = (len(radii) - 1) // 2
        covers = LinearConstraint(matrix <= radii[middle], lb=1)
        fewest = milp(np.ones(m), constraints=covers, integrality=1, bounds=Bounds(0, 1)).fun
        radii = radii[: middle + 1] if round(fewest) <= k else radii[middle + 1 :]
    return radii[0]


def circle_centres(points):
    """Every place on a plane where a site that minimises the worst distance need stand."""
    centres = [*points, *((a + b) / 2 for a, b in combinations(points, 2))]
    for a, b, c in combinations(points, 3):
        sides = np.array([b - a, c - a])
        if abs(np.linalg.det(sides)) > 1e-9:
            centres.append(a + np.linalg.solve(2 * sides, (sides**2).sum(axis=1)))
    return np.array(centres)


def towns(rng, count, spread=10.0, middle=(45.0, 10.0)):
    """(lat, lon) in clumps of unequal size and width."""
    centres = rng.uniform(-spread, spread, (12, 2))
    homes = rng.choice(12, count, p=rng.dirichlet(np.ones(12)))
    widths = spread * rng.uniform(0.02, 0.2, 12)
    places = centres[homes] + rng.normal(size=(count, 2)) * widths[homes, None] + middle
    return np.column_stack([places[:, 0].clip(-90, 90), (places[:, 1] + 180) % 360 - 180])
