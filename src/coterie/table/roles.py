"""Guessing what a column is for, from its name and its values."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from coterie.table.cells import known_sample, spread
from coterie.table.columns import BLANK, Category, Column, Quantity, read_category
from coterie.table.formats import name_words
from coterie.table.stream import Stream
from coterie.table.wording import quoted

RoleName = Literal["id", "number", "category", "date", "describe", "ignored"]

RARE_SHARE = 0.01  # levels rarer than this are pooled
MOST_LEVELS = 1_000
REPEATED_ID = "an id that repeats"

_ID_ENDINGS = {"id", "uuid", "guid", "key", "identifier"}
_SERIAL_ENDINGS = {"no", "nr", "num", "number", "#", "code", "ref", "row", "sku"}
_ENTITIES = {"customer", "client", "account", "user", "member", "invoice", "respondent"}
_ENTITIES |= {"patient", "student", "supplier", "participant"}
_LONG_CODES = {"mobile", "tel", "card", "ean", "upc", "barcode", "npi", "ssn", "order", "employee"}
_ADDRESSES = {"zip", "zipcode", "postcode", "postal", "plz", "pincode", "fips", "telephone"}
_KIND_ENDINGS = {
    *("type", "category", "channel", "region", "zone", "group", "status", "gender", "sex", "race"),
    *("state", "country", "city", "district", "branch", "store", "department", "occupation"),
    *("ethnicity", "marriage", "brand", "method"),
}
_COUNTING_WORDS = {"num", "n", "count", "total", "years", "per", "by", "in", "to", "at", "from"}
_OUTCOMES = {
    *("y", "target", "label", "class", "outcome", "response", "responded", "churn", "churned"),
    *("exited", "attrition", "converted", "segment", "cluster"),
}
_UNREAD_QUANTITIES = {
    r"^\d+:\d\d(:\d\d)?$": "times; convert them to minutes to use them",
    r"\p{Sc} ?\d|\d ?\p{Sc}|^[\d.,]+[.,]\d+ ?\p{L}{1,3}$": "amounts in more than one unit",
}
_PROSE_WORDS = {"comment", "comments", "note", "notes", "remarks", "description", "feedback"}


@dataclass(frozen=True)
class Role:
    name: RoleName
    reason: str = ""  # why, where that is not plain


def guess_role(
    cells: pl.Series, quantity: Quantity | None, indexes: bool = False, whole: Stream | None = None
) -> tuple[Role, Column | None]:
    """A role, and the column's values if that role needs them.

    `indexes` marks a frame's index. `whole` is the table, if the cells are only its sample.
    """
    words = name_words(cells.name) or [""]
    if quantity is None:
        role, column = _text_role(cells, words)
    else:
        role, column = _quantity_role(cells, words, quantity, whole)
        if indexes and role.name == "number" and (quantity.values % 1 == 0).all():
            return Role("id", "the table's index"), None
    outcome = {"".join(words), "".join(w for w in words if w not in ("is", "has", "flag"))}
    if isinstance(column, Category) and outcome & _OUTCOMES:
        return Role("describe", "looks like an outcome"), column
    return role, column


def _quantity_role(
    cells: pl.Series, words: list[str], quantity: Quantity, whole: Stream | None
) -> tuple[Role, Column | None]:
    values = quantity.values
    gaps = np.isnan(values)
    known = values[~gaps] if gaps.any() else values
    low, high = known.min(initial=np.inf), known.max(initial=-np.inf)
    if low >= high:
        # A column that is either 1 or blank is a flag.
        if len(known) and len(known) < 0.9 * len(values) and known[0] == 1:
            return Role("category"), read_category(cells)
        return Role("ignored", "one value throughout" if len(known) else "empty"), None
    if quantity.is_date:
        return _unless_sparse(Role("date"), quantity, len(known))
    if ((known == low) | (known == high)).all() and len(known) > 4:
        return Role("category"), read_category(cells)
    if (known != np.rint(known)).any():
        return _unless_sparse(Role("number"), quantity, len(known))

    if _counts_rows(known) or (whole and _counts_all_rows(values, whole)):
        return Role("id", "counts the rows"), None
    if _are_long_codes(known, low, high, words) and _count_distinct(cells) >= 0.95 * len(known):
        return Role("id", "long numbers of one length"), None
    return _code_role(cells, words, known) or _unless_sparse(Role("number"), quantity, len(known))


def _code_role(
    cells: pl.Series, words: list[str], known: np.ndarray
) -> tuple[Role, Column | None] | None:
    """The role of whole numbers that name things rather than count them, if these do."""
    padded = cells.dtype == pl.String and spread(cells).str.contains(r"^\s*0\d+\s*$").any()
    address = not _ADDRESSES.isdisjoint(words) or words in (["phone"], ["phone", "number"])
    serial = words[-1] in _SERIAL_ENDINGS or "".join(words) in _ENTITIES or words[0] == "unnamed"
    kind = words[-1] in _KIND_ENDINGS and _COUNTING_WORDS.isdisjoint(words[:-1])
    if not (padded or address or serial or kind or _named_id(words)):
        return None
    distinct = _count_distinct(cells)
    if distinct >= 0.95 * len(known) and (padded or serial or _named_id(words)) and not address:
        return Role("id"), None
    # "children_num" is a count and "invoice_num" is not; "store" is a code only if it has few.
    named = words[-1] in ("code", "sku") or (serial and words[0] in _ENTITIES) or _named_id(words)
    if not (padded or address or named or (kind and distinct <= 60)):
        return None
    role, column = _category_role(cells, words, "a code, not a quantity")
    if address and column is None:
        role = Role("ignored", "a postcode or phone number")
    return role, column


def _count_distinct(values: pl.Series) -> int:
    """Within about 1% on a long column, which is ample for telling an id."""
    return values.n_unique() if len(values) < 100_000 else int(values.approx_n_unique())  # type: ignore[arg-type]


def _counts_rows(known: np.ndarray) -> bool:
    """Whether whole numbers go up one at a time, or are such a run shuffled."""
    if len(known) < 6:
        return False
    if np.mean(np.diff(known[:100_000]) == 1) >= 0.95:
        return True
    return (
        np.ptp(known) == len(known) - 1 and len(known) >= 20 and len(np.unique(known)) == len(known)
    )


def _counts_all_rows(values: np.ndarray, whole: Stream) -> bool:
    """The same, as far as a sample can tell. Values drawn by chance would repeat within it."""
    if np.mean(np.diff(values) == np.diff(whole.positions)) >= 0.9:
        return True
    dense = 0.99 * whole.rows < np.ptp(values) + 1 < 1.06 * whole.rows
    return bool(dense and len(values) ** 2 > 10 * whole.rows and np.diff(np.sort(values)).all())


def _are_long_codes(known: np.ndarray, low: float, high: float, words: list[str]) -> bool:
    """Card, phone and bar codes all have one length. So do Unix times, which start with a 1."""
    digits = len(f"{high:.0f}")
    if low < 10.0 ** (digits - 1):
        return False
    if words[-1] in _LONG_CODES:
        return digits >= 8
    unrounded = np.mean(known % 10 == 0) < 0.5
    return bool(
        digits >= 12 and len(known) >= 20 and unrounded and high >= 2 * 10.0 ** (digits - 1)
    )


def _named_id(words: list[str]) -> bool:
    glued = words[-1].endswith("id") and words[-1][:-2] in {*_ENTITIES, "cust", "order", "store"}
    return words[-1] in _ID_ENDINGS or words[0] == "id" or glued


def _unless_sparse(role: Role, quantity: Quantity, known: int) -> tuple[Role, Column]:
    if known < 0.2 * len(quantity.values):
        return Role("describe", "mostly blank"), quantity
    return role, quantity


def _text_role(cells: pl.Series, words: list[str]) -> tuple[Role, Column | None]:
    texts = cells.cast(pl.String)
    sample = known_sample(texts)
    word_counts = sample.str.count_matches(" ").to_numpy() + 1
    wordy = word_counts.mean() if len(sample) else 0
    if wordy >= 3 and not _PROSE_WORDS.isdisjoint(words):
        return Role("ignored", "free text"), None
    # Numbers with a few kinds of word among them, too often to count those as blanks.
    strays = sample.filter(~sample.str.contains(r"^\W*[\d.,]+\W*$"))
    mixed = 0 < len(strays) < len(sample) / 2 and strays.n_unique() <= max(1, len(strays) / 2)
    distinct = _count_distinct(texts) if sample.n_unique() > len(sample) / 3 else 0
    if distinct >= max(3, 0.9 * texts.count()) and (not mixed or _named_id(words)):
        if wordy > 6:
            return Role("ignored", "free text"), None
        for pattern, reason in _UNREAD_QUANTITIES.items():
            if len(sample) and sample.str.contains(pattern).sum() > 0.9 * len(sample):
                return Role("ignored", reason), None
        if texts.count() > len(texts) / 2:
            return Role("id"), None
    role, column = _category_role(texts, words, "")
    if role.name == "ignored" and mixed:
        reason = f"numbers mixed with text such as {quoted(strays[0])}; see --number"
        return Role("ignored", reason), None
    return role, column


def _category_role(cells: pl.Series, words: list[str], reason: str) -> tuple[Role, Column | None]:
    """A category, unless its values are too many for any to be common."""
    too_many = Role("ignored", "too many different values")
    if _named_id(words) or (words[0] in _ENTITIES and words[-1] in _SERIAL_ENDINGS | _ENTITIES):
        too_many = Role("id", REPEATED_ID)
    if spread(cells).n_unique() > MOST_LEVELS:
        return too_many, None
    category = read_category(cells)
    counts = np.bincount(category.codes)
    if len(counts) == 1:
        return Role(
            "ignored", "empty" if category.keys == (BLANK,) else "one value throughout"
        ), None
    filled = counts[np.array(category.keys) != BLANK]
    common = filled[filled >= max(2, RARE_SHARE * len(cells))]
    most = 30 if too_many.name == "id" else MOST_LEVELS
    if len(filled) > most or (len(filled) > 5 and common.sum() < filled.sum() / 2):
        return too_many, None
    return Role("category", reason), category
