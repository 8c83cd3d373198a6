"""Whether segments come back when the rows are drawn again.

Hennig, "Cluster-wise assessment of cluster stability" (2007): cluster a bootstrap resample from
scratch, and score each original group by its Jaccard overlap with its best match there.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from coterie.compute import progress
from coterie.compute.threads import Team
from coterie.selection.agreement import best_jaccard
from coterie.selection.methods import partitions

RESAMPLE_ROWS = 2_000


class Resamples:
    """Clusterings of resamples of X, made as they are asked for.

    The draws are the same whatever the user's seed, which then cannot tip a close choice of k.
    """

    def __init__(self, X: np.ndarray, weights: np.ndarray | None, method: str, team: Team) -> None:
        self._X, self._weights, self._method, self._team = X, weights, method, team
        self._found: dict[int, list[tuple[np.ndarray, np.ndarray]]] = defaultdict(list)

    def count(self, k: int) -> int:
        return len(self._found[k])

    def extend(self, ks: Sequence[int], count: int) -> None:
        """Have at least `count` resamples clustered for each of these k."""

        def cluster(number: int) -> dict[int, tuple[np.ndarray, np.ndarray]]:
            wanted = [k for k in ks if self.count(k) <= number]
            rng = np.random.default_rng(number)
            draws = rng.integers(0, len(self._X), min(len(self._X), RESAMPLE_ROWS))
            rows, copies = np.unique(draws, return_counts=True)
            weights = copies if self._weights is None else copies * self._weights[rows]
            with progress.watching(None):
                found = partitions(self._X[rows], wanted, self._method, weights, number, 1)
            progress.report("Testing stability", number + 1, count)
            return {k: (rows, labels) for k, labels in zip(wanted, found, strict=True)}

        for found in self._team.map(cluster, range(min(map(self.count, ks)), count)):
            for k, clustering in found.items():
                self._found[k].append(clustering)

    def overlaps(self, k: int, labels: np.ndarray) -> np.ndarray:
        """Resamples × groups: how well each group of `labels` came back; NaN if not drawn."""
        weights = self._weights
        return np.array(
            [
                best_jaccard(labels[rows], found, k, None if weights is None else weights[rows])
                for rows, found in self._found[k]
            ]
        )


def mean_overlaps(overlaps: np.ndarray, axis: int) -> np.ndarray:
    """Means that leave out NaN, and are 0 where there is nothing else."""
    return np.nansum(overlaps, axis) / np.maximum(1, np.isfinite(overlaps).sum(axis))
