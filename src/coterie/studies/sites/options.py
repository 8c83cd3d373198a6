"""What a user can ask of `coterie sites`."""

import math
import os
import re
import shlex
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, get_args

from coterie.segments.options import Options
from coterie.studies.sites.demand import Objective

MOST_SITES = 2_000
_KILOMETRES_IN = {"": 1.0, "km": 1.0, "m": 0.001, "mi": 1.609344, "miles": 1.609344}


@dataclass(frozen=True)
class SiteOptions:
    """Each field is an option of the command, where docs/sites.md describes it."""

    k: int
    lat: str | None = None
    lon: str | None = None
    x: str | None = None
    y: str | None = None
    demand: str | None = None
    objective: Objective = "mean"
    fixed: Any = None
    candidates: Any = None
    within: float | str | None = None
    id: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    seed: int = 0
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        Options(decimal=self.decimal, seed=self.seed)  # refuses what no command takes
        if not isinstance(self.k, Integral) or self.k < (self.fixed is None):
            raise ValueError(
                f"--k must be a whole number from 1 up, not {self.k!r}. With --fixed it counts "
                "the new sites, and may be 0."
            )
        if self.objective not in get_args(Objective):
            raise ValueError(f"--objective must be mean, worst or squared, not {self.objective!r}.")
        if (self.x or self.y) and (self.lat or self.lon):
            raise ValueError("Give --lat and --lon, or --x and --y, but not both kinds.")

    def promise(self, curved: bool) -> float | None:
        """`within` in kilometres, or on a plane in the units of x and y."""
        if self.within is None:
            return None
        found = re.fullmatch(r"(.*?) *([a-z]*)", str(self.within).strip().lower())
        assert found
        units = _KILOMETRES_IN if curved else {"": 1.0}
        try:
            distance = float(re.sub(r",(?=\d\d?$)", ".", found[1])) * units[found[2]]
        except (KeyError, ValueError):
            distance = math.nan
        if not 0 <= distance < math.inf:
            example = "such as 5, 800m or 3mi" if curved else "in the units of --x and --y"
            raise ValueError(f"--within must be a distance {example}, not {self.within!r}.")
        return distance

    def arguments(self) -> list[str]:
        """The options that differ from their defaults, as a shell would take them."""
        words = []
        for field in fields(self):
            value = getattr(self, field.name)
            if not isinstance(value, str | os.PathLike | Integral | float | None):
                value = "TABLE"
            if value != field.default and field.name != "n_jobs":
                words += ["--" + field.name.replace("_", "-"), shlex.quote(str(value))]
        return words
