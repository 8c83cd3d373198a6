"""Small pieces of the sentences that notes and errors are made of."""

import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(text: str, width: int = 50) -> str:
    """One printable line of at most `width` characters. Long names often differ at the end."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    if len(line) <= width:
        return line
    tail = 2 * width // 5
    return line[: width - tail - 1].rstrip() + "…" + line[-tail:].lstrip()


def quoted(text: str) -> str:
    return f'"{shortened(text)}"'


def listed(items: Iterable[object], most: int = 5, last: str = "and") -> str:
    """ "a, b and c", or "a, b and 7 more"."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def find_name(wanted: str, names: Sequence[str], kind: str = "column") -> str:
    """The name that the user meant, whatever its case and spacing, or an error that suggests it."""
    if (found := match_name(wanted, names)) is not None:
        return found
    close = near_name(wanted, names)
    remedy = (
        f"Did you mean {quoted(close)}?"
        if close
        else f"The {kind}s are {listed(map(quoted, names), 12)}."
    )
    raise ValueError(f"There is no {kind} {quoted(wanted)}. {remedy}")


def match_name(wanted: str, names: Sequence[str]) -> str | None:
    if wanted in names:
        return wanted
    key = name_key(wanted)
    matches = [name for name in names if name_key(name) == key]
    return matches[0] if len(matches) == 1 else None


def near_name(wanted: str, names: Sequence[str]) -> str | None:
    keys = [name_key(name) for name in names]
    close = get_close_matches(name_key(wanted), keys, n=1)
    return names[keys.index(close[0])] if close else None


def name_key(name: str) -> str:
    plain = unicodedata.normalize("NFKC", name).casefold().removeprefix("'")
    return "".join(plain.replace("_", " ").split())
