"""Reading the points, their demand, and the lists of fixed outlets and candidates."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from coterie.studies.sites import degrees
from coterie.studies.sites.options import SiteOptions
from coterie.table.cells import is_missing, known_sample, spread, tidied
from coterie.table.columns import Quantity
from coterie.table.formats import Spelling, name_words
from coterie.table.read import Table, read_table
from coterie.table.schema import plain_column, type_table
from coterie.table.wording import counted, find_name, listed, match_name, quoted

_GLOBE = {"lat": degrees.LATITUDE_WORDS, "lon": degrees.LONGITUDE_WORDS}
_PLANE = {"x": {"x", "easting"}, "y": {"y", "northing"}}
_MOST_UNREAD = 0.05


@dataclass(frozen=True)
class Places:
    table: Table
    curved: bool
    headings: tuple[str, str]  # of latitude and longitude, or of x and y
    coordinates: np.ndarray  # NaN where a row has none
    names: pl.Series | None
    notes: tuple[str, ...]

    @property
    def located(self) -> np.ndarray:
        return np.flatnonzero(~np.isnan(self.coordinates[:, 0] + self.coordinates[:, 1]))

    def name_of(self, row: int) -> str:
        name = None if self.names is None else self.names[int(row)]
        return f"Row {row + 1:,}" if name is None else str(name)


def read_points(table: Table, options: SiteOptions) -> Places:
    columns, planar = table.cells.columns, bool(options.x or options.y)
    if not (planar or options.lat or options.lon):
        planar = not all(_named_like(words, columns) for words in _GLOBE.values())
        planar &= all(_named_like(words, columns) for words in _PLANE.values())
    headings = []
    for axis, words in (_PLANE if planar else _GLOBE).items():
        given = getattr(options, axis)
        if not (heading := find_name(given, columns) if given else _named_like(words, columns)):
            raise ValueError(
                "Name the coordinates with --lat and --lon, or --x and --y. The columns of "
                f"{table.name} are {listed(map(quoted, columns), 12)}."
            )
        headings.append(heading)
    label = find_name(options.id, columns) if options.id else None
    places = _read(table, not planar, (headings[0], headings[1]), label, options)
    if places.curved and (zeros := degrees.unlocated_zeros(places.coordinates)).any():
        places.coordinates[zeros] = np.nan
        note = f"{counted(int(zeros.sum()), 'row')} at (0, 0), in open sea, counted as not located."
        places = replace(places, notes=(*places.notes, note))
    return places


def read_outlets(source: Any, option: str, like: Places, options: SiteOptions) -> Places:
    """A table, pairs of numbers, or text such as "51.5,-0.1;53.5,-2.2"."""
    axes = _GLOBE if like.curved else _PLANE
    if isinstance(source, str) and re.fullmatch(r"[-+\d.,; ]+", source) and "," in source:
        source = [pair.split(",") for pair in source.split(";") if pair.strip()]
    if isinstance(source, list | tuple | np.ndarray):
        try:
            pairs = np.array(source, np.float64, ndmin=2)
            source = pl.DataFrame(dict(zip(axes, pairs.T, strict=True)))
        except ValueError:
            raise ValueError(f"{option} must be a table, or pairs of {listed(axes)}.") from None
    own_file = isinstance(source, str | os.PathLike) and Path(source) == like.table.path
    table = like.table if own_file else read_table(source, encoding=options.encoding)
    table, columns = replace(table, name=table.name if table.path else option), table.cells.columns
    first, second = (
        match_name(heading, columns) or _named_like(words, columns)
        for heading, words in zip(like.headings, axes.values(), strict=True)
    )
    if not (first and second):
        raise ValueError(
            f"{table.name} needs columns {listed(map(quoted, like.headings))} to serve as "
            f"{option}, and has {listed(map(quoted, columns), 12)}."
        )
    label = match_name(options.id, columns) if options.id else None
    places = _read(table, like.curved, (first, second), label, options)
    if own_file:
        return replace(places, coordinates=like.coordinates, notes=())
    notes = [f"In {table.name}: {note}" for note in table.notes]
    if lacking := table.cells.height - len(places.located):
        notes.append(f"{counted(lacking, 'row')} of {table.name} had no coordinates to use.")
    return replace(places, notes=(*notes, *places.notes))


def read_demand(places: Places, options: SiteOptions) -> tuple[np.ndarray, list[str]]:
    """Each row's demand, with 0 for a blank."""
    table = places.table
    if not options.demand:
        return np.ones(table.cells.height), []
    name, decimal = find_name(options.demand, table.cells.columns), options.decimal
    first = spread(table.cells[places.headings[0]]).cast(pl.String)
    if places.curved and first.str.contains(r"\d[.,]\d").any():
        decimal = decimal or ("," if first.str.contains(r"\d,\d").any() else ".")
    (values,), notes = _numbers(table, [name], decimal)
    if (values < 0).any():
        row = int(np.argmax(values < 0))
        raise ValueError(
            f"Demand cannot be negative, but {quoted(name)} is {values[row]:g} in data row "
            f"{row + 1:,}. Set such cells to 0, or leave those rows out."
        )
    if (values > 1e100).any():
        raise ValueError(f"{quoted(name)} holds a number too large to add up. Rescale it.")
    if blanks := int(np.isnan(values).sum()):
        notes.append(f"{quoted(name)} is blank in {counted(blanks, 'row')}, which counted as 0.")
    values = np.nan_to_num(values)
    if not values[places.located].any():
        raise ValueError(f"{quoted(name)} is 0 at every point. Name another column, or none.")
    return values, notes


