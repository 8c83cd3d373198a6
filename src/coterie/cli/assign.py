"""`coterie assign`."""

from pathlib import Path
from typing import Any

import click

from coterie.cli import options as shared
from coterie.cli.running import run_and_save


@click.command(no_args_is_help=True)
@click.argument("model")
@shared.tables
@shared.output("assigned")
@shared.as_of
@shared.reading
@shared.size
@shared.n_jobs
def assign(model: str, table: str, out: Path | None, force: bool, **options: Any) -> None:
    """Give the rows of TABLE their segments from MODEL, and look for drift.

    MODEL is a model.json or its folder. Nothing is refitted, so a row always gets the same segment.
    Writes the labelled table, report.html, summary.json and a copy of the model.
    The model of `coterie predict` also gives each row its prediction.
    """
    job, page = "coterie.api.assignment:assign", "coterie.report.assigned"
    result, folder = run_and_save(
        job, [model, table], out, force, options, suffix="assigned", page=page
    )
    if hasattr(result, "predictions"):
        from coterie.cli.predict_summary import print_scored

        return print_scored(result, folder)
    from coterie.cli.changes import print_assignment

    print_assignment(result.assessment, folder, result.file_name)
