"""What Lloyd's loop asks of the rows.

Squared distances and errors are in the rows' own units, a power of two times the caller's, so that
they stay finite at any scale.
"""

from typing import NamedTuple, Protocol

import numpy as np


class Step(NamedTuple):
    """The outcome of assigning every row to its nearest centre."""

    means: np.ndarray  # an empty cluster keeps its centre
    weights: np.ndarray
    shift: float  # the squared distances from the centres to the means, summed
    gain: float  # the error that moving there would save
    empty: int


class Rows(Protocol):
    def step(self, centres: np.ndarray) -> Step:
        """Give each row its nearest centre, and sum each cluster."""

    def refill(self, step: Step) -> Step:
        """The last step, with the rows farthest from their centres moved to its empty clusters."""

    def error(self) -> float:
        """The weighted sum of squared distances to the centres of the last step."""

    def variance(self, step: Step) -> float:
        """The mean of the columns' variances."""
