"""A Dask array or frame as blocks of whole rows."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import repeat
from typing import Any

import dask.array as da
import numpy as np

from coterie.compute.checks import float_type
from coterie.compute.dask_parts import DaskParts
from coterie.compute.large_arrays import Block, LargeArray, as_block, unless_empty
from coterie.compute.parts import Parts


def row_blocks(X: Any) -> list[Any]:
    """A `Delayed` for each block of rows."""
    blocks = _with_whole_rows(X).to_delayed()
    return list(blocks.ravel()) if isinstance(blocks, np.ndarray) else blocks


def as_dask_array(parts: Parts[np.ndarray], lengths: Sequence[int], dtype: type) -> da.Array:
    """One value for each row, left where it is."""
    assert isinstance(parts, DaskParts)
    pairs = zip(parts.blocks, lengths, strict=True)
    return da.concatenate([da.from_delayed(block, (length,), dtype) for block, length in pairs])


def _with_whole_rows(X: Any) -> Any:
    if X.ndim != 2:
        raise ValueError(f"Expected a table of rows and columns, not {X.ndim} dimensions.")
    return X.rechunk({1: -1}) if isinstance(X, da.Array) and X.numblocks[1] > 1 else X


class DaskArray(LargeArray):
    def __init__(self, X: Any) -> None:
        X = _with_whole_rows(X)
        if hasattr(X, "to_dask_array"):
            types = {name: getattr(kind, "numpy_dtype", kind) for name, kind in X.dtypes.items()}
            if others := [name for name, kind in types.items() if kind.kind not in "fiub"]:
                raise ValueError(f"Column {others[0]!r} does not hold numbers. Drop or encode it.")
            X = X.astype(float_type(np.result_type(*types.values()))).to_dask_array()
        elif X.dtype.kind not in "fiub":
            raise ValueError(f"X must hold real numbers, not {X.dtype}.")
        self._X = X
        self.columns, self.dtype = X.shape[1], np.dtype(float_type(X.dtype))

    def blocks(self, weights: Any = None) -> DaskParts[Block]:
        own = repeat(None) if weights is None else self._cut_alike(weights).to_delayed()
        return DaskParts(row_blocks(self._X)).then(partial(_paired, self.dtype), own)

    def _cut_alike(self, weights: Any) -> da.Array:
        weights = weights.to_dask_array() if hasattr(weights, "to_dask_array") else weights
        weights = da.asarray(weights if hasattr(weights, "dask") else np.asarray(weights, float))
        if weights.ndim == 1 and math.isnan(weights.size):
            if weights.numblocks[0] == self._X.numblocks[0] and math.isnan(self._X.size):
                return weights  # a column of the same frame
            weights = weights.copy().compute_chunk_sizes()
        if math.isnan(self._X.size):
            self._X = self._X.copy().compute_chunk_sizes()
        count = len(self._X)
        if weights.shape not in ((), (count,)):
            raise ValueError(
                f"Expected one weight for each of {count} rows, not shape {weights.shape}."
            )
        return da.broadcast_to(weights, (count,)).rechunk(self._X.chunks[:1])

    def each_row(
        self, task: Callable[[np.ndarray], np.ndarray], like: np.ndarray, lengths: Any = None
    ) -> da.Array:
        chunks = tuple(lengths or self._X.chunks[0]), *((size,) for size in like.shape[1:])
        return self._X.map_blocks(
            partial(_of_block, task, like, self.dtype),
            chunks=chunks,
            drop_axis=range(like.ndim, 2),
            meta=like,
        )


def _paired(dtype: np.dtype, X: Any, weights: Any) -> Block:
    if weights is not None and len(weights) != len(X):
        raise ValueError("The weights are not partitioned as the rows are.")
    return as_block(dtype, (X, weights))


def _of_block(task: Any, like: np.ndarray, dtype: np.dtype, X: Any) -> np.ndarray:
    return unless_empty(task, like, as_block(dtype, (X, None)))
