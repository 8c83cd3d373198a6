"""Bytes to UTF-8."""

import codecs
import re

from coterie.table.limits import not_a_table

_ENCODINGS = "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1251", "cp932", "gb18030"


def guess_encoding(data: bytes, name: str) -> str | None:
    """None for UTF-8."""
    if b"\0" not in data[:16] and (data.isascii() or data.decode(errors="ignore").encode() == data):
        return None
    import chardet  # only here, to keep its import off the usual path

    guess = chardet.detect(_telling_words(data), include_encodings=_ENCODINGS)["encoding"]
    if guess is None:
        raise not_a_table(name)
    return codecs.lookup(guess).name


def as_utf8(data: bytes, name: str, encoding: str) -> bytes:
    if encoding == "utf-8" and data.isascii():
        return data
    try:
        return data.decode(encoding).encode()
    except (LookupError, UnicodeError) as error:
        raise ValueError(
            f"{name} cannot be read as {encoding}: {error}. Name its --encoding."
        ) from None


def is_wide(encoding: str | None) -> bool:
    """Whether even a comma takes several bytes."""
    return re.match(r"utf[-_]?(16|32)", (encoding or "").lower()) is not None


def _telling_words(data: bytes) -> bytes:
    """The distinct words that are not ASCII, which a table's digits and commas would drown."""
    first = re.search(rb"[\x80-\xff]", data)
    if not first or b"\0" in data[:1000]:
        return data
    start = max(0, first.start() - 30)
    words = re.findall(rb"[@-~]{0,30}[\x80-\xff][ @-\xff]*", data[start : start + 1_000_000])
    return b" ".join(dict.fromkeys(words)) + b"\n"  # so that no character seems cut short
