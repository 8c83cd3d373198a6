"""Telling a study's own options from those that it shares with `coterie segment`."""

from collections.abc import Mapping, Sequence
from typing import Any

from coterie.segments.options import Options
from coterie.table.wording import find_name

_SHARED = (
    *("use", "ignore", "id", "number", "category", "date"),
    *("sheet", "encoding", "decimal", "date_order", "seed", "n_jobs"),
)


def split_options(
    options: Mapping[str, Any], own_names: Sequence[str], also_shared: Sequence[str] = ()
) -> tuple[dict[str, Any], Options]:
    """An own option that is None, and a k of "auto", are left to their defaults."""
    known = [*own_names, *also_shared, *_SHARED]
    given = {find_name(name, known, "option"): value for name, value in options.items()}
    own = {name: value for name in own_names if (value := given.pop(name, None)) is not None}
    if own.get("k") == "auto":
        del own["k"]
    return own, Options(**given)
