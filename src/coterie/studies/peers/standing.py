"""Where each row stands: against its peers, and in the ranking before and after."""

from dataclasses import dataclass

import numpy as np

from coterie.studies.peers.groups import benchmarks
from coterie.studies.peers.measure import Measure, ranks_of

_FIGURES = 1e-11  # gaps that agree to this share of the largest are tied


@dataclass(frozen=True)
class Standing:
    """All but the group and the benchmark are NaN for a row whose measure is not known."""

    labels: np.ndarray  # from 0
    benchmarks: np.ndarray
    gaps: np.ndarray
    gap_shares: np.ndarray  # NaN unless the benchmark is above 0
    percentiles: np.ndarray  # the share of its peers that a row beats, with ties as half
    ranks_before: np.ndarray  # 1 is best
    ranks_after: np.ndarray
    relative: bool  # whether the ranking is by `gap_shares`, and not by `gaps`


def find_standing(
    measure: Measure, labels: np.ndarray, multiplies: bool, lower_is_better: bool
) -> Standing:
    values, sign = measure.values, -1 if lower_is_better else 1
    middle = float(np.median(values[measure.counts]))  # so that large offsets cost no digits
    gaps = (values - middle) - (own := benchmarks(labels, values - middle, measure.counts))
    own = own + middle
    shares = gaps / np.where(own > 0, own, np.nan)
    relative = multiplies and bool((own > 0).all())
    judged = sign * (shares if relative else gaps)
    judged = np.rint(judged / (_FIGURES * np.abs(judged[measure.counts]).max() or 1))
    percentiles = _percentiles(sign * values, labels, measure.counts)
    ranks = _best_first(sign * values), _best_first(judged)
    return Standing(labels, own, gaps, shares, percentiles, *ranks, relative)


def _best_first(values: np.ndarray) -> np.ndarray:
    """Equal values share the best of their places."""
    known, ranks = ~np.isnan(values), np.full(len(values), np.nan)
    _, places, copies = np.unique(-values[known], return_inverse=True, return_counts=True)
    ranks[known] = (np.cumsum(copies) - copies + 1)[places]
    return ranks


def _percentiles(values: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    sizes, own = np.bincount(labels[counts]), labels[counts]
    places = ranks_of(own * (2.0 * len(values)) + ranks_of(values[counts]))
    percentiles = 100.0 * (values > np.median(values[counts]))  # a wild value beats all or none
    percentiles[counts] = 100 * (places - (np.cumsum(sizes) - sizes)[own]) / (sizes[own] - 1)
    return np.where(np.isnan(values), np.nan, percentiles)
