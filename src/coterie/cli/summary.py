"""What the terminal shows of a segmentation."""

from pathlib import Path

import click

from coterie.api.segmentation import Segmentation
from coterie.cli.terminal import paragraph, print_files, print_reading, print_table
from coterie.report import words
from coterie.table.display import share_text
from coterie.table.wording import shortened

_VERDICT_COLOURS = {"natural": "green", "repeatable": "cyan", "unstable": "yellow"}


def print_summary(result: Segmentation, folder: Path) -> None:
    found, verdict = result.findings, result.verdict
    verb = "Made" if found.roll_up else "Read"
    read = f"{verb} {found.rows:,} rows from {shortened(found.source, 80)}."
    print_reading(read, found.roles, (*found.reading_notes, *found.preparation_notes))
    heading = f"{result.k} segments by {words.method_name(found.method)}: {verdict}."
    click.secho(heading, bold=True, fg=_VERDICT_COLOURS[verdict])
    paragraph(result.choice.reason)
    click.echo()
    amount = [shortened(found.amount, 14)] if found.amount else []
    rows = [["#", "Rows", "Share", *amount, "Stability", "Name"]]
    for s in found.segments:
        shares = [share_text(v) for v in (s.share, s.amount_share) if v is not None]
        shares.append(words.floor_share(s.stability))
        rows.append([str(s.id), f"{s.size:,}", *shares, shortened(s.name, 200)])
    print_table(rows)
    click.echo()
    if found.rule_agreement is not None:
        paragraph(f"The saved model agrees with the tree on {found.rule_agreement:.1%} of rows.")
    for caution in found.cautions:
        paragraph(caution, "Note: ")
    print_files(folder, result.file_name, "model.json", "summary.json")
