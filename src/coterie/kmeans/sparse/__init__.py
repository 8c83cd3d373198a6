"""k-means on a SciPy sparse matrix, in time and memory that follow its stored values."""
