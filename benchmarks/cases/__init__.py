"""The cases of `benchmarks.everything`. Each module here has a `TITLE` and a `cases()`."""

from collections.abc import Callable
from typing import NamedTuple


class Case(NamedTuple):
    """One row of the table: one call, through one way in, at each of three sizes."""

    call: str
    way: str  # what is passed in
    peer: str  # what a user would otherwise run
    sizes: tuple  # small, usual and large; None where the peer cannot run it
    # Takes a size, makes the data, and gives two functions to time: ours and the peer's.
    make: Callable
