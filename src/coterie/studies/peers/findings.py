"""All that the report says of a peer ranking, as plain data."""

from dataclasses import dataclass

import numpy as np

from coterie.table.display import Display
from coterie.table.roles import Role


@dataclass(frozen=True)
class Factor:
    column: str
    share: float  # of what the factors account for together
    effect: str  # in words


@dataclass(frozen=True)
class Group:
    id: int
    size: int
    mean: float
    low: float
    high: float
    description: str


@dataclass(frozen=True)
class Entry:
    """One row of the table."""

    name: str
    group: int
    value: float
    benchmark: float
    gap: float
    gap_share: float
    percentile: float
    rank_before: int
    rank_after: int
    peers: tuple[str, ...]
    well_matched: bool


@dataclass(frozen=True)
class Candidate:
    k: int
    explained: float  # 1 - held-out squared error over that of one overall benchmark
    noise: float


@dataclass(frozen=True)
class Findings:
    source: str
    rows: int
    ranked: int  # the rows whose measure is known
    measure: str
    display: Display
    lower_is_better: bool
    relative: bool  # whether gaps are ranked as percentages
    min_size: int
    fairer: bool
    verdict: tuple[str, str]
    best: Candidate  # the try that was chosen, or that came nearest
    candidates: tuple[Candidate, ...]
    likeness: str  # in words
    factors: tuple[Factor, ...]
    idle: tuple[str, ...]  # the context columns that add little or nothing to the factors
    restating: tuple[str, ...]
    groups: tuple[Group, ...]
    typical_gaps: tuple[float, float]  # the median size, from the overall average and from peers
    top_tenth: tuple[int, int]  # how many rows it has, and how many of them stay in it
    lists: dict[str, tuple[Entry, ...]]  # "best", "worst", "risen" and "fallen"
    dots: np.ndarray  # for a sample of rows: benchmark, value, rank before, rank after
    roles: dict[str, Role]
    notes: tuple[str, ...]
    cautions: tuple[str, ...]
    command: str

    @property
    def k(self) -> int:
        return len(self.groups)
