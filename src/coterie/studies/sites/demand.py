"""The points to be served, and each one's nearest site."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from coterie.compute.jit import kernel
from coterie.compute.threads import Team, spans
from coterie.studies.sites.geometry import apart, at, lengths

Objective = Literal["mean", "worst", "squared"]

_BEYOND = 9.0  # more than any squared chord on a `Surface`
_BLOCK = 64
_POINTS_PER_TASK = 512 * _BLOCK


@dataclass(frozen=True, eq=False)
class Demand:
    """Distinct points, in an order that keeps neighbours together.

    Outlets that cannot move appear only as each point's ceiling: the squared chord to the nearest
    of them. A search therefore sees just the sites that it may place.
    """

    points: np.ndarray
    weights: np.ndarray
    ceilings: np.ndarray
    curved: bool
    objective: Objective

    @classmethod
    def unserved(cls, points: np.ndarray, curved: bool) -> "Demand":
        """Equal demand, with no outlet yet."""
        weights, ceilings = np.full(len(points), 1 / len(points)), np.full(len(points), _BEYOND)
        return cls(points, weights, ceilings, curved, "mean")

    def __len__(self) -> int:
        return len(self.points)

    @property
    def unheld(self) -> bool:
        return bool(self.ceilings.min() == _BEYOND)

    def take(self, rows: np.ndarray) -> "Demand":
        points, weights, ceilings = self.points[rows], self.weights[rows], self.ceilings[rows]
        return replace(self, points=points, weights=weights, ceilings=ceilings)

    @cached_property
    def parts(self) -> list[tuple[int, int]]:
        return spans(len(self), _POINTS_PER_TASK)

    @cached_property
    def _balls(self) -> tuple[np.ndarray, np.ndarray]:
        starts = np.arange(0, len(self), _BLOCK)
        low, high = (f.reduceat(self.points, starts) for f in (np.minimum, np.maximum))
        return (low + high) / 2, np.linalg.norm(high - low, axis=1) * (1 + 1e-9) + 1e-15

    def nearest(self, sites: np.ndarray, team: Team) -> tuple[np.ndarray, np.ndarray]:
        """Each point's site and squared chord. The label is `len(sites)` where a ceiling wins."""
        labels, squares = np.empty(len(self), np.int32), np.empty(len(self))
        inputs = self.points, self.ceilings, *self._balls, sites

        def label(span: tuple[int, int]) -> None:
            scratch = np.empty(len(sites)), np.empty(len(sites), np.int32)
            _nearest(*inputs, *span, labels, squares, *scratch)

        team.map(label, self.parts)
        return labels, squares

    def costs(self, squares: np.ndarray) -> np.ndarray:
        """What each point adds to the objective."""
        distances = lengths(squares, self.curved)
        if self.objective == "worst":
            return distances
        return self.weights * (distances if self.objective == "mean" else distances * distances)

    def cost(self, sites: np.ndarray, team: Team) -> float:
        costs = self.costs(self.nearest(sites, team)[1])
        return float(costs.max() if self.objective == "worst" else costs.sum())

    def held(self, sites: np.ndarray, team: Team) -> "Demand":
        """The same demand, once these sites are built."""
        return replace(self, ceilings=self.nearest(sites, team)[1])


@kernel
def _nearest(
    points: np.ndarray,
    ceilings: np.ndarray,
    middles: np.ndarray,
    widths: np.ndarray,
    sites: np.ndarray,
    start: int,
    stop: int,
    labels: np.ndarray,
    squares: np.ndarray,
    from_middle: np.ndarray,
    contenders: np.ndarray,
) -> None:
    k = len(sites)
    for first in range(start, stop, _BLOCK):
        middle, least = at(middles, first // _BLOCK), np.inf
        for site in range(k):
            from_middle[site] = square = apart(middle, at(sites, site))
            least = square if square < least else least
        # No point of the block can prefer a site that is a block's width further from its middle.
        reach, count = (np.sqrt(least) + widths[first // _BLOCK]) ** 2, 0
        for site in range(k):
            contenders[count] = site
            count += from_middle[site] <= reach
        for row in range(first, first + _BLOCK if first + _BLOCK < stop else stop):
            point, label, least = at(points, row), k, ceilings[row]
            for position in range(count):
                square = apart(point, at(sites, contenders[position]))
                if square < least:
                    label, least = contenders[position], square
            labels[row], squares[row] = label, least
