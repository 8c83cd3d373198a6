"""What the terminal shows of new rows under a model."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from coterie.cli.terminal import paragraph, print_files, print_reading, print_table
from coterie.report import words
from coterie.segments.changes import Assessment
from coterie.segments.drift import Drift
from coterie.table.display import share_text
from coterie.table.wording import counted, shortened

if TYPE_CHECKING:
    from coterie.api.refreshing import Refreshed

_MOST_COLUMNS = 8


def print_assignment(found: Assessment, folder: Path, labelled: str) -> None:
    read = f"Assigned {counted(found.rows, 'row')} from {shortened(found.source, 80)}."
    print_reading(read, {}, found.notes)
    rows = [["#", "Rows", "Share", "When fitted", "Name"]]
    for i, name in enumerate(found.model.names):
        shares = map(share_text, [found.shares[i], found.fitted_shares[i]])
        rows.append([str(i + 1), f"{found.tally.census.sizes[i]:,}", *shares, shortened(name, 200)])
    print_table(rows)
    click.echo()
    print_drift(found.drift, *words.drift_verdict(found.drift, found.rows))
    print_files(folder, labelled, "model.json", "summary.json")


def print_drift(drift: Drift, title: str, meaning: str) -> None:
    click.secho(f"{title}.", bold=True, fg="yellow" if drift else "green")
    paragraph(meaning)
    if drift.segments.drifted:
        paragraph(f"Of these rows, {drift.segments.text}.", "  - ")
    drifted = [shift for shift in drift.columns if shift.drifted]
    for shift in drifted[:_MOST_COLUMNS]:
        paragraph(f"{shortened(shift.name)}: {shift.text}.", "  - ")
    if more := drifted[_MOST_COLUMNS:]:
        paragraph(f"And {counted(len(more), 'more column')}, listed in the report.", "  - ")
    click.echo()


def print_refresh(result: "Refreshed", folder: Path) -> None:
    found, renewal = result.findings, result.renewal
    read = f"Refitted on {counted(found.rows, 'row')} from {shortened(found.source, 80)}."
    print_reading(read, {}, (*found.reading_notes, *found.preparation_notes))
    rows = [["#", "Rows", "Share", "Was", "Stayed", "Stability", "Name"]]
    flow = renewal.flow
    for s, was, stayed in zip(found.segments, renewal.old_shares, flow.stayed, strict=True):
        shares = [share_text(s.size / found.rows), share_text(was)]
        shares.append(words.floor_share(stayed) if stayed >= 0 else "-")
        stability = words.floor_share(s.stability)
        rows.append([str(s.id), f"{s.size:,}", *shares, stability, shortened(s.name, 200)])
    print_table(rows)
    click.echo()
    for sentence in words.kept_sentences(renewal):
        paragraph(sentence)
    for caution in found.cautions:
        paragraph(caution, "Note: ")
    click.echo()
    print_drift(renewal.drift, *words.drift_verdict(renewal.drift, found.rows, refitted=True))
    others = ["model.json", "summary.json", *["moves.csv"] * bool(renewal.moves)]
    print_files(folder, result.file_name, *others)
