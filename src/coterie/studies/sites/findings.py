"""All that is said of a plan, as plain data."""

from dataclasses import dataclass

import numpy as np

from coterie.table.display import Display

MEASURES = {
    "mean": "mean distance",
    "worst": "worst distance",
    "squared": "root mean square distance",
}


@dataclass(frozen=True)
class Site:
    id: int  # from 1
    position: tuple[float, float]  # latitude and longitude, or x and y
    fixed: bool
    name: str  # from the list that it is on, or else that of the nearest point
    listed: bool
    points: int
    demand: float
    share: float
    mean: float
    worst: float
    within: float  # the share of its demand that lies within the promised distance


@dataclass(frozen=True)
class Alternative:
    """What one number of new sites would give."""

    k: int
    mean: float
    worst: float
    judged: float  # by the objective
    gain: float | None  # the distance saved against one site fewer
    gain_share: float | None


@dataclass(frozen=True)
class Findings:
    source: str
    rows: int
    located: int
    axes: tuple[str, str]  # the headings of the coordinates
    curved: bool
    objective: str
    demand: str | None
    candidates: int | None
    k: int  # the new sites
    sites: tuple[Site, ...]
    mean: float
    worst: float
    squared: float
    within: float
    within_share: float
    coverage: np.ndarray  # the distance within which each 0.5% of the demand lies
    bands: tuple[tuple[float, float], ...]  # round distances, and the share within each
    alternatives: tuple[Alternative, ...]
    replanned: bool
    helps: bool  # whether the new sites do clearly better than the baseline
    more_help: bool
    verdict: tuple[str, str]  # a headline and its reason
    dots: np.ndarray  # of the points to draw: two coordinates, demand, and site from 0
    farthest: tuple[tuple[str, int, float, float], ...]  # name, site from 0, distance, demand
    notes: tuple[str, ...]
    cautions: tuple[str, ...]
    command: str


def distance_text(distance: float, curved: bool) -> str:
    if not curved or np.isnan(distance):
        return Display()(distance) if distance else "0"
    if distance < 0.9995:
        return f"{1000 * distance:.0f} m" if distance else "0 km"
    return f"{distance:.3g} km" if distance < 99.95 else f"{distance:,.0f} km"
