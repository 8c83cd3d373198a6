"""Logistic and ridge regression with scikit-learn's default penalties, by Newton's method.

Choosing k fits hundreds of small models. Each starts from the overall one and takes a few steps,
in less time than scikit-learn spends on checking its input.
"""

from dataclasses import dataclass

import numpy as np

from coterie.compute.jit import kernel
from coterie.compute.threads import spans

_ABSENT = -1e3  # the intercept of a class that a segment never saw
_SETTLED = 1e-3  # the loss that a step may promise and be the last; it leaves about its square
_MOST_STEPS = 100
_BLOCK_CELLS = 60_000


@dataclass(frozen=True)
class Linear:
    """Rows end in a 1, whose coefficient is the intercept. A model is features × outputs.

    A number and a two-class target have one output: the value, or the second class's probability.
    """

    classes: int  # 0 for a number

    def take(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return X.take(rows, axis=0)

    def fit(self, X: np.ndarray, y: np.ndarray, overall: np.ndarray | None) -> np.ndarray:
        penalty = np.append(np.ones(X.shape[1] - 1), 0.0)
        if not self.classes:
            middle = y.mean()
            model = np.linalg.solve(X.T @ X + np.diag(penalty), X.T @ (y - middle))
            model[-1] += middle
            return model[:, None]
        counts = np.bincount(y, minlength=self.classes)
        seen = np.flatnonzero(counts) if self.classes > 2 else np.array([1])
        model = np.zeros((X.shape[1], self.classes if self.classes > 2 else 1))
        if self.classes > 2:
            model[-1] = np.where(counts, np.log(np.maximum(counts, 1)), _ABSENT)
        else:
            model[-1] = np.log((counts[1] + 0.5) / (counts[0] + 0.5))
        if np.count_nonzero(counts) > 1:
            outputs = seen if self.classes > 2 else [0]
            start = (model if overall is None else overall)[:, outputs].T
            model[:, outputs] = _newton(X, y == seen[:, None], start, penalty).T
        return model

    def predict(self, model: np.ndarray, X: np.ndarray) -> np.ndarray:
        return _probabilities(model.T @ X.T)[0].T if self.classes else X @ model

    def predict_each(self, models: np.ndarray, segments: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Each row by its segment's model, of k × outputs × features. Here X lacks the 1."""
        scores = np.empty((models.shape[1], len(X)))
        _score_each(np.ascontiguousarray(models), segments, X, scores)
        return (_probabilities(scores)[0] if self.classes else scores).T


@kernel
def _score_each(
    models: np.ndarray, segments: np.ndarray, X: np.ndarray, scores: np.ndarray
) -> None:
    columns = X.shape[1]
    for row in range(len(X)):
        for output in range(len(scores)):
            model = models[np.uint32(segments[row]), output]
            score = model[columns]
            for column in range(columns):
                score += model[column] * X[row, column]
            scores[output, row] = score


def _probabilities(scores: np.ndarray) -> tuple[np.ndarray, float]:
    """From outputs × rows. Also the sum of the logarithms of what they were divided by."""
    binary = len(scores) == 1  # then the first class scores 0
    top = np.maximum(scores[0], 0) if binary else scores.max(axis=0)
    powers = np.exp(scores - top)
    totals = powers[0] + np.exp(-top) if binary else powers.sum(axis=0)
    return powers / totals, float(np.log(totals).sum() + top.sum())


def _newton(X: np.ndarray, truth: np.ndarray, model: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """`truth` is outputs × rows and `model` outputs × features, so that rows run along memory."""
    observed, ridge = truth.astype(np.float64) @ X, np.diag(penalty + 1e-10)
    if len(model) > 1:
        model = model - model.mean(axis=0)

    def judged(model: np.ndarray) -> tuple[np.ndarray, float]:
        probabilities, normaliser = _probabilities(model @ X.T)
        return probabilities, normaliser + float((model * (model * penalty / 2 - observed)).sum())

    probabilities, loss = judged(model)
    for _ in range(_MOST_STEPS):
        slope = probabilities @ X - observed + model * penalty
        blocks = np.array([_curvature(X, own * (1 - own)) + ridge for own in probabilities])
        if len(model) == 1:
            step = np.linalg.solve(blocks[0], slope[0])[None]
        else:
            step = _coupled_step(X, probabilities, np.linalg.inv(blocks), slope, penalty)
        if not (promised := float((step * slope).sum())) > _SETTLED:
            return model - step
        for size in 0.5 ** np.arange(50):
            probabilities, lower = judged(model - size * step)
            if lower <= loss - 0.1 * size * promised:
                break
        model, loss = model - size * step, lower
    return model


def _curvature(X: np.ndarray, variances: np.ndarray) -> np.ndarray:
    roots, total = np.sqrt(variances)[:, None], np.zeros((X.shape[1], X.shape[1]))
    for start, stop in spans(len(X), max(512, _BLOCK_CELLS // X.shape[1])):
        block = X[start:stop] * roots[start:stop]
        total += block.T @ block
    return total


def _coupled_step(
    X: np.ndarray,
    probabilities: np.ndarray,
    inverses: np.ndarray,
    slope: np.ndarray,
    penalty: np.ndarray,
) -> np.ndarray:
    """Newton's step for many classes, by conjugate gradients from each class's own curvature."""

    def guided(residual: np.ndarray) -> np.ndarray:
        # Adding the same to every class changes no probability, so steps leave that out.
        guess = (inverses @ residual[:, :, None])[:, :, 0]
        return guess - guess.mean(axis=0)

    step, residual = np.zeros_like(slope), slope - slope.mean(axis=0)
    direction = guided(residual)
    first = left = (residual * direction).sum()
    for _ in range(slope.size):
        if not left > 1e-3 * first:
            break
        moves = probabilities * (direction @ X.T)
        bent = (moves - probabilities * moves.sum(axis=0)) @ X + direction * penalty
        size = left / (direction * bent).sum()
        step += size * direction
        residual -= size * bent
        guess, before = guided(residual), left
        left = (residual * guess).sum()
        direction = guess + left / before * direction
    return step
