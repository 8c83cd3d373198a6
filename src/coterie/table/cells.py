"""What the readers of numbers, dates and categories all do with a column of cells."""

from collections.abc import Callable

import numpy as np
import polars as pl

SAMPLE_CELLS = 2_000
PARSED_SHARE = 0.95  # of the cells that are not blank, for text to count as numbers or dates

# What people and programs write for "no value" among numbers or dates.
MISSING = frozenset(
    {"", "-", "--", "–", "—", ".", "?", "na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none"}
    | {"nil", "missing", "unknown", "\\n", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}
)
_MISSING = pl.Series([sorted(MISSING)])


def tidied(texts: pl.Series) -> pl.Series:
    """Text without what nobody sees or means: padding, control codes, full-width forms."""
    if not texts.str.contains(r"[^ -~]|^[ '=]| $|  ").any():
        return texts
    plain = texts.str.normalize("NFKC").str.replace_all(r"\x1b\[[\d;]*m|[\x00-\x08\p{Cf}]", "")
    # Spreadsheets are told "this is text" by a leading apostrophe or by ="...".
    plain = plain.str.replace(r"""^'([=+\-@])|^="(.*)"$""", "${1}${2}")
    return plain.str.replace_all(r"\s+", " ").str.strip_chars()


def is_missing(tidy: pl.Series) -> pl.Series:
    return tidy.str.to_lowercase().is_in(_MISSING).fill_null(True)


def spread(column: pl.Series) -> pl.Series:
    """Some cells from all over a column, nulls left out."""
    known = column.drop_nulls()
    if len(known) <= SAMPLE_CELLS:
        return known
    return known.gather(np.random.default_rng(0).integers(0, len(known), SAMPLE_CELLS))


def known_sample(column: pl.Series) -> pl.Series:
    """Some tidied cells that hold a value."""
    if are_plain_numbers(cells := spread(column)):  # at a tenth of the cost of the rest
        return cells
    tidy = tidied(cells)
    return tidy.filter(~is_missing(tidy))


def are_plain_numbers(texts: pl.Series) -> bool:
    return bool(np.isfinite(texts.cast(pl.Float64, strict=False).to_numpy()).all())


def detached(cells: pl.DataFrame) -> pl.DataFrame:
    """Picked rows keep alive all the text that they were picked from, until they are copied."""
    return pl.DataFrame.deserialize(cells.serialize()) if pl.Object not in cells.dtypes else cells


def parse_in_two_passes(
    column: pl.Series, quick: pl.Series, careful: Callable[[pl.Series], pl.Series]
) -> np.ndarray:
    """The values in `quick`, with its gaps filled by `careful`, which sees each text once."""
    values = quick.cast(pl.Float64).to_numpy(writable=True)
    failed = (quick.is_null() & column.is_not_null()).to_numpy()
    if failed.any():
        texts = column.filter(failed)
        distinct = texts.unique()
        parsed = careful(tidied(distinct)).cast(pl.Float64)
        values[failed] = texts.replace_strict(distinct, parsed, return_dtype=pl.Float64).to_numpy()
    values[np.isinf(values)] = np.nan
    return values
