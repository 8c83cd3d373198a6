"""A pandas, Polars or Arrow table, or an array, as a Polars frame with distinct names."""

from typing import Any

import numpy as np
import polars as pl

from coterie.compute.parts import is_dask
from coterie.table.layout import distinct_names


def frame_cells(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    if isinstance(frame, pl.DataFrame):
        return frame
    if isinstance(frame, np.ndarray) and frame.ndim == 2:
        return pl.DataFrame(frame, distinct_names([""] * frame.shape[1]), orient="row")
    if is_dask(frame):
        raise ValueError("This job needs its rows in memory. Pass the Dask frame's .compute().")
    if (
        hasattr(frame, "__arrow_c_stream__")
        and hasattr(frame, "schema")
        and not hasattr(frame, "iloc")
    ):
        return pl.DataFrame(frame)
    if not hasattr(frame, "iloc") or frame.ndim != 2:
        raise TypeError(f"Expected a path or a pandas or Polars frame, not {type(frame).__name__}.")
    if any(frame.index.names) or frame.index.dtype.kind == "O":
        frame = frame.reset_index(allow_duplicates=True)
    headings = [" ".join(map(str, c)) if isinstance(c, tuple) else str(c) for c in frame.columns]
    names = distinct_names(headings)
    return pl.DataFrame({name: _from_pandas(frame.iloc[:, i]) for i, name in enumerate(names)})


def _from_pandas(column: Any) -> pl.Series:
    if column.dtype == "category":  # whatever its values, the user has said what it is
        return _from_pandas(column.astype(object)).cast(pl.String).cast(pl.Categorical)
    try:
        converted = pl.from_pandas(column)
        assert isinstance(converted, pl.Series)
        if not isinstance(converted.dtype, pl.Object | pl.BaseExtension):
            return converted
    except (
        TypeError,
        ValueError,
        OverflowError,
        NotImplementedError,
        pl.exceptions.PolarsError,
    ):
        pass  # the column mixes types
    pairs = zip(column.tolist(), column.isna().tolist(), strict=True)
    return pl.Series([None if absent else str(cell) for cell, absent in pairs], dtype=pl.String)
