"""The figures by which predictions are judged."""

import numpy as np

from coterie.estimators.segmented.scores import average_precision, score
from coterie.studies.predict.findings import Quality


def likeliest(outputs: np.ndarray) -> np.ndarray:
    """Each row's class."""
    return outputs.argmax(axis=1) if outputs.shape[1] > 1 else (outputs[:, 0] > 0.5).astype(np.intp)


def quality_of(
    outputs: np.ndarray, y: np.ndarray, classes: int, groups: np.ndarray | None = None
) -> Quality:
    main, caught = score(outputs, y, classes, groups), None
    if not classes:
        errors = np.abs(outputs[:, 0] - y)
        others = {"rmse": float(np.sqrt(np.mean(errors**2))), "mae": float(errors.mean())}
        return Quality(main.value, main.noise, others, None)
    present = [1] if classes == 2 else np.unique(y)
    precisions = [average_precision(outputs[:, c - (classes == 2)], y == c) for c in present]
    accuracy = float(np.mean(likeliest(outputs) == y))
    if classes == 2:
        _, ties, counts = np.unique(-outputs[:, 0], return_inverse=True, return_counts=True)
        reached, found = (np.append(0, own.cumsum()) for own in (counts, np.bincount(ties, y)))
        caught = np.interp(np.linspace(0, len(y), 201), reached, found / found[-1])
    others = {"average_precision": float(np.mean(precisions)), "accuracy": accuracy}
    return Quality(main.value, main.noise, others, caught)


def guesses(y: np.ndarray, classes: int) -> np.ndarray:
    """The same answer for every row."""
    answer = np.bincount(y, minlength=classes) / len(y) if classes > 2 else [y.mean()]
    return np.tile(answer, (len(y), 1))
