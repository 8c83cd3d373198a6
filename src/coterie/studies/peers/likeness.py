"""The spaces in which rows are compared. A row's place in one follows from its context alone."""

from typing import NamedTuple

import numpy as np

from coterie.compute.threads import chunk_spans
from coterie.studies.peers.context import Context
from coterie.studies.peers.factors import Factors


class Likeness(NamedTuple):
    """`focus` weighs one more coordinate, the factors' combined effect.

    Groups that are narrow in that direction give close benchmarks where no small group could be
    narrow in every factor at once.
    """

    focus: float = 0.0
    weighted: bool = False  # by how much each column matters; otherwise all count equally


EQUAL = Likeness()
LIKENESSES = (EQUAL, Likeness(0, True), Likeness(2, True), Likeness(8, True))


def places(context: Context, rows: np.ndarray, likeness: Likeness, factors: Factors) -> np.ndarray:
    X = context.X[rows].astype(np.float64, copy=False)
    if not likeness.weighted or not len(factors.columns):
        return X * np.sqrt(context.weights)
    parts = []
    for column, strength in zip(factors.columns, factors.strengths, strict=True):
        own = X[:, context.owners == column]
        parts.append(own * (strength / (np.sqrt(own.var(axis=0).sum()) or 1)))
    if likeness.focus:
        parts.append(likeness.focus * expected(X, factors))
    return np.column_stack(parts)


def expected(X: np.ndarray, factors: Factors) -> np.ndarray:
    chunks = (X[slice(*span)] for span in chunk_spans(*X.shape))
    return np.concatenate([factors.combined(factors.basis.of(chunk)) for chunk in chunks])
