"""The JSON of a saved model: written to be read by people, and checked field by field on load."""

import json
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from coterie.table.wording import shortened

Value = TypeVar("Value")

_LARGEST = sys.float_info.max
_MOST_BYTES = 100_000_000
_REMEDY = "Undo the edit, or restore the file from a copy."


@dataclass(frozen=True)
class Field:
    """A value in a file. Each method gives it as one type, or says what is wrong and where."""

    value: Any
    file: str
    place: str = ""

    def wrong(self, problem: str) -> ValueError:
        return ValueError(f"{self.file} is damaged: {self.place or 'it'} {problem}. {_REMEDY}")

    def __getitem__(self, key: str) -> "Field":
        if not isinstance(self.value, dict):
            raise self.wrong("must be an object in braces")
        child = Field(
            self.value.get(key), self.file, f"{self.place}.{shortened(key)}".removeprefix(".")
        )
        if key not in self.value:
            raise child.wrong("is missing")
        return child

    def __iter__(self) -> Iterator["Field"]:
        if not isinstance(self.value, list):
            raise self.wrong("must be a list")
        return (Field(v, self.file, f"{self.place}[{i}]") for i, v in enumerate(self.value))

    def items(self, least: int = 0, most: float = math.inf) -> list["Field"]:
        entries = iter(self)
        if not least <= len(self.value) <= most:
            wanted = least if least == most else f"{least} to {most}".replace("to inf", "or more")
            raise self.wrong(f"has {len(self.value)} entries, and needs {wanted}")
        return list(entries)

    def entries(self) -> list[tuple[str, "Field"]]:
        """The keys and values of an object whose keys are the user's own."""
        if not isinstance(self.value, dict):
            raise self.wrong("must be an object in braces")
        return [(Field(key, self.file, self.place).text(), self[key]) for key in self.value]

    def optional(self, read: Callable[["Field"], Value]) -> Value | None:
        return None if self.value is None else read(self)

    def number(self, low: float = -_LARGEST, high: float = _LARGEST) -> float:
        if type(self.value) not in (int, float) or not low <= self.value <= high:
            limits = f" from {low:g}" * (low > -_LARGEST) + f" up to {high:g}" * (high < _LARGEST)
            raise self.wrong(f"must be a number{limits}")
        return float(self.value)

    def positive(self) -> float:
        if self.number() <= 0:
            raise self.wrong("must be above 0")
        return float(self.value)

    def whole(self, low: int = 0, high: int = 2**53) -> int:
        if self.number(low, high) % 1:
            raise self.wrong("must be a whole number")
        return int(self.value)

    def numbers(self, count: int, low: float = -_LARGEST, high: float = _LARGEST) -> np.ndarray:
        return np.array([item.number(low, high) for item in self.items(count, count)], np.float64)

    def counts(self, count: int) -> np.ndarray:
        return np.array([item.whole() for item in self.items(count, count)], np.int64)

    def text(self) -> str:
        # JSON can spell half of a surrogate pair, which no file or database could hold.
        if (
            not isinstance(self.value, str)
            or self.value.encode(errors="ignore").decode() != self.value
        ):
            raise self.wrong("must be text in double quotes")
        return self.value

    def name(self) -> str:
        if not self.text():
            raise self.wrong("is empty")
        return self.value

    def texts(self) -> tuple[str, ...]:
        return tuple(item.text() for item in self)

    def flag(self) -> bool:
        if not isinstance(self.value, bool):
            raise self.wrong("must be true or false")
        return self.value

    def choice(self, *allowed: Any) -> Any:
        if not any(type(self.value) is type(one) and self.value == one for one in allowed):
            raise self.wrong(f"must be {' or '.join(map(json.dumps, allowed))}")
        return self.value


def open_document(path: Path) -> Field:
    """A model's file, whatever its "format"."""
    if not path.exists():
        raise FileNotFoundError(f"There is no model {path}.")
    foreign = ValueError(
        f"{path} is not a model. Name the model.json that coterie wrote, or its folder."
    )
    if path.stat().st_size > _MOST_BYTES:
        raise ValueError(
            f"{path} is over {_MOST_BYTES / 1e6:g} MB, which is the limit for a model."
        )
    data = path.read_bytes()
    if not data.strip():
        raise Field(None, str(path)).wrong("is empty")
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        if b"{" not in data[:100]:
            raise foreign from None
        problem = "is not valid JSON"
        if isinstance(error, json.JSONDecodeError):
            problem += f" at line {error.lineno}, column {error.colno}"
        elif isinstance(error, UnicodeError):
            problem = "must be saved as UTF-8"
        raise Field(None, str(path)).wrong(problem) from None
    if not isinstance(document, dict) or not document.keys() & {"format", "version"}:
        raise foreign
    return Field(document, str(path))


def check_version(document: Field, kind: str, newest: int) -> int:
    """The version of a document whose "format" must be `kind`."""
    document["format"].choice(kind)
    version = document["version"].whole(1)
    if version > newest:
        raise ValueError(
            f"{document.file} was saved by a newer coterie, in format version {version}; this one "
            f"reads up to {newest}. Upgrade coterie to open it."
        )
    return version


def document_text(document: Mapping[str, Any]) -> str:
    """JSON with each list of plain values on one line. Arrays and tuples become lists."""
    return _indented(document, "\n") + "\n"


def _indented(value: Any, margin: str) -> str:
    inner = margin + "  "
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping) and value:
        lines = [f"{_indented(key, inner)}: {_indented(v, inner)}" for key, v in value.items()]
        return "{" + inner + f",{inner}".join(lines) + margin + "}"
    nested = Mapping | list | tuple | np.ndarray
    if isinstance(value, list | tuple) and any(isinstance(item, nested) for item in value):
        return "[" + inner + f",{inner}".join(_indented(v, inner) for v in value) + margin + "]"
    return json.dumps(value, ensure_ascii=False, allow_nan=False)
