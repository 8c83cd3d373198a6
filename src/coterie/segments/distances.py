"""Distances from rows to centres, measured over the features that each row has.

Categories stay packed: what a level adds to a distance is looked up. Every step works on one row's
own values, so a row's answer is the same to the last bit whatever rows it comes with.
"""

import numpy as np

from coterie.compute.threads import Team, spans
from coterie.table.preparation import Features

_BLOCK_CELLS = 50_000  # rows × points; three such arrays fit the second-level cache


def nearest_points(
    features: Features, points: np.ndarray, n_jobs: int | None, known: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest point, or the `known` one, and its distance from that point.

    A row with gaps has its distance scaled up, to compare with those of whole rows.
    """
    nearest, distances = np.empty(len(features), np.int32), np.empty(len(features))
    costs, columns = _level_costs(features, points), len(features.numbers) + len(features.positions)

    def place(span: tuple[int, int]) -> None:
        rows = slice(*span)
        numbers = features.numbers[:, rows]
        squares, part = np.zeros((2, len(points), numbers.shape[1]))
        gaps = np.isnan(numbers)
        for values, coordinates, gapped in zip(numbers, points.T, gaps.any(axis=1), strict=False):
            np.square(np.subtract(values, coordinates[:, None], out=part), out=part)
            squares += np.fmax(part, 0, out=part) if gapped else part
        for cost, positions in zip(costs, features.positions, strict=True):
            squares += cost.take(positions[rows], axis=1, out=part, mode="clip")
        nearest[rows] = squares.argmin(axis=0) if known is None else known[rows]
        own = squares[nearest[rows], np.arange(numbers.shape[1])]
        distances[rows] = np.sqrt(own * columns / np.maximum(1, columns - gaps.sum(axis=0)))

    with Team(n_jobs) as team:
        team.map(place, spans(len(features), max(64, _BLOCK_CELLS // len(points))))
    return nearest, distances


def _level_costs(features: Features, points: np.ndarray) -> list[np.ndarray]:
    """For each category, points × levels of squared distance; the last level sets no feature."""
    costs, start = [], len(features.numbers)
    for recipe in features.preparation.categories:
        own, value = points[:, start : start + recipe.width], np.sqrt(recipe.weight)
        unset = (own**2).sum(axis=1, keepdims=True)
        costs.append(np.hstack([np.maximum(unset - own**2, 0) + (own - value) ** 2, unset]))
        start += recipe.width
    return costs
