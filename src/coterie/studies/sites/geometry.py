"""The globe and the plane as one space, so that every search is written once.

A point is three numbers: a unit vector on the globe, or (x, y, 0) on a plane. The nearest site is
then the nearest by straight chord on both, and neither the date line nor a pole is special.
"""

import math
from dataclasses import dataclass

import numpy as np

from coterie.compute.jit import inline

EARTH_RADIUS_KM = 6371.0088  # the mean radius

Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Surface:
    curved: bool
    unit: float = EARTH_RADIUS_KM  # the user's distance for a length of 1
    origin: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def plane_around(cls, coordinates: np.ndarray) -> "Surface":
        """A plane on which these points lie within 1 of the origin, whatever their units."""
        low, high = coordinates.min(axis=0), coordinates.max(axis=0)
        reach = float((high / 2 - low / 2).max())
        return cls(False, 2.0 ** math.frexp(reach)[1], tuple(low / 2 + high / 2))

    def points(self, coordinates: np.ndarray) -> np.ndarray:
        """From rows of (latitude, longitude) in degrees, or of (x, y)."""
        points = np.zeros((len(coordinates), 3))
        if self.curved:
            lat, lon = np.radians(coordinates).T
            points[:, 0], points[:, 1] = np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon)
            points[:, 2] = np.sin(lat)
        else:
            points[:, :2] = (coordinates - self.origin) / self.unit
        return points

    def coordinates(self, points: np.ndarray) -> np.ndarray:
        if not self.curved:
            return points[:, :2] * self.unit + self.origin
        x, y, z = points.T
        return np.degrees(np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]))


def lengths(squares: np.ndarray, curved: bool) -> np.ndarray:
    """Distances along the surface, from squared chords."""
    chords = np.sqrt(squares)
    return 2 * np.arcsin(np.minimum(chords / 2, 1)) if curved else chords


def square_of(distance: float, curved: bool) -> float:
    return (2 * math.sin(min(distance, math.pi) / 2) if curved else distance) ** 2


def on_surface(points: np.ndarray, curved: bool) -> np.ndarray:
    """Means of points lie inside the globe; this lifts them back."""
    if not curved:
        return points
    norms = np.sqrt(np.einsum("ij,ij->i", points, points))[:, None]
    return np.where(norms > 0, points / np.maximum(norms, 1e-300), (0.0, 0.0, 1.0))


@inline
def length(square: float, curved: bool) -> float:
    chord = math.sqrt(square)
    if not curved:
        return chord
    if square > 0.04:
        return 2 * math.asin(chord / 2) if chord < 2 else math.pi
    # Within 1,270 km the series is good to twelve digits, and several times quicker.
    s = square
    return chord * (1 + s * (1 / 24 + s * (3 / 640 + s * (5 / 7168 + s * (35 / 294912)))))


@inline
def at(points: np.ndarray, row: int | np.integer) -> Triple:
    position = np.uint64(row)
    return points[position, 0], points[position, 1], points[position, 2]


@inline
def put(points: np.ndarray, row: int | np.integer, point: Triple) -> None:
    points[row, 0], points[row, 1], points[row, 2] = point


@inline
def plus(a: Triple, factor: float, b: Triple) -> Triple:
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@inline
def dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def apart(a: Triple, b: Triple) -> float:
    """The squared chord."""
    x, y, z = a[0] - b[0], a[1] - b[1], a[2] - b[2]
    return x * x + y * y + z * z


@inline
def lifted(point: Triple, curved: bool) -> Triple:
    if not curved:
        return point
    norm = math.sqrt(dot(point, point))
    return point[0] / norm, point[1] / norm, point[2] / norm
