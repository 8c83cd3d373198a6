"""What fastexcel does not tell about an .xlsx sheet: how far it reaches, and its merged cells."""

import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from coterie.table import limits

_CELL = rb"([A-Z]{1,3})(\d+)"


def sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """From each sheet's title to the file that holds it. Other kinds of workbook give none."""
    files = set(archive.namelist())
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= files:
        return {}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    parts = {}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        part = "xl/" + targets.get(link, "").removeprefix("/").removeprefix("xl/")
        if part in files:
            parts[sheet.get("name", "")] = part
    return parts


def check_reach(archive: zipfile.ZipFile, part: str, sheet: str) -> None:
    """A sheet is loaded as one rectangle, so a far-off cell can cost gigabytes."""
    with archive.open(part) as stream:
        declared = re.search(rb'dimension ref="\w+:' + _CELL, stream.read(4096))
    if declared and _column(declared[1]) * int(declared[2]) <= limits.MOST_EMPTY_CELLS:
        return
    # The declared size also covers cells that are only formatted, which cost nothing.
    filled, bottom, right = 0, (0, b""), (0, b"", b"")
    for piece in _pieces(archive, part):
        if cells := re.findall(rb'[<:]c r="' + _CELL + rb'"[^>/]*>(?!</)', piece):
            filled += len(cells)
            bottom = max(bottom, (int(cells[-1][1]), cells[-1][0]))
            right = max(right, max((len(letters), letters, row) for letters, row in cells))
    empty = bottom[0] * _column(right[1]) - filled
    if empty > max(limits.MOST_EMPTY_CELLS, 20 * filled):
        corners = [f"{bottom[1].decode()}{bottom[0]}", (right[1] + right[2]).decode()]
        raise limits.too_many_empty_cells(sheet, list(dict.fromkeys(corners)), empty)


def merged_downwards(archive: zipfile.ZipFile, part: str) -> list[tuple[int, int, int]]:
    """The column, first row and last row, from 0, of each merged cell that spans rows."""
    pattern = rb'mergeCell ref="' + _CELL + b":" + _CELL
    return [
        (_column(letters) - 1, int(top) - 1, int(bottom) - 1)
        for piece in _pieces(archive, part)
        for letters, top, _, bottom in re.findall(pattern, piece)
        if top != bottom
    ]


def _pieces(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    """The sheet's XML, cut between tags."""
    rest = b""
    with archive.open(part) as stream:
        while piece := stream.read(2**22):
            whole, opening, after = (rest + piece).rpartition(b"<")
            rest = opening + after if opening else b""
            yield whole


def _column(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))
