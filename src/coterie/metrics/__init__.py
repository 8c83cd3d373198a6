"""Measures of a clustering."""

from coterie.metrics.silhouette import silhouette_samples, silhouette_score
from coterie.metrics.squares import SumsOfSquares, sums_of_squares

__all__ = ["SumsOfSquares", "silhouette_samples", "silhouette_score", "sums_of_squares"]
