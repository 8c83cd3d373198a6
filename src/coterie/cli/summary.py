"""What the terminal shows of a segmentation."""

import shutil
import textwrap
from pathlib import Path

import click

from coterie.api.segmentation import Segmentation
from coterie.report import words
from coterie.table.display import share_text
from coterie.table.wording import shortened

_MOST_NAMES = 60
_VERDICT_COLOURS = {"natural": "green", "repeatable": "cyan", "unstable": "yellow"}


def print_summary(result: Segmentation, folder: Path) -> None:
    found, verdict = result.findings, result.verdict
    _paragraph(f"Read {found.rows:,} rows from {shortened(found.source, 80)}.")
    for title, columns in words.roles_by_kind(found).items():
        names = [shortened(name) + (f" ({reason})" if reason else "") for name, reason in columns]
        if len(names) > _MOST_NAMES:
            names[_MOST_NAMES // 2 :] = [
                f"and {len(names) - _MOST_NAMES // 2} more, listed in the report"
            ]
        _paragraph(", ".join(names), f"  {title + ':':16}")
    for note in (*found.reading_notes, *found.preparation_notes):
        _paragraph(note, "  - ")

    click.echo()
    heading = f"{result.k} segments by {words.method_name(found.method)}: {verdict}."
    click.secho(heading, bold=True, fg=_VERDICT_COLOURS[verdict])
    _paragraph(result.choice.reason)
    click.echo()
    amount = [shortened(found.amount, 14)] if found.amount else []
    rows = [["#", "Rows", "Share", *amount, "Stability", "Name"]]
    for s in found.segments:
        shares = [share_text(v) for v in (s.share, s.amount_share) if v is not None]
        shares.append(words.floor_share(s.stability))
        rows.append([str(s.id), f"{s.size:,}", *shares, shortened(s.name, 200)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for *figures, name in rows:
        _paragraph(
            name, "".join(f"  {c:>{w}}" for c, w in zip(figures, widths, strict=False)) + "  "
        )
    click.echo()
    if found.rule_agreement is not None:
        _paragraph(f"The saved model agrees with the tree on {found.rule_agreement:.1%} of rows.")
    for caution in found.cautions:
        _paragraph(caution, "Note: ")
    click.echo(f"Report:        {click.format_filename(folder / 'report.html')}")
    click.echo(f"Labelled rows: {click.format_filename(folder / result.file_name)}")
    click.echo("Beside them:   model.json, summary.json")


def _paragraph(text: str, lead: str = "") -> None:
    width = max(len(lead) + 30, min(120, shutil.get_terminal_size((10_000, 0)).columns))
    indents = {"initial_indent": lead, "subsequent_indent": " " * len(lead)}
    click.echo(textwrap.fill(text, width, break_on_hyphens=False, **indents))  # type: ignore[arg-type]
