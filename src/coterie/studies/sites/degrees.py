"""Latitudes and longitudes as people write them, and the mistakes that they make with them."""

import numpy as np
import polars as pl

from coterie.table.cells import parse_in_two_passes, spread
from coterie.table.formats import name_words
from coterie.table.wording import counted, quoted

LATITUDE_WORDS = {"lat", "latitude", "latitud", "latitudine", "breite", "breitengrad"}
LONGITUDE_WORDS = {"lon", "lng", "long", "longitude", "longitud", "longitudine", "längengrad"}

_NUMBER = r"\d+(?:[.,]\d*)?|[.,]\d+"
_PARTS = (
    rf"(?i)^(?<before>[NSEW]?) ?(?<open>[(+\-−–]?) ?(?<degrees>{_NUMBER}) ?(?:°|o|deg|d)?"
    rf"(?:[ :]*(?<minutes>{_NUMBER}) ?['\u2019\u2032]?"
    rf"(?:[ :]*(?<seconds>{_NUMBER}) ?[\"”'\u2019\u2032]*)?)?"
    r"\)? ?(?<after>[NSEW-]|north|south|east|west)?$"
)
_LONELY_DEGREES = 5  # (0, 0) is open sea, and this far from any coast


def read_degrees(cells: pl.Series) -> np.ndarray:
    """40.7, 40,7, 40.7 N, N40.7 or 40°42'46"N as signed degrees; NaN for anything else."""
    if cells.dtype != pl.String:
        return cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
    quick = cells.cast(pl.Float64, strict=False)
    if quick.null_count() > len(cells) // 2:  # no degree has thousands, so a comma is the decimal
        quick = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return parse_in_two_passes(cells, quick, _read_carefully)


def _read_carefully(texts: pl.Series) -> pl.Series:
    degrees, minutes, seconds = (
        pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False)
        for name in ("degrees", "minutes", "seconds")
    )
    size = degrees + minutes.fill_null(0) / 60 + seconds.fill_null(0) / 3600
    side = pl.concat_str("before", "after", ignore_nulls=True).str.to_uppercase().str.head(1)
    negative = side.is_in(["S", "W", "-"]) | ~pl.col("open").is_in(["", "+"])
    # 12.34.56 and 40.7,-74 are not degrees and minutes.
    valid = minutes.is_null() | (~pl.col("degrees").str.contains("[.,]") & (minutes < 60))
    signed = pl.when(valid & (seconds.fill_null(0) <= 60)).then(size * (1 - 2 * negative))
    return texts.str.extract_groups(_PARTS).struct.unnest().select(signed).to_series()


def check_degrees(
    coordinates: np.ndarray, cells: tuple[pl.Series, pl.Series], source: str
) -> list[str]:
    """Refuse what cannot be right, and bring longitudes from 0..360 into range, with a note."""
    (lat, lon), names = coordinates.T, [quoted(column.name) for column in cells]
    known = np.count_nonzero(~np.isnan(lat + lon))
    polar, eastern = np.abs(lat) > 90, np.abs(lon) > 180
    sides = [spread(own.cast(pl.String)).str.contains(r"(?i)^\W*[EW]|[EW]\W*$") for own in cells]
    words = [set(name_words(column.name)) for column in cells]
    swap = f"Pass --lat {names[1]} --lon {names[0]}."
    if words[0] & LONGITUDE_WORDS and words[1] & LATITUDE_WORDS and not (np.abs(lon) > 90).any():
        raise ValueError(f"By their names, --lat and --lon are swapped in {source}. {swap}")
    if sides[0].any() and not sides[1].any() and not (np.abs(lon) > 90).any():
        raise ValueError(f"{names[0]} in {source} is marked E or W, so it is a longitude. {swap}")
    if polar.sum() > known / 20 and np.nanmax(np.abs(lon)) <= 90 and np.nanmax(np.abs(lat)) <= 360:
        several = (
            "Latitude and longitude look swapped" if polar.sum() > 1 else "The two may be swapped"
        )
        raise _out_of_range(cells[0], polar, source, 90, f"{several}. {swap}")
    notes = []
    if np.nanmin(lon) >= 0 and np.nanmax(lon) <= 360 and eastern.sum() > max(1, known / 50):
        lon[eastern] -= 360
        eastern[:] = False
        notes.append(f"{names[1]} in {source} was read as running from 0 to 360 degrees east.")
    for column, beyond, limit in zip(cells, (polar, eastern), (90, 180), strict=True):
        if beyond.any():
            remedy = "Correct or blank such cells."
            if beyond.sum() > known / 2:
                remedy = "If these are not degrees, pass the columns as --x and --y."
            elif limit == 90 and (np.abs(lon[beyond]) <= 90).all():
                remedy = "Latitude and longitude may be swapped there. " + remedy
            raise _out_of_range(column, beyond, source, limit, remedy)
    return notes


def _out_of_range(
    cells: pl.Series, beyond: np.ndarray, source: str, limit: int, remedy: str
) -> ValueError:
    row, kind = int(beyond.argmax()), "latitude" if limit == 90 else "longitude"
    return ValueError(
        f"A {kind} must lie between -{limit} and {limit}, but {quoted(cells.name)} in {source} is "
        f"out of range in {counted(int(beyond.sum()), 'row')}, such as {quoted(str(cells[row]))} "
        f"in data row {row + 1:,}. {remedy}"
    )


def unlocated_zeros(coordinates: np.ndarray) -> np.ndarray:
    """The rows at (0, 0), if that stands for an address that could not be found."""
    reach = np.maximum(*np.abs(coordinates).T)
    zeros = reach == 0
    if not zeros.any() or len(zeros) < 20 or zeros.all():
        return np.zeros(len(zeros), bool)
    measured = np.nansum(coordinates % 1) > 0  # not a grid or a made-up example
    return zeros & measured & ~((reach > 0) & (reach < _LONELY_DEGREES)).any()


def swapped_rows(coordinates: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The rows that lie far from the points, and among them once their two numbers change place."""
    low, high = np.quantile(points[:: len(points) // 10_000 + 1], [0.2, 0.8], axis=0)
    middle, reach = (low + high) / 2, 2 * (high - low).max()

    def away(pairs: np.ndarray) -> np.ndarray:
        return np.maximum(*np.abs(pairs - middle).T)

    far = np.flatnonzero(away(coordinates) > 3 * reach + _LONELY_DEGREES)
    return far[away(coordinates[far, ::-1]) <= reach + 1]
