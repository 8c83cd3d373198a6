"""What a user can ask of a segmentation, and the same request as a command line."""

import math
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, get_args

from coterie.table.dates import Order
from coterie.table.read import Table
from coterie.table.scaling import Scale
from coterie.table.wording import find_name, match_name, name_key, quoted

Names = str | Sequence[str] | None  # a list, or one string with commas between the names

MOST_SEGMENTS = 200
MICRO_CLUSTERS, FEWEST_MICRO_CLUSTERS, MOST_MICRO_CLUSTERS = 1000, 50, 20_000


@dataclass(frozen=True)
class Options:
    """Each field is an option of `coterie segment`, where docs/segment.md describes it."""

    k: int | str | Sequence[int] | None = None
    method: str = "kmeans"
    height: float | None = None
    micro_clusters: int | bool | None = None
    use: Names = None
    describe: Names = None
    ignore: Names = None
    id: Names = None
    number: Names = None
    category: Names = None
    date: Names = None
    per: str | None = None
    amount: str | None = None
    quantity: str | None = None
    price: str | None = None
    invoice: str | None = None
    shares: str | None = None
    as_of: Any = None
    weight: str | None = None
    column_weights: str | Mapping[str, float] | None = None
    scale: Scale = "auto"
    centre_rows: bool = False
    ratings: Names = None
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_order: Order | None = None
    memory: str | float | None = None
    scheduler: str | None = None
    seed: int = 0
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        for name, allowed in [
            ("scale", get_args(Scale)),
            ("decimal", (None, ".", ",")),
            ("date_order", (None, *get_args(Order))),
        ]:
            if getattr(self, name) not in allowed:
                choices = " or ".join(repr(value) for value in allowed if value)
                raise ValueError(f"{name} must be {choices}, not {getattr(self, name)!r}.")
        if self.height is not None and self.method == "kmeans":
            raise ValueError("--height cuts a tree, so it needs a --method such as ward.")
        if self.height is not None and self.k is not None:
            raise ValueError("Give --k or --height, not both.")
        if self.height is not None and not self.height >= 0:
            raise ValueError("--height must be 0 or more.")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise ValueError("--seed must be a whole number, 0 or more.")
        self.counts()
        self._check_roll_up()
        self._check_micro_clusters()

    @property
    def micro_cluster_count(self) -> int:
        return MICRO_CLUSTERS if self.micro_clusters is True else int(self.micro_clusters or 0)

    def _check_micro_clusters(self) -> None:
        if not self.micro_clusters:
            return
        if self.method == "kmeans":
            raise ValueError("--micro-clusters is for a tree, so it needs a --method such as ward.")
        asked, ks = self.counts()
        fewest = max(FEWEST_MICRO_CLUSTERS, asked or 0, *(ks or ()))
        if not fewest <= self.micro_cluster_count <= MOST_MICRO_CLUSTERS:
            raise ValueError(f"--micro-clusters must be from {fewest} to {MOST_MICRO_CLUSTERS:,}.")

    def _check_roll_up(self) -> None:
        if (self.quantity is None) != (self.price is None) or (self.price and self.amount):
            raise ValueError("Give --amount, or else both --quantity and --price.")
        for name in ("quantity", "invoice", "shares", "as_of"):
            if getattr(self, name) is not None and not (self.per and (self.amount or self.price)):
                wanted = "--amount, or --quantity and --price" if self.per else "--per"
                raise ValueError(f"--{name.replace('_', '-')} is for transactions: add {wanted}.")

    def counts(self) -> tuple[int | None, Sequence[int] | None]:
        """The k that was asked for, or else the range to choose from."""
        k: Any = self.k
        if k is None or (isinstance(k, str) and k == "auto"):
            return None, None
        if isinstance(k, str):
            ends = [end.strip() for end in k.replace("..", "-").split("-")]
            if len(ends) > 2 or not all(map(str.isdecimal, ends)):
                raise ValueError(f"--k must be a number from 2 up or a range like 3..12, not {k}.")
            k = int(k) if len(ends) == 1 else range(int(ends[0]), int(ends[1]) + 1)
        ks = k if hasattr(k, "__len__") else [k]
        ks = ks if isinstance(ks, range) and ks.step > 0 else sorted(ks)
        if not len(ks) or ks[-1] != int(ks[-1]) or ks[-1] < 2:
            raise ValueError(f"--k must be a number from 2 up or a range like 3..12, not {self.k}.")
        if ks[-1] > MOST_SEGMENTS:
            raise ValueError(
                f"Cannot make {ks[-1]:,} segments: a report holds at most {MOST_SEGMENTS}. "
                "Ask for fewer with --k."
            )
        return (int(ks[0]), None) if len(ks) == 1 else (None, [int(k) for k in ks if k > 1])

    def arguments(self, **others: Any) -> list[str]:
        """The options that differ from their defaults, and any others, as a shell takes them."""
        words = []
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name == "k" and value is not None:
                asked, ks = self.counts()
                value = f"{min(ks)}..{max(ks)}" if ks else asked
            elif isinstance(value, Mapping):
                value = ",".join(f"{name}={weight:g}" for name, weight in value.items())
            elif hasattr(value, "__len__") and not isinstance(value, str):
                value = ",".join(map(str, value)) or None
            if value != field.default and field.name not in ("n_jobs", "scheduler"):
                words.append("--" + field.name.replace("_", "-"))
                words += [] if value is True else [shlex.quote(str(value))]
        for name, value in others.items():
            words += [] if value is None else ["--" + name.replace("_", "-"), _word(value)]
        return words


