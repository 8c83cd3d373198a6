"""The measurements of one table at each k, each made once and only when it is asked for."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from coterie import hierarchy
from coterie.compute import progress
from coterie.compute.samples import sample_rows
from coterie.compute.threads import Team
from coterie.metrics.silhouette import silhouettes
from coterie.metrics.squares import sums_of_squares
from coterie.selection.methods import build_tree, partitions
from coterie.selection.references import gaussian_like, shuffled
from coterie.selection.stability import RESAMPLE_ROWS, Resamples, mean_overlaps
from coterie.selection.valleys import Valleys, find_valleys, value_steps

FIT_ROWS = 20_000  # each k is fitted on at most this many rows
CHECK_ROWS = 5_000  # and checked on this many of them
_REFERENCE_ROWS = 600  # a smaller table gets several references, to make up this many rows


class Survey:
    """`X` holds some `rows` of a table of `total`; a hierarchical method's `tree` covers them all.

    Features with the same number in `blocks` come from one column. `leaves` gives each row of the
    table its leaf, where the leaves are not the rows themselves.
    """

    def __init__(
        self,
        X: np.ndarray,
        rows: np.ndarray,
        total: int,
        weights: np.ndarray | None,
        method: str,
        seed: int,
        team: Team,
        tree: np.ndarray | None = None,
        blocks: np.ndarray | None = None,
        leaves: np.ndarray | None = None,
    ) -> None:
        # In sorted order, so that the order in which rows were saved changes nothing.
        order = np.lexsort(np.round(X / (np.abs(X).max() or 1), 9).T)
        self.rows, self.weights = rows[order], None if weights is None else weights[order]
        X = X[order] - np.median(X[: 2 * RESAMPLE_ROWS], axis=0)
        self.X = np.ldexp(X, -np.frexp(np.abs(X).max())[1], dtype=np.float64)
        self.distinct = 1 + int((self.X[1:] != self.X[:-1]).any(axis=1).sum())
        self.method, self._seed, self._team, self._tree = method, seed, team, tree

        self._leaves = self.rows if leaves is None else leaves[self.rows]
        self.total = total
        self.checked = sample_rows(len(X), CHECK_ROWS)
        self._few = self.X[self.checked]
        self._blocks = np.arange(X.shape[1]) if blocks is None else blocks
        self._steps = value_steps(self._few)
        few_weights = None if self.weights is None else self.weights[self.checked]
        self.resamples = Resamples(self._few, few_weights, method, team)
        self._labels: dict[int, np.ndarray] = {}
        self._valleys: dict[int, Valleys] = {}

    @cached_property
    def has_ties(self) -> bool:
        """Whether some feature has one value in a fifth of the rows, as flags and zeros do."""
        ordered, fifth = np.sort(self._few, axis=0), max(2, len(self._few) // 5)
        return bool(((ordered[fifth:] == ordered[:-fifth]) & (ordered[0] < ordered[-1])).any())

    def fit(self, ks: Sequence[int]) -> None:
        wanted = [k for k in ks if k not in self._labels]

        def cluster(k: int) -> np.ndarray:
            progress.report("Trying each k", wanted.index(k), len(wanted))
            if self._tree is not None:
                return hierarchy.cut(self._tree, min(k, len(self._tree) + 1))[self._leaves]
            with progress.watching(None):
                return partitions(self.X, [k], self.method, self.weights, self._seed, 1)[0]

        self._labels |= zip(wanted, self._team.map(cluster, wanted), strict=True)

    def labels(self, k: int) -> np.ndarray:
        self.fit([k])
        return self._labels[k]

    def shares(self, k: int) -> np.ndarray:
        sizes = np.bincount(self.labels(k), self.weights, k)
        return sizes / sizes.sum()

    def unexplained(self, k: int) -> float:
        return _unexplained(self.X, self.labels(k), self.weights)

    def valleys(self, k: int) -> Valleys:
        if k not in self._valleys:
            labels = self.labels(k)[self.checked]
            self._valleys[k] = find_valleys(self._few, labels, self._steps, self._blocks)
        return self._valleys[k]

    def glimpse(self, k: int) -> Valleys:
        """The valleys of a quick fit on fewer rows, to see whether a large k is worth trying."""
        if self._tree is not None:
            return self.valleys(k)
        X = self._few[sample_rows(len(self._few), RESAMPLE_ROWS)]
        with progress.watching(None):
            labels = partitions(X, [k], self.method, None, 0, 1)[0]
        return find_valleys(X, labels, self._steps, self._blocks)

    def widths(self, labelings: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Silhouette widths of the checked rows; 0 if they form one group, or all stand alone."""
        labelings = [labels[self.checked] for labels in labelings]
        valid = [1 < len(np.unique(labels)) < len(labels) for labels in labelings]
        wanted = [labels for labels, ok in zip(labelings, valid, strict=True) if ok]
        found = iter(silhouettes(self._few, wanted, n_jobs=self._team.size) if wanted else [])
        return [next(found) if ok else np.zeros(len(self._few)) for ok in valid]

    def segment_stability(self, k: int, labels: np.ndarray) -> np.ndarray:
        return mean_overlaps(self.resamples.overlaps(k, labels[self.checked]), axis=0)

    def stability(self, k: int) -> tuple[float, float]:
        """The mean over segments and resamples, and its standard error."""
        overlaps = self.resamples.overlaps(k, self.labels(k)[self.checked])
        error = mean_overlaps(overlaps, axis=1).std(ddof=1) / np.sqrt(len(overlaps))
        return float(mean_overlaps(overlaps, axis=0).mean()), float(error)

    def references(self, ks: Sequence[int]) -> np.ndarray:
        """2 × ks: the log of the share left unexplained in a Gaussian, and in shuffled columns."""
        rng = np.random.default_rng(0)
        rows = sample_rows(len(self._few), max(RESAMPLE_ROWS, 4 * max(ks)))
        X, weights = self._few[rows], None
        if self.weights is not None:
            weights = self.weights[self.checked][rows]
            X = X[rng.choice(len(X), len(X), p=weights / weights.sum())]
        draws = min(3, -(-_REFERENCE_ROWS // len(X)))
        tables = [gaussian_like(X, rng) for _ in range(draws)]
        tables += [shuffled(X, self._blocks, rng) for _ in range(draws)]

        def measure(table: np.ndarray) -> list[float]:
            with progress.watching(None):
                found = partitions(table, ks, self.method, None, 0, 1)
            return [_unexplained(table, labels, None) for labels in found]

        logs = log_share(np.array(self._team.map(measure, tables)))
        return logs.reshape(2, draws, len(ks)).mean(axis=1)

    def second_opinion(self, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Some positions among `rows`, Ward's tree of them, and their k-means labels."""
        few = sample_rows(len(self.X), max(RESAMPLE_ROWS, k))
        weights = None if self.weights is None else self.weights[few]
        tree = build_tree(self.X[few], "ward", weights, self._team.size)
        if self.method == "kmeans":
            return few, tree, self.labels(k)[few]
        return few, tree, partitions(self.X[few], [k], "kmeans", weights, self._seed, 1)[0]


def log_share(share: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(share, 1e-12))


def _unexplained(X: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> float:
    squares = sums_of_squares(X, labels, weights)
    return squares.tot_withinss / squares.totss if squares.totss else 0.0
