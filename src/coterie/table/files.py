"""The files that a path, a folder, a pattern or a list of these stands for."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import polars as pl

from coterie.table.wording import listed, quoted

_KINDS = (r"\.(parquet|parq|pq)$", r"\.(csv|tsv|txt)(\.gz)?$", r"\.xls[xmb]?$", r"^[^.]*$")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class File(NamedTuple):
    path: Path
    keys: dict[str, str | None]  # the columns that folders such as year=2024 stand for

    @property
    def name(self) -> str:
        return shown_name(self.path)

    def with_keys(self, cells: pl.DataFrame) -> pl.DataFrame:
        added = {name: value for name, value in self.keys.items() if name not in cells.columns}
        if not added:
            return cells
        return cells.with_columns(pl.lit(v, pl.String).alias(name) for name, v in added.items())


def shown_name(path: Path) -> str:
    return (path.name or path.resolve().name).encode(errors="replace").decode()


def names_files(source: Any) -> bool:
    paths = source if isinstance(source, list | tuple) and source else [source]
    return all(isinstance(path, str | os.PathLike) for path in paths)


def find_files(source: Any) -> list[File]:
    """Within a folder or a pattern, in order of name, with part-9 before part-10."""
    if isinstance(source, list | tuple):
        return [file for each in source for file in find_files(each)]
    path = Path(source).expanduser()
    if path.is_dir():
        return _in_folder(path)
    if path.exists():
        return [File(path, {})]
    if not re.search(r"[*?[]", str(path)):
        raise FileNotFoundError(f"There is no file {source}.")
    found = sorted(map(Path, glob.glob(str(path), recursive=True)), key=_in_order)  # noqa: PTH207
    root = next(folder for folder in path.parents if not re.search(r"[*?[]", str(folder)))
    if "**" in str(path):  # this matches folders as well as all that is in them
        found = [match for match in found if match.is_file()]
    files = [
        File(file.path, _keys(file.path, root))
        for match in found
        if not match.name.startswith("_") and (match.is_dir() or match.stat().st_size)
        for file in find_files(match)
    ]
    if not files:
        raise FileNotFoundError(f"No file matches {source}.")
    return files


def _in_folder(folder: Path) -> list[File]:
    paths = [
        path
        for path in sorted(folder.rglob("*"), key=_in_order)
        # Writers leave markers and checksums under such names, and parts with nothing in them.
        if not any(part.startswith(("_", ".", "~$")) for part in path.relative_to(folder).parts)
        and path.is_file()
        and path.stat().st_size
    ]
    for kind in _KINDS:
        if tables := [path for path in paths if re.search(kind, path.name.lower())]:
            return [File(path, _keys(path, folder)) for path in tables]
    raise FileNotFoundError(f"The folder {folder} holds no Parquet, CSV or Excel file.")


def _in_order(path: Path) -> list[Any]:
    return [
        int(piece) if i % 2 else piece for i, piece in enumerate(re.split(r"([0-9]+)", str(path)))
    ]


def _keys(path: Path, root: Path) -> dict[str, str | None]:
    pairs = (part.partition("=") for part in path.relative_to(root).parent.parts)
    return {
        unquote(name): None if value == _NO_VALUE else unquote(value)
        for name, equals, value in pairs
        if name and equals
    }


def check_same_columns(files: Sequence[File], columns: Sequence[Sequence[str]]) -> None:
    for file, own in zip(files, columns, strict=True):
        if odd := set(own) ^ set(columns[0]):
            raise ValueError(
                f"{files[0].path} and {file.path} do not have the same columns: only one has "
                f"{listed(map(quoted, sorted(odd)))}. Name only the files of one table."
            )
