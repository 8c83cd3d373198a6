"""Data in parts, of which only a few are at hand at a time.

Whoever works on parts hands over a task and hears its results in the parts' order. So one piece of
code serves a file that is read bit by bit and a cluster of machines, and gives the same sums
however the work was shared out.
"""

import sys
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

Part = TypeVar("Part", covariant=True)
Result = TypeVar("Result")


class Parts(ABC, Generic[Part]):
    """Tasks must be pure and picklable: they may run elsewhere, and more than once."""

    @abstractmethod
    def then(self, step: Callable[[Part], Result]) -> "Parts[Result]":
        """The parts that `step` makes of these, whenever they are needed."""

    def kept(self) -> "Parts[Part]":
        """The same parts, held from one pass to the next if there is a cluster to hold them."""
        return self

    @abstractmethod
    def map(self, task: Callable[..., Result], *extras: Iterable[Any]) -> Iterator[Result]:
        """One pass: `task(part, ...)` for each part, with the next item of each of `extras`."""

    def aside(self, job: Callable[[], None]) -> None:
        """Do one job where the parts are worked on."""
        job()


@dataclass(frozen=True)
class LocalParts(Parts[Part]):
    """Parts that the calling thread reads one after another, while other threads work on them."""

    read: Callable[[], Iterable[Any]]
    threads: int
    steps: tuple[Callable[[Any], Any], ...] = ()

    def then(self, step: Callable[[Part], Result]) -> "LocalParts[Result]":
        return LocalParts(self.read, self.threads, (*self.steps, step))

    def map(self, task: Callable[..., Result], *extras: Iterable[Any]) -> Iterator[Result]:
        def run(part: Any, *own: Any) -> Result:
            for step in self.steps:
                part = step(part)
            return task(part, *own)

        jobs = zip(self.read(), *extras, strict=False)
        if self.threads == 1:
            yield from (run(*job) for job in jobs)
            return
        pending: deque[Future[Result]] = deque()
        pool = ThreadPoolExecutor(self.threads)
        try:
            for job in jobs:
                pending.append(pool.submit(run, *job))
                if len(pending) > self.threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def is_dask(data: Any) -> bool:
    """Whether this is a Dask array or frame. Nobody can hold one before Dask is imported."""
    dask = sys.modules.get("dask")
    return dask is not None and type(data).__module__.startswith("dask")
