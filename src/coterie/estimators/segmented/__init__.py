"""One model for each segment. `coterie predict` uses the parts that need no scikit-learn."""
