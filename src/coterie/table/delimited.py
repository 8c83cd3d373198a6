"""Text to a grid of cells, all of them kept as the text that was typed."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, zip_longest

import numpy as np
import polars as pl

from coterie.table import limits

SEPARATORS = "\t;|,"  # the rarer in ordinary text, the earlier: ties go to the first
HEAD_LINES = 200
_ONE_NUMBER = re.compile(r"\W*\d[\d.]*(,\d+|(,\d{3})+\.\d+)?\W*")
_BATCH_ROWS = 20_000


@dataclass(frozen=True)
class Grid:
    """Cells as text, titles and totals included. Empty cells are null."""

    cells: pl.DataFrame
    separator: str | None = None
    widths: np.ndarray | None = None  # the cells that each row had, where rows may differ


def split_cells(data: bytes, name: str, lines_before: int = 0) -> Grid:
    """Split UTF-8 text that is delimited or aligned in columns, from so far down its file."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MOST_CELL_CHARACTERS))
    head = list(islice(_lines(data), HEAD_LINES))
    separator = _find_separator(list(islice(filter(str.strip, _lines(data)), HEAD_LINES)))
    if separator == " " and '" "' not in head[0]:
        return _split_aligned(data, name)
    regular = _split_regular(data, head, separator, name)
    return regular or _split_irregular(data, separator, name, lines_before)


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def _find_separator(lines: list[str]) -> str:
    """The separator that gives the most lines one width; a space stands for aligned text."""
    if not lines:
        return ","
    if declared := re.fullmatch(r'"?sep=(.)"?', lines[0].strip("\r\n")):
        return declared[1]

    def agreement(widths: list[int]) -> float:
        counts = Counter(width for width in widths if width > 1)
        return max(counts.values(), default=0) / max(1, len(widths))

    scores = dict.fromkeys(SEPARATORS, 0.0)
    for separator in SEPARATORS:
        with suppress(csv.Error):
            rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
            scores[separator] = agreement([len(row) for row in rows])
            # Spreadsheets leave off the empty cells that end a row, so widths may differ.
            scores[separator] += 2 * sum(len(row) > 1 for row in rows) / len(rows)
    best = max(scores, key=scores.__getitem__)
    if scores[best] < 1 and '" "' in lines[0]:  # as R writes a table
        return " "
    # A single column may hold commas that separate nothing.
    if best not in lines[0] and all(_ONE_NUMBER.fullmatch(line) for line in lines[1:]):
        return "\t"
    spaced = sum(len(line.split()) > 1 for line in lines) / len(lines)
    if best in lines[0] and scores[best] > 1:
        return best
    aligned = agreement([len(line.split()) for line in lines]) + 2 * spaced
    if aligned > scores[best] and spaced > 0.8:
        return " "
    return best if scores[best] > 1 else "\t"


def _split_regular(data: bytes, head: list[str], separator: str, name: str) -> Grid | None:
    """Polars' parser, for a long file with one full row on each line after the first few."""
    start = "".join(head).encode()
    if len(start) == len(data) or start.count(b'"') % 2 or f'{separator} "'.encode() in start:
        return None
    top = _split_irregular(start, separator, name)
    assert top.widths is not None
    ending = data[-1000:]
    if len(breaks := ending[len(ending.rstrip(b"\r\n")) :]) > 1 and breaks != b"\r\n":
        data, breaks = data[: -len(breaks)], b""
    body = memoryview(data)[len(start) :]  # a copy would cost a fifth as much as the parsing
    width, has_quotes = int(np.bincount(top.widths[-20:]).argmax()), data.find(b'"', len(start)) > 0
    schema = dict.fromkeys(top.cells.columns[:width], pl.String)
    if start.count(b"\n") != len(head) or breaks == b"\r":  # lines that end in a lone return
        return None
    try:
        rest = pl.read_csv(
            data, has_header=False, separator=separator, schema=schema, skip_lines=len(head)
        )
    except pl.exceptions.PolarsError:
        return None
    if rest.height != count_of(body, "\n") + (not breaks):
        return None
    # Polars pads short rows without a word; the separators tell whether it did.
    if rest.to_series(-1).has_nulls():
        between = count_of(body, separator)
        if has_quotes:
            within = pl.all().str.count_matches(separator, literal=True).sum()
            between -= sum(rest.select(within).row(0))
        if between != rest.height * (width - 1):
            return None
    if has_quotes and data.find(b'""', len(start)) > 0:
        rest = rest.select(pl.when(pl.col(c) != "").then(pl.col(c)) for c in rest.columns)
    widths = np.concatenate([top.widths, np.full(rest.height, width, np.int32)])
    limits.check_padding(len(widths), int(widths.sum()), top.cells.width, name)
    return Grid(pl.concat([top.cells, rest], how="diagonal"), separator, widths)


