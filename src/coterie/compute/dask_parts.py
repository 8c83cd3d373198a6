"""Parts that Dask holds and works on: the caller's client if there is one, or else its threads.

Every part comes from a task, never from the client's memory, so Dask can make it again when a
worker is lost.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from coterie.compute.parts import Parts

try:
    import dask
    import distributed
except ImportError:
    raise ModuleNotFoundError(
        'Work on a cluster needs Dask: pip install "coterie[dask]", or ".[dask]" in a checkout.'
    ) from None

Part = TypeVar("Part", covariant=True)
Result = TypeVar("Result")

CONNECT_SECONDS = 5
WORKER_SECONDS = 30


@dataclass(frozen=True)
class DaskParts(Parts[Part]):
    blocks: Sequence[Any]  # one `Delayed` for each part

    @classmethod
    def made_by(cls, make: Callable[..., Result], *inputs: Iterable[Any]) -> "DaskParts[Result]":
        """`make(...)` for each item of `inputs`, where a `Delayed` stands for its value."""
        call = dask.delayed(_Call(make), pure=False, traverse=False)
        return DaskParts([call(*own) for own in zip(*inputs, strict=False)])

    def then(self, step: Callable[[Part], Result]) -> "DaskParts[Result]":
        return self.made_by(step, self.blocks)

    def kept(self) -> "DaskParts[Part]":
        try:
            return DaskParts(distributed.get_client().persist(list(self.blocks)))
        except ValueError:  # there is no client, and the parts may not fit in this process
            return self

    def map(self, task: Callable[..., Result], *extras: Iterable[Any]) -> Iterator[Result]:
        return iter(dask.compute(*self.made_by(task, self.blocks, *extras).blocks))


class _Call:
    """Keeps Dask from looking inside a task's bound arguments, and names it on the dashboard."""

    def __init__(self, task: Callable[..., Any]) -> None:
        self._task, self.__name__ = task, getattr(task, "func", task).__name__.lstrip("_")

    def __call__(self, *arguments: Any) -> Any:
        return self._task(*arguments)


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Send all work on `DaskParts` to the scheduler at this address."""
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError):
        raise ConnectionError(
            f"No Dask scheduler answered at {address} within {CONNECT_SECONDS} seconds. "
            "Check the address, such as tcp://HOST:8786, and that `dask scheduler` runs there."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise ConnectionError(
                f"The scheduler at {address} has no workers. Start one with: dask worker {address}"
            ) from None
        yield
