"""One model for each segment. Only `classes` imports scikit-learn."""
