"""A large text file, cut into blocks of whole records.

Each block is read as a small file of its own, between copies of the file's first lines. So it gets
the same header, and only the last block can end in totals or footnotes.
"""

import codecs
import gzip
import io
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from coterie.table import limits
from coterie.table.budget import Budget
from coterie.table.delimited import HEAD_LINES, SEPARATORS, count_of, split_cells
from coterie.table.encodings import as_utf8, guess_encoding, is_wide
from coterie.table.files import File
from coterie.table.layout import data_cells, find_layout
from coterie.table.read import Table, read_text
from coterie.table.stream import Batch

_HEAD_BYTES = 1 << 20
_FILLER_LINES = 20
_LONGEST_LINE = 4 * limits.MOST_CELL_CHARACTERS
_SCANNED_BYTES = 1 << 20  # at a time, to stay in the cache
_TAIL_BYTES = 1 << 15
_SKIPPED = "Further down, skipped {} that held no data: blank, a repeated header or a total."
_SHORT = "Further down, {} had fewer cells than usual; the missing cells count as blank."
_LONG = "Further down, {} had more cells than usual. All were kept; check for unquoted separators."


class Block(NamedTuple):
    start: int
    size: int
    lines_before: int
    rows: int  # a guess
    last: bool

    def longer(self, size: int, rows: int) -> "Block":
        return self._replace(size=self.size + size, rows=self.rows + rows)


@dataclass(frozen=True)
class TextPiece:
    file: File
    encoding: str
    top: bytes  # the first lines, in UTF-8
    filler: bytes  # and the few after them
    records: tuple[int, int]  # in those two
    blocks: tuple[Block, ...]

    @property
    def lengths(self) -> list[int]:
        return [block.rows for block in self.blocks]

    def read(self, columns: Sequence[str] | None) -> Iterator[tuple[bytes, Block]]:
        with _opened(self.file, self.encoding) as stream:
            if self.blocks[0].start:
                stream.seek(self.blocks[0].start)
            for block in self.blocks:
                yield stream.read(block.size), block

    def decode(self, read: tuple[bytes, Block]) -> Batch:
        (data, block), name = read, self.file.name
        utf8 = data if is_wide(self.encoding) else as_utf8(data, name, self.encoding)
        top, filler = self.top if block.start else b"", b"" if block.last else self.filler
        text = b"".join([top, utf8 if top else utf8.removeprefix(codecs.BOM_UTF8), filler])
        grid = split_cells(text, name, block.lines_before - top.count(b"\n"))
        layout = find_layout(grid)
        first, stop = (
            self.records[0] * bool(top),
            grid.cells.height - self.records[1] * bool(filler),
        )
        rows = layout.rows[(layout.rows >= first) & (layout.rows < stop)]
        # The notes on the first lines are made once, from those lines alone.
        first = self.records[0]
        later, oddities = rows[rows >= first], Counter[str]()
        oddities[_SKIPPED] = stop - first - len(later)
        if grid.widths is not None and len(later):
            usual = np.bincount(grid.widths[layout.rows]).argmax()
            oddities[_SHORT] = int(np.count_nonzero(grid.widths[later] < usual))
            oddities[_LONG] = int(np.count_nonzero(grid.widths[later] > usual))
        return Batch(self.file.with_keys(data_cells(grid, replace(layout, rows=rows))), +oddities)


