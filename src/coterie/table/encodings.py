"""Guessing the encoding of text that is not UTF-8.

charset-normalizer judges prose. A table is mostly digits and commas, which drown the few words
that tell, so it is shown only those words.
"""

import re

from charset_normalizer import from_bytes

_WIDE = ["utf_16", "utf_16_le", "utf_16_be"]
_EASTERN = ["cp1251", "cp932", "gb18030"]
_SAMPLE_BYTES = 1_000_000
_WORD = re.compile(rb"[@-~]{0,30}[\x80-\xff][@-\xff]*")
_SAYS_NOTHING = re.compile(rb"[\x80\xa0\xa3]+|.")  # money signs, and a lone byte
_CYRILLIC = re.compile(rb"[\xc0-\xff][\xe0-\xff]{2,}")
# Western words have an accent or a sign here and there; other scripts have nothing else.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{3}|^[\x80-\xff]{2}$|[\x81-\x83\x88\x8d\x8f\x90\x9d]")


def guess_encoding(data: bytes) -> str | None:
    if b"\0" in data[:1000] or data.startswith((b"\xff\xfe", b"\xfe\xff")):
        match = from_bytes(data, cp_isolation=[*_WIDE, "cp1252", *_EASTERN]).best()
        return match.encoding if match else None
    first = re.search(rb"[\x80-\xff]", data)
    start = max(0, first.start() - 30) if first else 0
    found = dict.fromkeys(_WORD.findall(data, start, start + _SAMPLE_BYTES))
    words = [word for word in found if not _SAYS_NOTHING.fullmatch(word)]
    if 2 * sum(bool(_NOT_WESTERN.search(word)) for word in words) <= len(words):
        if _decodes(data, "cp1252"):
            return "cp1252"
    elif 2 * sum(bool(_CYRILLIC.fullmatch(word)) for word in words) > len(words):
        return "cp1251"
    possible = [name for name in [*_EASTERN, "cp1252"] if _decodes(data, name)]
    match = from_bytes(b" ".join(words[:300]), cp_isolation=possible).best() if possible else None
    return match.encoding if match else next(iter(possible), None)


def _decodes(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except UnicodeError:
        return False
    return True
