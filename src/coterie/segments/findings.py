"""Everything that a report says about a segmentation, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from coterie.segments.profile import ColumnProfile, Measure
from coterie.segments.rules import Rule
from coterie.table.roles import Role


@dataclass(frozen=True)
class Example:
    """One row of the table, as typed."""

    label: str  # its id, or else its position
    segment: int
    cells: tuple[tuple[str, str], ...]  # some columns and their values


@dataclass(frozen=True)
class Segment:
    id: int  # from 1
    name: str
    generated_name: str  # from these rows; `name` may be the user's, or an earlier fit's
    size: int
    share: float  # of rows, or of their weight
    amount_share: float | None
    stability: float
    silhouette: float
    withinss: float
    traits: tuple[Measure, ...]
    typical: tuple[Example, ...]


@dataclass(frozen=True)
class RowMap:
    """Some rows laid out on a plane."""

    points: np.ndarray
    segments: np.ndarray
    axes: tuple[str, str]
    explained: float | None  # the share of variation that shows; None if the axes are columns


@dataclass(frozen=True)
class Dendrogram:
    tree: np.ndarray
    rows: np.ndarray  # the table's row at each leaf
    segments: np.ndarray  # the segment that best matches each group of the cut
    height: float | None  # where it was cut, if not by k
    names: tuple[str, ...] | None = None  # of the leaves, if they are few


@dataclass(frozen=True)
class Findings:
    source: str
    rows: int
    sampled_rows: int  # fewer than `rows` if the table was streamed
    weighing_rows: int  # of the sampled rows, those whose weight is above 0
    micro_clusters: int | None  # the leaves of the tree, where they are not rows
    roll_up: Mapping[str, object] | None  # what became of the lines, with --per
    method: str
    scale: str
    weight: str | None
    amount: str | None
    command: str
    roles: dict[str, Role]
    k_was_given: bool
    cautions: tuple[str, ...]  # what a reader should know before trusting the segments
    reading_notes: tuple[str, ...]
    preparation_notes: tuple[str, ...]
    segments: tuple[Segment, ...]
    profiles: tuple[ColumnProfile, ...]  # clustered columns first, each kind by separation
    rules: tuple[Rule, ...]
    outliers: int
    furthest: tuple[Example, ...]
    map: RowMap
    dendrogram: Dendrogram
    surveyed_segments: np.ndarray  # of the rows that k was chosen on
    converged: bool
    totss: float
    tot_withinss: float
    betweenss: float
    ward_agreement: float
    ward_same_share: float
    rule_agreement: float | None  # of a tree's saved model with the tree

    def named(self, names: tuple[str, ...]) -> "Findings":
        return replace(
            self, segments=tuple(replace(s, name=names[s.id - 1]) for s in self.segments)
        )

    @property
    def rule_accuracy(self) -> float:
        return sum(rule.right for rule in self.rules) / self.sampled_rows