def text_pieces(
    file: File, encoding: str | None, budget: Budget, blocks_each: int
) -> tuple[list[TextPiece], Table]:
    """The pieces, and the table that the first lines make. This reads the file through once."""
    with _opened(file, "utf-8") as stream:
        head = stream.read(_HEAD_BYTES)
    settled = encoding or (guess_encoding(head, file.name) if b"\0" in head[:16] else None)
    with _opened(file, settled or "utf-8") as stream:
        lines = iter(partial(_line, stream, file.name), b"")
        returns = b"\r" in head and b"\n" not in head
        first_lines = head.splitlines(keepends=True) if returns else lines
        head = b"".join(islice(first_lines, HEAD_LINES + 2 * _FILLER_LINES))
    own = "utf-8" if is_wide(settled) else settled
    head = head[: _last_break(head) + 1]
    separator = (read_text(head, file.name, file.path, own).separator or ",").encode()
    text_per_cell = len(head) / (head.count(separator) + count_of(head, "\n") + 1)
    size = max(int(budget.batch_cells(text_per_cell) * text_per_cell), 4 * len(head))

    blocks, plain = [Block(0, 0, 0, 0, last=False)], True
    step = max(min(size // 8, _SCANNED_BYTES), len(head))
    with _opened(file, settled or "utf-8") as stream:
        for data in _whole_records(stream.read, step, separator, file.name):
            if (last := blocks[-1]).size >= size:
                blocks.append(
                    Block(last.start + last.size, 0, last.lines_before + last.rows, 0, False)
                )
            blocks[-1] = blocks[-1].longer(len(data), count_of(data, "\n") or count_of(data, "\r"))
            if not data.isascii():
                plain, settled = False, settled or guess_encoding(data, file.name)
    if len(blocks) > 1 and blocks[-1].size < size // 2:  # which would hide a footer from its table
        short = blocks.pop()
        blocks[-1] = blocks[-1].longer(short.size, short.rows)
    blocks[-1] = blocks[-1]._replace(last=True)

    marked = head.startswith(codecs.BOM_UTF8)
    head = head if is_wide(settled) else as_utf8(head, file.name, settled or "utf-8")
    top, filler = _top_and_filler(head.removeprefix(codecs.BOM_UTF8), separator)
    whole = TextPiece(
        file, settled or "utf-8", top, filler, (_records(top), _records(filler)), tuple(blocks)
    )
    # With the header and any footer counted, most files need no second guess at their lengths.
    for at in {0, len(blocks) - 1} if _can_seek(file, whole.encoding) else {0}:
        read = next(replace(whole, blocks=(blocks[at],)).read(None))
        blocks[at] = blocks[at]._replace(rows=whole.decode(read).cells.height)
    table = read_text(top, file.name, file.path, "utf-8", None if encoding else settled)
    table = replace(table, needs_bom=not plain and (marked or settled is not None))
    each = blocks_each if _can_seek(file, whole.encoding) else len(blocks)
    runs = [tuple(blocks[first : first + each]) for first in range(0, len(blocks), each)]
    return [replace(whole, blocks=run) for run in runs], table


def _line(stream: io.BufferedIOBase, name: str) -> bytes:
    if len(line := stream.readline(_LONGEST_LINE)) == _LONGEST_LINE:
        raise _overlong(line, name)
    return line


def _overlong(line: bytes, name: str) -> ValueError:
    if max(map(line.count, SEPARATORS.encode())) >= limits.MOST_COLUMNS:
        return limits.too_many_columns("too many", name)
    return limits.cell_too_long(name)


def _records(text: bytes) -> int:
    return split_cells(text, "").cells.height if text else 0


def _top_and_filler(head: bytes, separator: bytes) -> tuple[bytes, bytes]:
    """Whole records, neither lot ending in a blank line."""
    lines = head.splitlines(keepends=True)[: HEAD_LINES + 2 * _FILLER_LINES]
    stop, end = (
        _end_of_records(b"".join(lines[: len(lines) * share // 12]), separator)
        for share in (11, 12)
    )
    stop = stop or end
    ending = b"\r" if b"\n" not in head else b"\r\n" if b"\r\n" in head else b"\n"
    top, filler = (text.strip(b"\r\n") for text in (b"." + head[:stop], head[stop:end]))
    return top[1:] + ending, filler + ending if filler else b""


def _whole_records(
    read: Callable[[int], bytes], size: int, separator: bytes, name: str
) -> Iterator[bytes]:
    data = read(size)
    while more := read(size):
        if end := _end_of_records(data, separator):
            yield data[:end]
        elif len(data) > size + _LONGEST_LINE:
            raise _overlong(data, name) if _last_break(data) < 0 else limits.cell_too_long(name)
        data = data[end:] + more
    yield data


def _last_break(data: bytes) -> int:
    return found if (found := data.rfind(b"\n")) >= 0 else data.rfind(b"\r")


def _end_of_records(data: bytes, separator: bytes) -> int:
    """Just past the last line break that is not within quotes; 0 if there is none."""
    last = _last_break(data)
    if last < 0 or b'"' not in data:
        return last + 1
    for start in (max(0, last - _TAIL_BYTES), 0):
        codes = np.frombuffer(b"\n\n" + data[start : last + 1], np.uint8)
        # A pair of quotes changes nothing. A lone one opens or closes a cell if it comes where a
        # cell can start. Anywhere else it closes one, or is an inch mark.
        quotes = np.flatnonzero(codes == ord('"'))
        firsts = np.flatnonzero(np.diff(quotes, prepend=-2) > 1)
        lone = quotes[firsts[np.diff(firsts, append=len(quotes)) % 2 == 1]]
        padded = (codes[lone - 1] == ord(" ")) & (codes[lone - 2] == separator[-1])
        toggles = padded | np.isin(codes[lone - 1], [*separator[-1:], *b"\r\n"])
        counts = np.arange(1, len(lone) + 1)
        # Near the cut into the tail, a quote may have lost its pair or what came before it.
        settled = np.maximum.accumulate(np.where(toggles | (start and lone < 4), 0, counts))
        outside = np.r_[not start, ((counts - settled) % 2 == 0) & ((settled > 0) | (not start))]
        breaks = np.flatnonzero(codes[2:] == data[last]) + 2
        if len(ends := breaks[outside[lone.searchsorted(breaks)]]):
            return start + int(ends[-1]) - 1
    return 0


def _can_seek(file: File, encoding: str) -> bool:
    return not is_wide(encoding) and not is_packed(file)


def is_packed(file: File) -> bool:
    with file.path.open("rb") as stream:
        return stream.read(2) == b"\x1f\x8b"


class _Recoded(io.RawIOBase):
    """UTF-16 or UTF-32 as UTF-8, in which line breaks and quotes are single bytes."""

    def __init__(self, text: io.TextIOWrapper) -> None:
        self._text, self._left = text, b""

    def readable(self) -> bool:
        return True

    def readinto(self, target: memoryview) -> int:  # type: ignore[override]
        data = self._left or self._text.read(1 << 16).encode()
        count = min(len(data), len(target))
        target[:count], self._left = data[:count], data[count:]
        return count


@contextmanager
def _opened(file: File, encoding: str) -> Iterator[io.BufferedIOBase]:
    try:
        with gzip.open(file.path) if is_packed(file) else file.path.open("rb") as stream:
            if is_wide(encoding):
                with io.TextIOWrapper(stream, encoding, newline="") as text:
                    yield io.BufferedReader(_Recoded(text))
            else:
                yield stream
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise limits.damaged_gzip(file.name) from None
    except UnicodeError:
        raise ValueError(f"{file.name} is not all {encoding}. Name its --encoding.") from None
