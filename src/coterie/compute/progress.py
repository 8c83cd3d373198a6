"""How long work tells whoever is watching how far it has come. The library itself never prints."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Takes the stage's name, the work done, and the whole if that is known.
Watcher = Callable[[str, float, float | None], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher | None) -> Iterator[None]:
    """Send this thread's progress to `watcher`; None silences an inner stage."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def report(stage: str, done: float, total: float | None = None) -> None:
    if watcher := _watcher.get():
        watcher(stage, done, total)
