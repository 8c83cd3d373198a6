"""What a user can ask of `coterie peers`."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from coterie.segments.options import Names, Options
from coterie.studies.options import split_options

MOST_GROUPS = 200
_OWN = ("k", "min_size", "lower_is_better", "equal_weights", "keep")


@dataclass(frozen=True)
class PeerOptions:
    """docs/peers.md describes each. `shared` holds those that `coterie segment` has too."""

    measure: str
    k: int | None = None
    min_size: int = 5
    lower_is_better: bool = False
    equal_weights: bool = False
    keep: Names = None
    shared: Options = field(default_factory=Options)

    @classmethod
    def named(cls, measure: Any, options: dict[str, Any]) -> "PeerOptions":
        own, shared = split_options(options, _OWN, ["per"])
        return cls(str(measure), **own, shared=shared)

    def __post_init__(self) -> None:
        k, size = self.k, self.min_size
        if k is not None and not (isinstance(k, Integral) and 1 <= k <= MOST_GROUPS):
            raise ValueError(f"--k must be a number from 1 to {MOST_GROUPS}, not {k!r}.")
        if not isinstance(size, Integral) or size < 2:
            raise ValueError(
                f"--min-size must be 2 or more, so that each has a peer; not {size!r}."
            )

    def arguments(self) -> list[str]:
        keep = self.keep if isinstance(self.keep, str | None) else ",".join(map(str, self.keep))
        size = None if self.min_size == PeerOptions.min_size else self.min_size
        flags = [name for name in ("lower_is_better", "equal_weights") if getattr(self, name)]
        words = self.shared.arguments(measure=self.measure, k=self.k, min_size=size, keep=keep)
        return words + ["--" + name.replace("_", "-") for name in flags]