def _named_like(words: set[str], columns: list[str]) -> str | None:
    found = [name for name in columns if words & set(name_words(name))]
    whole = [name for name in found if len(name_words(name)) == 1]
    return (whole or found)[0] if len(whole or found) == 1 else None


def _read(
    table: Table, curved: bool, headings: tuple[str, str], label: str | None, options: SiteOptions
) -> Places:
    if headings[0] == headings[1]:
        raise ValueError(f"The two coordinates need a column each, not both {quoted(headings[0])}.")
    if curved:
        cells = plain_column(table.cells[headings[0]]), plain_column(table.cells[headings[1]])
        values = [degrees.read_degrees(column) for column in cells]
        notes = [n for own in zip(cells, values, strict=True) for n in _unread(*own, table.name)]
    else:
        values, notes = _numbers(table, list(headings), options.decimal)
    coordinates = np.column_stack(values)
    if np.isnan(values[0] + values[1]).all():
        raise ValueError(f"No row of {table.name} has both {listed(map(quoted, headings))}.")
    if curved:
        notes += degrees.check_degrees(coordinates, cells, table.name)
    names = table.cells[label] if label else _names(table.cells.drop(headings))
    return Places(table, curved, headings, coordinates, names, tuple(notes))


def _unread(cells: pl.Series, values: np.ndarray, source: str) -> list[str]:
    texts = tidied(cells.filter(np.isnan(values)).drop_nulls().cast(pl.String))
    unread = texts.filter(~is_missing(texts))
    if not len(unread):
        return []
    fault = (
        f"In {quoted(cells.name)} of {source}, {counted(len(unread), 'cell')} such as "
        f"{quoted(unread[0])} could not be read as degrees"
    )
    if len(unread) > max(1, _MOST_UNREAD * len(cells)):
        raise ValueError(f"{fault}. Write them like 40.7, 40.7 N or 40°42'N, one to a cell.")
    return [f"{fault}, and counted as blank."]


def _numbers(
    table: Table, names: list[str], decimal: str | None
) -> tuple[list[np.ndarray], list[str]]:
    only = replace(table, cells=pl.DataFrame({name: table.cells[name] for name in names}))
    typed = type_table(only, None, dict.fromkeys(names, "number"), Spelling(decimal))
    values = []
    for name in names:
        column = typed.columns.get(name)
        if not isinstance(column, Quantity) or column.unread > max(1, len(column.values) / 2):
            raise ValueError(f"Column {quoted(name)} of {table.name} does not hold numbers.")
        values.append(column.values)
    return values, list(typed.notes)


def _names(cells: pl.DataFrame) -> pl.Series | None:
    """The first column of words that mostly differ from row to row."""
    for column in cells.select(pl.col(pl.String)):
        sample = known_sample(column.head(2_000))
        if sample.filter(sample.str.contains(r"\p{L}")).n_unique() > len(sample) / 2:
            return column
    return None
