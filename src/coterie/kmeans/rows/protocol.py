"""What Lloyd's loop asks of the rows.

Squared distances and errors are in the rows' own units, a power of two times the caller's, so that
they stay finite at any scale.
"""

from typing import NamedTuple, Protocol

import numpy as np

from coterie.compute.parts import Parts


class Step(NamedTuple):
    """The outcome of assigning every row to its nearest centre."""

    means: np.ndarray  # an empty cluster keeps its centre
    weights: np.ndarray
    shift: float  # the squared distances from the centres to the means, summed
    gain: float  # the error that moving there would save
    empty: int


def variance_from(step: Step, error: float, scale: float) -> float:
    """The mean of the columns' variances, given the error at the step's centres."""
    apart = step.means - step.means[step.weights.argmax()]
    apart *= scale
    weight = float(step.weights.sum())
    apart -= np.einsum("i,ij->j", step.weights / weight, apart)
    between = float(step.weights @ np.einsum("ij,ij->i", apart, apart))
    return (max(error - step.gain, 0) + between) / weight / apart.shape[1]


class Assigned(NamedTuple):
    """Some rows, each with its nearest centre and its squared distance from it."""

    X: np.ndarray
    weights: np.ndarray  # empty if all are 1
    labels: np.ndarray
    distances: np.ndarray


class Rows(Protocol):
    def step(self, centres: np.ndarray) -> Step:
        """Give each row its nearest centre, and sum each cluster."""

    def refill(self, step: Step) -> Step:
        """The last step, with the rows farthest from their centres moved to its empty clusters."""

    def error(self) -> float:
        """The weighted sum of squared distances to the centres of the last step."""

    def variance(self, step: Step) -> float:
        """The mean of the columns' variances."""


class StartableRows(Rows, Protocol):
    """Rows that a fit can descend on from one start after another."""

    scale: float  # the rows' own unit of length is the caller's times this

    @property
    def labels(self) -> np.ndarray:
        """The labels of the last step, where they are kept. The next step writes over them."""

    def forget(self) -> None:
        """Drop what was learnt, ahead of centres that have nothing to do with the last."""


class DrawableRows(Protocol):
    """Rows that a sample can be drawn from."""

    def __len__(self) -> int: ...

    def take(self, positions: np.ndarray) -> np.ndarray: ...

    def assigned(self, centres: np.ndarray) -> Parts[Assigned]: ...
