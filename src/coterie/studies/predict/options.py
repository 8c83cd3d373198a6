"""What a user can ask of `coterie predict`."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from coterie.estimators.segmented.choice import MOST_SEGMENTS
from coterie.segments.options import Names, Options
from coterie.studies.options import split_options

_LIMIT = 30
_OWN = ("k", "max_k", "positive", "segment_on", "keep")


@dataclass(frozen=True)
class PredictOptions:
    """docs/predict.md describes each. `shared` holds those that `coterie segment` has too."""

    target: str
    k: int | None = None
    max_k: int | None = None
    positive: Any = None
    segment_on: Names = None
    keep: Names = None
    shared: Options = field(default_factory=Options)

    @classmethod
    def named(cls, target: Any, options: dict[str, Any]) -> "PredictOptions":
        own, shared = split_options(options, _OWN)
        return cls(str(target), **own, shared=shared)

    def __post_init__(self) -> None:
        for option, value in [("--k", self.k), ("--max-k", self.max_k)]:
            if value is not None and not (isinstance(value, Integral) and 1 <= value <= _LIMIT):
                raise ValueError(f"{option} must be a number from 1 to {_LIMIT}, not {value!r}.")

    @property
    def most_segments(self) -> int:
        return self.max_k or MOST_SEGMENTS

    def arguments(self) -> list[str]:
        given = {name: getattr(self, name) for name in ("target", *_OWN)}
        lists = {n: ",".join(map(str, v)) for n, v in given.items() if isinstance(v, list | tuple)}
        return self.shared.arguments(**given | lists)
