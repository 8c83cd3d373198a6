"""Arrays that are never copied whole: a NumPy memmap, or a Dask array or frame."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from coterie.compute.checks import (
    ALL_ZERO,
    as_weights,
    float_type,
    read_only,
    require_finite,
    require_weights,
)
from coterie.compute.parts import LocalParts, Parts, is_dask
from coterie.compute.quantised import LARGEST_VALUE, require_workable
from coterie.compute.threads import chunk_spans, thread_count

# Below this, the working memory of a fit on the whole is of no account, and the fit is quicker.
SMALL_BYTES = 24 << 20

Block = tuple[np.ndarray, np.ndarray | None]  # some rows, and their weights if there are any


class LargeArray(ABC):
    columns: int
    dtype: np.dtype  # of the blocks: float32 if the values came so, otherwise float64

    @abstractmethod
    def blocks(self, weights: Any = None) -> Parts[Block]:
        """The rows in order. Blocks may be empty, and their values are not yet checked."""

    @abstractmethod
    def each_row(
        self, task: Callable[[np.ndarray], np.ndarray], like: np.ndarray, lengths: Any = None
    ) -> Any:
        """What `task` makes of each block, as one array with rows like those of the empty `like`.

        Dask's is lazy, and has a known length if the blocks' `lengths` are given.
        """


def as_large_array(X: Any, n_jobs: int | None) -> LargeArray | None:
    if is_dask(X):
        from coterie.compute.dask_arrays import DaskArray

        return DaskArray(X)
    if (
        isinstance(X, np.memmap)
        and X.ndim == 2
        and X.dtype.kind in "fiub"
        and X.nbytes > SMALL_BYTES
    ):
        return MappedArray(X, thread_count(n_jobs))
    return None


def as_block(dtype: np.dtype, block: tuple[Any, Any]) -> Block:
    X, weights = (own if own is None else np.asarray(own) for own in block)
    weights = None if weights is None else read_only(np.require(weights, np.float64, ["C", "A"]))
    return read_only(np.require(X, dtype, ["C", "A", "E"])), weights


def unless_empty(task: Callable[[np.ndarray], np.ndarray], like: np.ndarray, block: Block) -> Any:
    return task(block[0]) if len(block[0]) else like


class MappedArray(LargeArray):
    def __init__(self, X: np.ndarray, threads: int) -> None:
        self._X, self._threads = X, threads
        self.columns, self.dtype = X.shape[1], np.dtype(float_type(X.dtype))
        self._chunks = [slice(*span) for span in chunk_spans(*X.shape)]

    def blocks(self, weights: Any = None) -> Parts[Block]:
        weights = as_weights(weights, len(self._X))

        def read() -> Iterator[Block]:
            return ((self._X[c], None if weights is None else weights[c]) for c in self._chunks)

        return LocalParts(read, self._threads).then(partial(as_block, self.dtype))

    def each_row(
        self, task: Callable[[np.ndarray], np.ndarray], like: np.ndarray, lengths: Any = None
    ) -> np.ndarray:
        whole = np.empty((len(self._X), *like.shape[1:]), like.dtype)
        results = self.blocks().map(partial(unless_empty, task, like))
        for chunk, result in zip(self._chunks, results, strict=True):
            whole[chunk] = result
        return whole


def survey_blocks(blocks: Parts[Block]) -> tuple[list[int], float, float]:
    """The blocks' lengths, the largest value and the largest weight. Bad ones are refused."""
    lengths, sizes, weights = map(list, zip(*blocks.map(_summarise), strict=True))
    if not all(size <= LARGEST_VALUE for size in sizes):
        raise next(filter(None, blocks.map(_objection, accumulate(lengths, initial=0))))
    if any(lengths) and not any(weights):
        raise ValueError(ALL_ZERO)
    return lengths, max(sizes), max(weights)


def _summarise(block: Block) -> tuple[int, float, float]:
    X, weights = block
    if not len(X):
        return 0, 0.0, 0.0
    heaviest = 1.0 if weights is None else float(weights.max())
    allowed = weights is None or (weights.min() >= 0 and heaviest < np.inf)
    return len(X), float(np.maximum(-X.min(), X.max())) if allowed else np.nan, heaviest


def _objection(block: Block, first_row: int) -> ValueError | None:
    """Returned, not raised, so that the earliest is the one that is heard."""
    X, weights = block
    try:
        if weights is not None:
            require_weights(weights, first_row)
        if len(X):
            require_finite(X, first_row)
            require_workable(X)
    except ValueError as error:
        return error
    return None