def count_of(data: bytes | memoryview, character: str) -> int:
    codes = np.frombuffer(data, np.uint8)
    pieces = np.array_split(codes, len(codes) // 2**20 + 1)
    return sum(int(np.count_nonzero(piece == ord(character))) for piece in pieces)


def _split_irregular(data: bytes, separator: str, name: str, lines_before: int = 0) -> Grid:
    """Python's parser, which copes with ragged rows, stray quotes and any line ending."""
    padded = f'{separator} "'.encode() in data
    reader = csv.reader(_lines(data), delimiter=separator, skipinitialspace=padded)

    def rows() -> Iterator[list[str]]:
        lines_read = 0
        for row in reader:
            if reader.line_num > lines_read + 1:
                spanning.append(lines_read + 1)
            lines_read = reader.line_num
            yield row

    spanning: list[int] = []
    try:
        grid = _from_rows(rows(), separator, name)
    except csv.Error:
        raise limits.cell_too_long(name) from None
    if spanning:
        _check_quotes_close(data, separator, padded, name, lines_before)
    return grid


def _check_quotes_close(
    data: bytes, separator: str, padded: bool, name: str, lines_before: int
) -> None:
    """A quote that is never closed would swallow the rows after it."""
    reader = csv.reader(_lines(data), delimiter=separator, skipinitialspace=padded, strict=True)
    lines_read = 0
    while True:
        try:
            next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if reader.line_num > lines_read + 1 or "end of data" in str(error):
                raise ValueError(
                    f"Line {lines_before + lines_read + 1:,} of {name} opens a quote that is never "
                    "closed. Close it or take it out."
                ) from None
        lines_read = reader.line_num


def _split_aligned(data: bytes, name: str) -> Grid:
    """Columns set apart by spaces. Where cells hold spaces or are blank, position decides."""
    lines = [line.rstrip().expandtabs() for line in _lines(data)]
    sizes = [len(line.split()) for line in lines]
    usual = Counter(filter(None, sizes)).most_common(1)[0][0]
    # A title, a blank line and then the table.
    blanks = [i for i, size in enumerate(sizes[:10]) if not size and any(sizes[i : i + 3])]
    start = blanks[-1] + 1 if blanks and blanks[-1] < len(lines) / 2 else 0
    rows: Iterator[list[str]] = (line.split() for line in lines[start:])
    if any(size not in (0, usual) for size in sizes[start:]):
        spans = _column_spans([line for line in lines[start:] if re.search(r"\w", line)])
        if len(spans) > 1 or len(set(sizes[start : start + 2])) > 1:
            rows = ([line[a:b].strip() for a, b in spans] for line in lines[start:])
    titles = [[line.strip()] for line in lines[:start]]
    return _from_rows(iter([*titles, *rows]), " ", name)


def _column_spans(lines: list[str]) -> list[tuple[int, int]]:
    """Stretches between the positions that are blank on every line."""
    header, body = lines[0], np.zeros(max(map(len, lines)), bool)
    for line in lines[1:]:
        body[: len(line)] |= np.frombuffer(line.encode("utf-32-le"), np.uint32) != ord(" ")
    marks = "".join(
        "x" if used or header[i : i + 1].strip() else " " for i, used in enumerate(body)
    )
    spans: list[tuple[int, int]] = []
    for found in re.finditer("x+", marks):
        start, stop = found.span()
        if spans and start - spans[-1][1] == 1:
            # One space within a heading or within every value does not part two columns.
            before = slice(*spans[-1])
            if not (header[start:stop].strip() and body[start:stop].any() and body[before].any()):
                start = spans.pop()[0]
        spans.append((start, stop))
    return spans


def _from_rows(rows: Iterator[list[str]], separator: str, name: str) -> Grid:
    frames, widths = [], []
    height = cells = widest = 0
    while batch := list(islice(rows, _BATCH_ROWS)):
        widths.append(np.fromiter(map(len, batch), np.int32))
        limits.check_columns(widest := max(widest, int(widths[-1].max())), name)
        height, cells = height + len(batch), cells + int(widths[-1].clip(1).sum())
        limits.check_padding(height, cells, widest, name)
        columns = list(zip_longest(*batch)) or [(None,) * len(batch)]
        series = [pl.Series(str(i), own, pl.String) for i, own in enumerate(columns)]
        frames.append(pl.DataFrame(series).select(pl.when(pl.all() != "").then(pl.all())))
    return Grid(pl.concat(frames, how="diagonal"), separator, np.concatenate(widths))
