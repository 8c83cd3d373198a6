"""Lloyd's loop: assign the rows, move each centre to its mean, and repeat."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from coterie.kmeans.rows.protocol import Rows, Step

Ending = Literal["fixed point", "tolerance", "max_iter"]


@dataclass(frozen=True)
class Descent:
    """Where the loop ended. Unless `enough` ended it, the rows' last step was at these centres."""

    centres: np.ndarray
    weights: np.ndarray
    iterations: int
    ending: Ending


def lloyd(
    rows: Rows,
    centres: np.ndarray,
    max_iter: int,
    tol: float,
    observe: Callable[[int], None] | None = None,
    enough: float | None = None,
) -> Descent:
    """Descend from `centres`. `observe` is called after each iteration's assignment.

    `enough` is for a caller whose passes are dear, and who labels the rows itself. Once a move
    saves at most that share of the error, the loop ends at its means, with no step there.
    """
    step = rows.step(centres)
    tolerance = _Tolerance(rows, step, tol) if tol else None
    for iteration in range(1, max_iter + 1):
        if observe:
            observe(iteration)
        if step.empty:
            step = rows.refill(step)
        if step.shift == 0:
            return Descent(centres, step.weights, iteration, "fixed point")
        if enough is not None and step.gain <= enough * rows.error():
            return Descent(step.means, step.weights, iteration, "tolerance")
        last, centres = step, step.means
        step = rows.step(centres)
        if tolerance and not step.empty and tolerance.is_met(last):
            return Descent(centres, step.weights, iteration, "tolerance")
    settled = step.shift == 0 and (not step.empty or rows.error() == 0)
    return Descent(centres, step.weights, max_iter, "fixed point" if settled else "max_iter")


class _Tolerance:
    """scikit-learn's test, that the shift is small beside the variance, and a second.

    One far row inflates the variance without limit, so the gain must also be small beside the
    error that is left.
    """

    def __init__(self, rows: Rows, first: Step, tol: float) -> None:
        self._rows = rows
        self._shift = tol * rows.variance(first)
        self._share = tol / first.means.shape[1]
        self._error = math.inf

    def is_met(self, step: Step) -> bool:
        # The error only falls, so an old figure can rule a stop out without a pass over the rows.
        if step.shift > self._shift or step.gain > self._share * self._error:
            return False
        self._error = self._rows.error()
        return step.gain <= self._share * self._error
