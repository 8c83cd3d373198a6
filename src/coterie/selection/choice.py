"""The chosen k, with the figures that it was chosen from."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Verdict = Literal["natural", "repeatable", "unstable"]

FIGURES = ("elbow", "silhouette", "calinski_harabasz", "gap", "stability", "smallest")


@dataclass(frozen=True)
class KChoice:
    """Each array has one entry for each of `ks`."""

    k: int
    verdict: Verdict
    reason: str
    notes: tuple[str, ...]
    ks: np.ndarray
    verdicts: tuple[Verdict, ...]
    elbow: np.ndarray  # tot.withinss / totss
    silhouette: np.ndarray
    calinski_harabasz: np.ndarray
    gap_gaussian: np.ndarray  # to one Gaussian cloud of the same covariance
    gap_shuffled: np.ndarray  # to the same columns, each shuffled
    stability: np.ndarray  # mean bootstrap Jaccard overlap
    resamples: np.ndarray  # how many that mean is over
    smallest: np.ndarray  # the smallest segment's share
    rows: np.ndarray  # the rows that each k was fitted on
    labels: np.ndarray  # ks × those rows
    silhouette_rows: int
    sampled: bool  # whether any figure comes from a sample of the rows

    @property
    def gap(self) -> np.ndarray:
        """The gap to the nearer of the two references."""
        return np.minimum(self.gap_gaussian, self.gap_shuffled)

    def figures(self) -> list[dict[str, float | str]]:
        """One record for each k, ready for a data frame or JSON."""
        return [
            {
                "k": int(k),
                **{name: float(getattr(self, name)[i]) for name in FIGURES},
                "verdict": self.verdicts[i],
            }
            for i, k in enumerate(self.ks)
        ]

    def __repr__(self) -> str:
        lines = [f"k = {self.k}, {self.verdict}. {self.reason}", *self.notes]
        lines.append("  ".join(["    k", *(f"{name:>6}" for name in FIGURES), "verdict"]))
        for row in self.figures():
            cells = [f"{row[name]:{max(6, len(name))}.3f}" for name in FIGURES]
            mark = "*" if row["k"] == self.k else " "
            lines.append("  ".join([f"{mark}{row['k']:4}", *cells, str(row["verdict"])]))
        return "\n".join(lines)
