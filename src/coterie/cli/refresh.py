"""`coterie refresh`."""

from pathlib import Path
from typing import Any

import click

from coterie.cli import options as shared
from coterie.cli.running import run_and_save


@click.command(no_args_is_help=True)
@click.argument("model")
@click.argument("table")
@click.option("--previous", metavar="TABLE", help="Last period's labelled table, to see who moved.")
@click.option("--id", metavar="COL", help="What names a row in both. Default: the model's id.")
@shared.output("refreshed")
@shared.as_of
@shared.reading
@shared.seed
@shared.n_jobs
def refresh(model: str, table: str, out: Path | None, force: bool, **options: Any) -> None:
    """Refit MODEL on TABLE, keeping each segment's number and name.

    MODEL is a model.json or its folder. Writes the labelled table, report.html, summary.json and a
    new model.json; with --previous, also moves.csv.
    """
    job, page = "coterie.api.refreshing:refresh", "coterie.report.refreshed"
    result, folder = run_and_save(
        job, [model, table], out, force, options, suffix="refreshed", page=page
    )
    from coterie.cli.changes import print_refresh

    print_refresh(result, folder)
