"""Boosted trees, which find interactions without being told of segments: a yardstick only."""

import numpy as np

from coterie.estimators.segmented.choice import choosing_rows

SETTINGS = {"max_iter": 60, "learning_rate": 0.15, "max_leaf_nodes": 16, "l2_regularization": 5.0}


def boosted_predictions(
    inputs: np.ndarray, y: np.ndarray, new: np.ndarray, classes: int, seed: int
) -> np.ndarray:
    """Rows × outputs for `new`. The trees learn from `choosing_rows`, so that they stay quick."""
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from threadpoolctl import ThreadpoolController

    rows = choosing_rows(y, classes, np.random.default_rng(seed))
    kind = HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor
    leaf = int(np.clip(len(rows) // 20, 2, 20))
    trees = kind(**SETTINGS, min_samples_leaf=leaf, early_stopping=False, random_state=seed % 2**32)
    # The folds already run side by side.
    with ThreadpoolController().select(user_api="openmp").limit(limits=1):
        trees.fit(inputs[rows], y[rows])
        if not classes:
            return trees.predict(new)[:, None]
        odds, seen = np.zeros((len(new), classes)), np.unique(y[rows])
        # Undo the thinning of the common classes.
        odds[:, seen] = trees.predict_proba(new) * np.bincount(y)[seen] / np.bincount(y[rows])[seen]
    return (odds / odds.sum(axis=1, keepdims=True))[:, int(classes == 2) :]