def named_columns(names: Names, columns: Sequence[str], lax: bool = False) -> list[str]:
    """The columns meant by a list, or by text with commas, which names may hold too.

    With `lax`, a name that matches no column is passed over.
    """
    if names is None:
        return []
    wanted = _split_names(names, columns) if isinstance(names, str) else map(str, names)
    return [find_name(n, columns) for n in wanted if not lax or match_name(n, columns) is not None]


def _split_names(text: str, columns: Sequence[str]) -> list[str]:
    keys, pieces, found = set(map(name_key, columns)), text.split(","), []
    while pieces:
        sizes = range(len(pieces), 1, -1)
        size = next((n for n in sizes if name_key(",".join(pieces[:n])) in keys), 1)
        if name := ",".join(pieces[:size]).strip():
            found.append(name)
        del pieces[:size]
    return found


def column_wishes(
    options: Options, columns: Sequence[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Each named column's purpose and kind, as `type_table` takes them."""

    def gather(given: dict[str, str]) -> dict[str, str]:
        chosen: dict[str, str] = {}
        for option in given:
            for name in named_columns(getattr(options, option), columns):
                if chosen.setdefault(name, option) != option:
                    raise ValueError(
                        f"{quoted(name)} is named in both --{chosen[name]} and --{option}. "
                        "Take it out of one."
                    )
        return {name: given[option] for name, option in chosen.items()}

    wishes = gather({"use": "use", "describe": "describe", "ignore": "ignored", "id": "id"})
    kinds = gather({kind: kind for kind in ("number", "category", "date")})
    kinds |= dict.fromkeys(named_columns(options.ratings, columns), "number")
    if options.amount is not None:
        kinds[find_name(options.amount, columns)] = "number"
    if options.weight is not None:
        weight = find_name(options.weight, columns)
        kinds[weight] = "number"
        wishes.setdefault(weight, "ignored")
    return wishes, kinds


def column_weights(options: Options, columns: Sequence[str]) -> dict[str, float]:
    given = options.column_weights or {}
    pairs: Any = given.items() if isinstance(given, Mapping) else _pairs(given)
    weights = {}
    for name, text in pairs:
        try:
            weight = float(text)
        except ValueError:
            weight = math.nan
        if not name or not 0 <= weight < math.inf:
            raise ValueError("--column-weights takes numbers from 0 up, as in income=2,age=0.5.")
        weights[find_name(str(name).strip(), columns)] = weight
    return weights


def _pairs(text: str) -> list[tuple[str, str]]:
    return [piece.rpartition("=")[::2] for piece in text.split(",")]


def command_line(command: str, table: Table, arguments: Sequence[str], model: object = None) -> str:
    """The command that makes a result again. `arguments` are already quoted."""
    paths = [*([model] if model else []), table.path or "TABLE"]
    return " ".join(["coterie", command, *map(_word, paths), *arguments])


def _word(value: object) -> str:
    return shlex.quote(str(value).encode(errors="replace").decode())
