"""The cases of `benchmarks.everything`. Each module here has a `TITLE` and a `cases()`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl

# The ways in, from a float64 array and from a Polars frame.
WAYS = {
    "float64": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "pandas": lambda X: pd.DataFrame(X).add_prefix("x"),
    "Polars": pl.DataFrame,
}
FRAMES = {"pandas": pl.DataFrame.to_pandas, "Polars": pl.DataFrame}


class Case(NamedTuple):
    """One row of the table: one call, through one way in, at each of three sizes."""

    call: str
    way: str  # what is passed in
    peer: str  # what a user would otherwise run
    sizes: tuple  # small, usual and large; None where the peer cannot run it
    # Takes a size, makes the data, and gives two functions to time: ours and the peer's.
    make: Callable
