"""Fitted centres, put to use on new rows: dense, sparse, or too large to copy."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from coterie.compute.checks import as_matrix, as_weights, is_sparse
from coterie.compute.exact import unit_rows
from coterie.compute.frames import Columns
from coterie.compute.large_arrays import Block, LargeArray, survey_blocks
from coterie.compute.pairwise import distance_matrix
from coterie.compute.sparse_rows import as_sparse, unit_sparse_rows
from coterie.compute.threads import Team
from coterie.kmeans.predict import error_at, nearest_centres
from coterie.kmeans.sparse.predict import nearest_to_sparse, sparse_distances, sparse_error


@dataclass(frozen=True)
class Centres:
    """Under cosine distance the points have length 1, and a row of zeros is 1 from them all."""

    points: np.ndarray
    cosine: bool
    n_jobs: int | None

    def nearest(self, X: Any, lengths: list[int] | None = None) -> Any:
        """`lengths` are those of a large array's blocks, where the caller has counted them."""
        if isinstance(X, Columns):
            return self._by_parts(X, self._alone.nearest, np.empty(X.shape[0], np.int32))
        if isinstance(X, LargeArray):
            return X.each_row(self._alone.nearest, np.empty(0, np.int32), lengths)
        if not (self.cosine or is_sparse(X)):
            return nearest_centres(X, self.points, self.n_jobs)
        with Team(self.n_jobs) as team:
            rows, blank = self._rows(X, team)
            if is_sparse(X):
                labels = nearest_to_sparse(rows, self.points, team)
            else:
                labels = nearest_centres(rows, self.points, self.n_jobs)
        labels[blank] = 0
        return labels

    def distances(self, X: Any) -> Any:
        if isinstance(X, Columns):
            whole = np.empty((X.shape[0], len(self.points)), X.dtype)
            return self._by_parts(X, self._alone.distances, whole)
        if isinstance(X, LargeArray):
            return X.each_row(self._alone.distances, np.empty((0, len(self.points)), X.dtype))
        with Team(self.n_jobs) as team:
            rows, blank = self._rows(X, team)
            if is_sparse(X):
                distances = sparse_distances(rows, self.points, team)
            else:
                distances = distance_matrix(rows, self.points, self.n_jobs)
        if self.cosine:
            distances *= distances
            distances /= 2
            distances[blank] = 1
        return distances

    def error(self, X: Any, weights: Any) -> float:
        """What k-means lowers: the weighted sum of squared distances, or of cosine distances."""
        if isinstance(X, LargeArray):
            blocks = X.blocks(weights).kept()
            survey_blocks(blocks)
            return sum(blocks.map(self._alone._error_of_block))
        weights = as_weights(weights, X.shape[0])
        with Team(self.n_jobs) as team:
            if isinstance(X, Columns):

                def of_part(rows: np.ndarray, at: slice) -> float:
                    own = None if weights is None else weights[at]
                    return self._alone._error_of_block((rows, own))

                return sum(X.each_part(of_part, team))
            rows, blank = self._rows(X, team)
            if is_sparse(X):
                error = sparse_error(rows, self.points, weights, team)
            else:
                error = error_at(rows, self.points, weights, self.n_jobs)
        if not self.cosine:
            return error
        # A row of zeros has counted as 1 so far, and should count as 2.
        return float(error + (len(blank) if weights is None else weights[blank].sum())) / 2

    @property
    def _alone(self) -> "Centres":
        return replace(self, n_jobs=1)

    def _by_parts(
        self, X: Columns, task: Callable[[np.ndarray], np.ndarray], whole: np.ndarray
    ) -> np.ndarray:
        with Team(self.n_jobs) as team:
            X.each_part(lambda rows, at: np.copyto(whole[at], task(rows)), team)
        return whole

    def _error_of_block(self, block: Block) -> float:
        X, weights = block
        return self.error(X, weights) if len(X) and (weights is None or weights.any()) else 0.0

    def _rows(self, X: Any, team: Team) -> tuple[Any, np.ndarray]:
        """The rows that distances are measured from, and which of them have no direction."""
        rows = as_sparse(X, team) if is_sparse(X) else as_matrix(X)
        if not self.cosine:
            return rows, np.empty(0, np.intp)
        if isinstance(rows, np.ndarray):
            directions, lengths = unit_rows(rows, team)
            return as_matrix(directions), np.flatnonzero(lengths == 0)
        sparse, lengths = unit_sparse_rows(rows)
        return sparse, np.flatnonzero(lengths == 0)
