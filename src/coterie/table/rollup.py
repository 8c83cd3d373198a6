"""The frozen recipe that turns lines into one row for each customer, store or other key."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from coterie.table.dates import DateFormat
from coterie.table.formats import Format

RECENCY, FREQUENCY, MONETARY = "recency", "frequency", "monetary"
TENURE, AVERAGE_ORDER = "tenure", "average_order"


@dataclass(frozen=True)
class Shares:
    """Spending split by the levels of a category."""

    column: str
    levels: tuple[str, ...] = ()
    spellings: tuple[tuple[str, ...], ...] = ()
    names: tuple[str, ...] = ()  # a column for each level, and perhaps one for all other values


@dataclass(frozen=True)
class Purchases:
    """How lines become recency, frequency and the rest. Days count from 1970."""

    amount: tuple[str, ...]  # one column, or the two that are multiplied
    date: str | None = None
    invoice: str | None = None
    shares: Shares | None = None
    sign: int = 1  # -1 where spending is written as a negative number
    decimals: int = 8  # sums are rounded to these, far below a cent, to shed floating-point noise
    as_of: int | None = None
    last_day: int | None = None  # of the lines that were fitted, even if it is after `as_of`

    @property
    def outputs(self) -> list[str]:
        measures = [RECENCY, FREQUENCY, MONETARY, TENURE, AVERAGE_ORDER]
        kept = [name for name in measures if self.date or name not in (RECENCY, TENURE)]
        return [*kept, *(self.shares.names if self.shares else ())]


@dataclass(frozen=True)
class RollUp:
    per: str
    no_key: tuple[str, ...]  # in lower case, the texts that stand for nobody
    purchases: Purchases | None = None
    means: tuple[str, ...] = ()  # the columns that are averaged
    modes: tuple[str, ...] = ()  # and those that give their commonest value
    formats: Mapping[str, Format] = field(default_factory=dict)  # of the lines' numbers and dates

    @property
    def texts(self) -> list[str]:
        """The columns of the lines that are read as text."""
        bought = self.purchases
        named = [bought.invoice, bought.shares.column if bought.shares else None] if bought else []
        return [self.per, *self.modes, *(name for name in named if name)]

    @property
    def outputs(self) -> list[str]:
        return [*(self.purchases.outputs if self.purchases else ()), *self.means, *self.modes]

    def without(self, carried: Collection[str]) -> "RollUp":
        """The recipe less these of its `means` and `modes`."""
        means, modes = ([n for n in own if n not in carried] for own in (self.means, self.modes))
        read = [*means, *((*self.purchases.amount, self.purchases.date) if self.purchases else ())]
        formats = {name: style for name, style in self.formats.items() if name in read}
        return replace(self, means=tuple(means), modes=tuple(modes), formats=formats)

    def is_date(self, name: str) -> bool:
        return isinstance(self.formats[name], DateFormat)
