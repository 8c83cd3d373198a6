"""The standardised columns in which the estimators find their segments."""

import numpy as np
from sklearn.preprocessing import StandardScaler

from coterie.compute.checks import as_matrix
from coterie.compute.jit import kernel


def standardisation(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    with np.errstate(invalid="ignore", divide="ignore"):  # a column may be all gaps
        scaler = StandardScaler().fit(X)
    return np.nan_to_num(scaler.mean_), np.nan_to_num(scaler.scale_, nan=1.0)


def standardised(X: np.ndarray, mean: np.ndarray, scale: np.ndarray, gap: float = 0) -> np.ndarray:
    space = np.empty(X.shape)
    _standardise(as_matrix(X), mean, scale, float(gap), space)
    return space


@kernel
def _standardise(
    X: np.ndarray, mean: np.ndarray, scale: np.ndarray, gap: float, space: np.ndarray
) -> None:
    for row in range(len(X)):
        for column in range(X.shape[1]):
            value = (X[row, column] - mean[column]) / scale[column]
            space[row, column] = value if value == value else gap
