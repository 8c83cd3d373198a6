"""Measures of a clustering."""

from coterie.metrics.gower import gower
from coterie.metrics.silhouette import silhouette_samples, silhouette_score
from coterie.metrics.squares import SumsOfSquares, sums_of_squares

__all__ = ["SumsOfSquares", "gower", "silhouette_samples", "silhouette_score", "sums_of_squares"]
