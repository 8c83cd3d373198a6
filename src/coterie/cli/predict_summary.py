"""What the terminal shows of a prediction, and of new rows that its model scored."""

from pathlib import Path

import click

from coterie.api.prediction import Prediction
from coterie.api.predictor import PredictedRows, Scored
from coterie.cli.terminal import paragraph, print_files, print_reading, print_table
from coterie.report.predict_words import comparison, outcome_heading, outcome_text, target_sentence
from coterie.table.display import share_text
from coterie.table.wording import shortened


def print_prediction(result: Prediction, folder: Path) -> None:
    found = result.findings
    roles = {name: role for name, role in found.roles.items() if name != found.target}
    read = f"Read {found.rows:,} rows from {shortened(found.source, 80)}. {target_sentence(found)}"
    print_reading(read, roles, found.notes)
    _print_verdict(found.verdict, "green" if found.helps else "cyan")
    print_table([[*figures, name] for name, *figures in comparison(found)])
    click.echo()
    if found.k > 1:
        rows = [["#", "Rows", shortened(outcome_heading(found), 24), "Name"]]
        for number, own in enumerate(found.segments, 1):
            name = shortened(own.name, 200) + " (uses the single model)" * own.falls_back
            rows.append([str(number), f"{own.size:,}", outcome_text(found, own.outcome), name])
        print_table(rows)
        click.echo()
    _print_ending(result, folder)


def print_scored(result: Scored, folder: Path) -> None:
    found = result.findings
    print_reading(f"Read {found.rows:,} rows from {shortened(found.source, 80)}.", {}, found.notes)
    _print_verdict(found.verdict, "yellow" if found.drift else "green")
    if len(found.segments) > 1:
        rows = [["#", "Rows", "Share", "When fitted", "Name"]]
        for number, own in enumerate(found.segments, 1):
            shares = map(share_text, (own.share, own.fitted_share))
            rows.append([str(number), f"{own.size:,}", *shares, shortened(own.name, 200)])
        print_table(rows)
        click.echo()
    _print_ending(result, folder)


def _print_verdict(verdict: tuple[str, str], colour: str) -> None:
    click.secho(f"{verdict[0]}.", bold=True, fg=colour)
    paragraph(verdict[1])
    click.echo()


def _print_ending(result: PredictedRows, folder: Path) -> None:
    for caution in result.findings.cautions:
        paragraph(caution, "Note: ")
    print_files(folder, result.file_name, "model.json", "summary.json")
