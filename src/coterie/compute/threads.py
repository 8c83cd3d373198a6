"""Threads for one call.

Kernels are serial and release the GIL, so plain threads run them side by side. The threads belong
to the call: a global pool would hang in a forked child, and Numba's own layers are unsafe there or
when two callers arrive at once.
"""

import _thread
import os
from collections.abc import Callable, Iterable
from queue import SimpleQueue
from typing import Any, Self, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None) -> int:
    """`n_jobs` as a count: None or -1 is every usable core, -2 all but one, and so on."""
    if n_jobs == 0:
        raise ValueError("n_jobs=0 has no meaning: use None for all cores, or a count.")
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if limit.isdecimal() and int(limit) > 0:
        cores = min(cores, int(limit))
    return max(1, cores + 1 + (n_jobs or -1))


def spans(count: int, size: int) -> list[tuple[int, int]]:
    """Cut range(count) into (start, stop) pieces of at most `size`."""
    return [(start, min(start + size, count)) for start in range(0, count, size)]


def row_spans(rows: int, columns: int) -> list[tuple[int, int]]:
    """Spans for one light pass over a matrix. They follow its shape alone, so sums repeat."""
    pieces = min(rows * (columns + 8) // 100_000, 128) // 2 * 2
    return spans(rows, -(-rows // max(pieces, 1)))


def chunk_spans(rows: int, columns: int) -> list[tuple[int, int]]:
    """Spans short enough that copies and temporary arrays of one are of no account."""
    return spans(rows, max(256, min(1 << 16, (1 << 20) // columns)))


class Team:
    """The calling thread and its helpers, which start on first need and end with the `with`."""

    def __init__(self, n_jobs: int | None = None) -> None:
        self.size = thread_count(n_jobs)
        self.ended = False  # a long task looks here, so that Ctrl-C need not wait for it
        # A kernel that was lent a helper watches this count, and returns it when it changes.
        self.recalls = np.zeros(1, np.int64)
        self._helpers = 0
        self._departures: SimpleQueue[None] = SimpleQueue()
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.ended = True
        self.recall()
        for _helper in range(self._helpers):
            self._jobs.put(None)
        while self._helpers:
            self._departures.get()
            self._helpers -= 1

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """`task(item)` for each item, in order. Ctrl-C waits only for the tasks under way."""
        pending = list(enumerate(items))[::-1]
        helpers = min(self.size, len(pending)) - 1
        if helpers <= 0:
            return [task(item) for _, item in reversed(pending)]
        results: list[Any] = [None] * len(pending)
        outcomes: SimpleQueue[BaseException | None] = SimpleQueue()

        def work() -> None:
            try:
                while True:
                    try:
                        position, item = pending.pop()
                    except IndexError:
                        return
                    results[position] = task(item)
                    outcomes.put(None)
            except BaseException as error:
                pending.clear()
                outcomes.put(error)

        self.recall()
        for helper in range(helpers):
            self.lend(work, helper + 1)
        work()
        # Waiting for tasks, not helpers, spares a short job the wait for one that has yet to wake.
        for _ in results:
            if error := outcomes.get():
                raise error
        # A job that is still in the queue must keep nothing alive.
        done, results, task = results, [], None  # type: ignore[assignment]
        return done

    def lend(self, job: Callable[[], Any], helpers: int) -> None:
        """Hand `job` to one of at least that many helpers, without waiting for it."""
        self._jobs.put(job)
        while self._helpers < helpers:
            # `threading.Thread.start` would wait for the thread to run, a tenth of a small fit.
            _thread.start_new_thread(self._serve, ())
            self._helpers += 1

    def recall(self) -> None:
        self.recalls[0] += 1

    def _serve(self) -> None:
        try:
            while job := self._jobs.get():
                job()
                del job  # it may hold large arrays
        finally:
            self._departures.put(None)
