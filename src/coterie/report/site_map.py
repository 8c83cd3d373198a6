"""A map of points and sites that needs no tiles, and has no seam at the date line or a pole."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from coterie.report.axes import plain
from coterie.report.palette import COLOURS, FAINT, INK, MUTED, colour, ink_on
from coterie.studies.sites.findings import Findings, distance_text
from coterie.studies.sites.geometry import EARTH_RADIUS_KM, Surface

_WIDEST_CAP = np.cos(np.radians(70))  # points spread wider than this get a map of the world
_MOST_NUMBERED = 40
_MOST_RINGS = 25
_SIZES = 6
_DEGREE_STEPS = [1, 1.5, 2, 3, 5, 10]


@dataclass(frozen=True)
class _Projection:
    """Lambert's equal-area projection about a middle, the world about a meridian, or a plane."""

    kind: str
    middle: tuple[float, float] = (0.0, 0.0)

    def __call__(self, coordinates: np.ndarray) -> np.ndarray:
        if self.kind == "plane":
            return coordinates
        lat, lon = coordinates[:, 0], (coordinates[:, 1] - self.middle[1] + 180) % 360 - 180
        if self.kind == "world":
            return np.column_stack([lon, lat])
        x, east, z = Surface(True).points(np.column_stack([lat, lon])).T
        sine, cosine = np.sin(tilt := np.radians(self.middle[0])), np.cos(tilt)
        ahead, north = x * cosine + z * sine, z * cosine - x * sine
        scale = EARTH_RADIUS_KM * np.sqrt(2 / (1 + np.where(ahead > -0.5, ahead, np.nan)))
        return np.column_stack([east * scale, north * scale])

    def line(self, coordinates: np.ndarray) -> np.ndarray:
        """Like a call, with a break wherever the line leaves one edge for the other."""
        flat = self(coordinates)
        if self.kind == "world":
            flat[1:][np.abs(np.diff(flat[:, 0])) > 180] = np.nan
        return flat


def map_shape(found: Findings) -> float:
    """The height that the map wants, for a width of 1."""
    width, height = np.ptp(_projection(found)(_everything(found)), axis=0)
    return 1.15 * height / width if width else 1.0


def plot_site_map(found: Findings, ax: Axes | None = None) -> Axes:
    ax, project = plain(ax), _projection(found)
    flat = project(_everything(found))
    box = np.array(ax.get_position(original=True).size) * ax.figure.bbox.size
    reach = max(np.ptp(flat, axis=0) / box) * 0.57 or 1 / box[0]
    middle = (flat.min(axis=0) + flat.max(axis=0)) / 2
    corners = middle + np.outer([-1, 1], reach * box)
    ax.set(xlim=corners[:, 0], ylim=corners[:, 1], xticks=[], yticks=[], aspect="equal")
    ax.spines["bottom"].set_visible(False)
    for line, label, is_meridian in _grid(found, project, corners):
        ax.plot(*line.T, color=FAINT, linewidth=0.6, zorder=0)
        _label_line(ax, line, label, int(is_meridian), corners)

    positions = np.array([site.position for site in found.sites])
    paints = _paints(project(positions))
    _draw_points(
        ax, project(found.dots[:, :2]), found.dots[:, 2], paints[found.dots[:, 3].astype(int)]
    )
    for position, paint in (
        zip(positions, paints, strict=True) if len(paints) <= _MOST_RINGS else ()
    ):
        ring = project.line(_ring(position, found.within, found.curved))
        ax.plot(*ring.T, color=colour(paint), linewidth=0.7, linestyle=(0, (4, 3)), alpha=0.8)
    _draw_sites(ax, found, project(positions), paints)
    if project.kind == "cap":
        _draw_scale(ax, corners)
    return ax


def _everything(found: Findings) -> np.ndarray:
    return np.concatenate([found.dots[:, :2], [site.position for site in found.sites]])


def _projection(found: Findings) -> _Projection:
    if not found.curved:
        return _Projection("plane")
    globe, places = Surface(True), _everything(found)
    points = globe.points(places)
    middle = points.mean(axis=0)
    if (points @ middle).min() > _WIDEST_CAP * np.linalg.norm(middle):
        return _Projection("cap", tuple(globe.coordinates(middle[None])[0]))
    lons = np.sort(places[:, 1])
    gaps = np.diff(lons, append=lons[0] + 360)  # the world is cut where no point is
    return _Projection("world", (0.0, lons[gaps.argmax()] + gaps.max() / 2 + 180))


