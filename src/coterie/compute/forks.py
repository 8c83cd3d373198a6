"""Polars' threads do not survive a fork, and a child that hands them work waits for ever."""

import os
import re
import sys
from contextlib import suppress

_running = _lost = False


def require_polars_threads() -> None:
    if _lost:
        raise RuntimeError(
            "Polars cannot read a table in a process that was forked after it had run. Use "
            'multiprocessing.get_context("spawn"), joblib\'s default back end, or threads.'
        )


def _look_before_fork() -> None:
    global _running
    with suppress(OSError):  # only Linux names its threads here, and only Linux forks by default
        threads = os.listdir("/proc/self/task") if "polars" in sys.modules else ()  # noqa: PTH208
        _running = any(map(_is_polars_worker, threads))


def _is_polars_worker(thread: str) -> bool:
    with suppress(OSError), open(f"/proc/self/task/{thread}/comm", "rb") as name:  # noqa: PTH123
        return bool(re.match(rb"polars-\d|async-executor", name.read()))
    return False


def _note_in_child() -> None:
    global _lost
    _lost |= _running


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_look_before_fork, after_in_child=_note_in_child)
