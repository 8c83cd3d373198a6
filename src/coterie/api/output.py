"""Putting files in place whole, and never over something that was not offered up."""

import os
import re
import secrets
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

_STAGING_PREFIX = ".coterie-unfinished-"
_unfinished: set[Path] = set()
_moving = threading.Lock()


def free_folder(name: str) -> Path:
    """The name, or name-2 and so on if that is taken."""
    names = (f"{name}-{n}" if n > 1 else name for n in count(1))
    return next(Path(free) for free in names if not os.path.lexists(free))


def check_folder(folder: Path, force: bool) -> None:
    """Refuse a folder that cannot be written, or that holds files unless `force` allows it."""
    nearest = _nearest_existing(folder)
    if not nearest.is_dir():
        raise FileExistsError(f"{nearest} is a file, so {folder} cannot be the output folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise PermissionError(f"Cannot write in {nearest}. Choose another folder with --out.")
    entries = folder.iterdir() if folder.exists() and not force else ()
    if any(not entry.name.startswith(_STAGING_PREFIX) for entry in entries):
        raise FileExistsError(
            f"{folder} is not empty. Choose another --out, or pass --force to replace the "
            "results in it."
        )


@contextmanager
def staged(folder: Path, force: bool, keep: Path | None = None) -> Iterator[Path]:
    """A hidden folder to write in. Its files move into `folder` only if the block ends well.

    Other files in `folder` are left alone, and `keep`, the input, is never replaced.
    """
    check_folder(folder, force)
    staging = _nearest_existing(folder) / f"{_STAGING_PREFIX}{secrets.token_hex(4)}"
    _unfinished.add(staging)
    try:
        staging.mkdir()
        yield staging
        check_folder(folder, force)
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            staging.rename(folder)
            return
        targets = {file: folder / file.name for file in sorted(staging.iterdir())}
        for target in targets.values():
            if keep and _is_or_holds(target, keep):
                raise FileExistsError(f"{target} is the input, and was kept. Choose another --out.")
            if target.is_dir() and not _is_written_in_parts(target):
                raise FileExistsError(f"{target} is a folder, and was kept. Choose another --out.")
        with _moving:
            for file, target in targets.items():
                if os.path.lexists(target) and (target.is_dir() or file.is_dir()):
                    target.rename(staging / f".{target.name}")  # a folder cannot be written over
                file.replace(target)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        _unfinished.discard(staging)


def _is_or_holds(target: Path, source: Path) -> bool:
    places = [path for path in (source, *source.absolute().parents) if path.exists()]
    return target.exists() and any(target.samefile(path) for path in places)


def _is_written_in_parts(folder: Path) -> bool:
    """Whether this is a labelled table that the workers of a cluster wrote."""
    names = [entry.name for entry in folder.iterdir()]
    return bool(names) and all(re.fullmatch(r"part-\d{6}\.parquet", name) for name in names)


def abandon_output() -> None:
    """Remove what is half written, for a process that is about to exit in mid-run."""
    _moving.acquire()  # and never released: no later move may begin
    for staging in list(_unfinished):
        # Renamed first, so that the writing thread can add nothing more to it.
        with suppress(OSError):
            shutil.rmtree(staging.rename(f"{staging}-stopped"), ignore_errors=True)


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())