def _grid(
    found: Findings, project: _Projection, corners: np.ndarray
) -> Iterator[tuple[np.ndarray, str, bool]]:
    """Each line of the grid, its label, and whether it runs up the page."""
    if project.kind == "plane":
        spans = corners.T
    else:
        lat, lon = project.middle
        spans = np.array([[-90, 90], [lon - 179.999, lon + 179.999]])
        if project.kind == "cap":
            reach = np.degrees(np.hypot(*np.abs(corners).max(axis=0)) / EARTH_RADIUS_KM) * 1.15
            spans[0] = max(-90, lat - reach), min(90, lat + reach)
            if abs(lat) + reach < 90:
                across = np.arcsin(np.sin(np.radians(reach)) / np.cos(np.radians(lat)))
                spans[1] = lon + np.degrees([-across, across])
    for axis, (low, high) in enumerate(spans):
        whole = found.curved and high - low > 170
        locator = MaxNLocator(8, steps=_DEGREE_STEPS if found.curved else [1, 2, 5, 10])
        ticks = np.arange(-360, 721, 30) if whole else np.asarray(locator.tick_values(low, high))
        for value in ticks[(ticks >= low) & (ticks <= high)]:
            line = np.full((361, 2), float(value))
            line[:, 1 - axis] = np.linspace(spans[1 - axis, 0], spans[1 - axis, 1], len(line))
            label = _degrees(value, axis) if found.curved else f"{value:z,.10g}"
            yield project.line(line), label, axis == found.curved


def _degrees(value: float, axis: int) -> str:
    value = round((value + 180) % 360 - 180 if axis else value, 7)
    side = "" if value % 180 == 0 else ("NS", "EW")[axis][int(value < 0)]
    return f"{abs(value):.9g}°{side}"


def _label_line(ax: Axes, line: np.ndarray, label: str, along: int, corners: np.ndarray) -> None:
    """Where the line first comes into view, from the left or from below."""
    shares = (line - corners[0]) / (corners[1] - corners[0])
    low, high = ([0.005, 0.07], [0.9, 0.96]) if along == 0 else ([0.07, 0.005], [0.93, 0.9])
    inside = np.flatnonzero(((shares > low) & (shares < high)).all(axis=1))
    if len(inside):
        first = inside[shares[inside, along].argmin()]
        if shares[first, along] < 0.2:
            (x, y), side = line[first], "center" if along else "left"
            ax.text(x, y, label, fontsize=6.5, color=MUTED, ha=side, va="bottom")


def _paints(positions: np.ndarray) -> np.ndarray:
    """Sites keep their own colour while there are enough, and otherwise avoid their neighbours'."""
    paints = np.arange(len(positions))
    for site in range(len(COLOURS), len(positions)) if len(paints) > _MOST_NUMBERED else ():
        near = np.argsort(np.square(positions[:site] - positions[site]).sum(axis=1))[:9]
        paints[site] = np.setdiff1d(np.arange(len(COLOURS)), paints[near])[0]
    return paints % len(COLOURS)


def _draw_points(ax: Axes, flat: np.ndarray, demand: np.ndarray, paints: np.ndarray) -> None:
    """Area follows demand, in a few steps so that the page holds each shape once."""
    usual = float(np.clip(130 / np.sqrt(len(flat)), 1.8, 6))
    steps = np.log2(np.maximum(demand / np.mean(demand), 1e-9)).round().clip(-2, _SIZES - 2)
    for step in np.unique(steps)[::-1]:
        for paint in np.unique(paints[steps == step]):
            own, size = flat[(steps == step) & (paints == paint)], usual * 2 ** (step / 2)
            ax.plot(*own.T, "o", markersize=size, color=colour(paint), alpha=0.55, mew=0)


def _draw_sites(ax: Axes, found: Findings, flat: np.ndarray, paints: np.ndarray) -> None:
    fixed = np.array([site.fixed for site in found.sites])
    if len(flat) > _MOST_NUMBERED:
        size = float(np.clip(70 / np.sqrt(len(flat)), 2, 6))
        for own, marker, paint in [(fixed, "s", "white"), (~fixed, "o", INK)]:
            ax.plot(*flat[own].T, marker, markersize=size, color=paint, mec=INK, mew=0.6)
        return
    size = 14 if len(flat) <= 15 else 11
    for site, (x, y), paint in zip(found.sites, flat, map(colour, paints), strict=True):
        layer = 4 + 1 / site.id
        marker = "s" if site.fixed else "o"
        ax.plot(x, y, marker, markersize=size, color=paint, mec=INK, mew=1, zorder=layer)
        number = ax.text(x, y, str(site.id), ha="center", va="center_baseline", zorder=layer)
        number.set(fontsize=0.56 * size, color=ink_on(paint), weight="bold")


def _ring(position: np.ndarray, radius: float, curved: bool) -> np.ndarray:
    turns = np.linspace(0, 2 * np.pi, 121)[:, None]
    if not curved:
        return position + radius * np.hstack([np.cos(turns), np.sin(turns)])
    globe, angle = Surface(True), radius / EARTH_RADIUS_KM
    centre, north = globe.points(position + np.array([[0, 0], [90, 0]]))
    around = np.cos(turns) * north + np.sin(turns) * np.cross(centre, north)
    return globe.coordinates(np.cos(angle) * centre + np.sin(angle) * around)


def _draw_scale(ax: Axes, corners: np.ndarray) -> None:
    (left, bottom), (width, height) = corners[0], corners[1] - corners[0]
    length = MaxNLocator(12, steps=[1, 2, 5, 10]).tick_values(0, width)[1]
    right, level = left + 0.97 * width, bottom + 0.94 * height
    ax.plot([right - length, right], [level, level], "|-", color=INK, linewidth=1, markersize=4)
    label = distance_text(length, True)
    ax.text(right - length / 2, level + 0.012 * height, label, fontsize=7, color=INK, ha="center")
