"""Paragraphs and tables on the terminal. Users' text is printed as text, never as control codes."""

import shutil
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import click

from coterie.report.words import roles_by_kind
from coterie.table.roles import Role
from coterie.table.wording import shortened

_MOST_NAMES = 60


def paragraph(text: str, lead: str = "") -> None:
    """Wrapped text that hangs after `lead`."""
    width = max(len(lead) + 30, min(120, shutil.get_terminal_size((10_000, 0)).columns))
    text, lead = ("".join(c if c.isprintable() else " " for c in part) for part in (text, lead))
    indents = {"initial_indent": lead, "subsequent_indent": " " * len(lead)}
    click.echo(textwrap.fill(text, width, break_on_hyphens=False, **indents))  # type: ignore[arg-type]


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Columns of figures, aligned on the right, and a last column of text that wraps."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for *figures, text in rows:
        lead = "".join(f"  {cell:>{width}}" for cell, width in zip(figures, widths, strict=False))
        paragraph(text or "-", lead + "  ")


def print_reading(read: str, roles: Mapping[str, Role], notes: Iterable[str]) -> None:
    """A sentence on what was read, each column's role, and the notes."""
    paragraph(read)
    for title, columns in roles_by_kind(roles).items():
        names = [shortened(name) + (f" ({reason})" if reason else "") for name, reason in columns]
        if len(names) > _MOST_NAMES:
            names[_MOST_NAMES // 2 :] = [
                f"and {len(names) - _MOST_NAMES // 2} more, listed in the report"
            ]
        paragraph(", ".join(names), f"  {title + ':':16}")
    for note in notes:
        paragraph(note, "  - ")
    click.echo()


def print_files(folder: Path, labelled: str, *others: str) -> None:
    click.echo(f"Report:        {click.format_filename(folder / 'report.html')}")
    click.echo(f"Labelled rows: {click.format_filename(folder / labelled)}")
    click.echo(f"Beside them:   {', '.join(others)}")
