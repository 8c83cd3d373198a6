"""`coterie predict`."""

from pathlib import Path
from typing import Any

import click

from coterie.cli import options as shared
from coterie.cli.running import run_and_save


@click.command(no_args_is_help=True)
@click.argument("table")
@click.option("--target", required=True, metavar="COL", help="The classes or numbers to predict.")
@click.option(
    "--k", "-k", type=int, metavar="N", help="How many segments. Default: chosen, from 1."
)
@click.option("--max-k", type=int, metavar="N", help="The most segments to try. Default: 8.")
@click.option("--positive", metavar="VALUE", help="Of two classes. Default: yes, or the rarer.")
@shared.output("predictions")
@shared.columns("--segment-on", "Find the segments in these columns only.")
@shared.columns("--use", "Predict from these columns only.")
@shared.columns("--ignore", "Leave these out, such as what is known only afterwards.")
@shared.columns("--keep", "Use these although they seem to give the target away.")
@shared.columns("--id", "What names each row. Rows that share it are held out together.")
@shared.kinds
@shared.reading
@shared.seed
@shared.n_jobs
def predict(table: str, out: Path | None, force: bool, **options: Any) -> None:
    """Test whether a model for each segment of TABLE beats one model for all.

    Writes the rows with their predictions, report.html, summary.json, and a model.json with which
    `coterie assign` scores new rows.
    """
    job, page = "coterie.api.prediction:predict", "coterie.report.predict"
    result, folder = run_and_save(
        job, [table], out, force, options, suffix="predictions", page=page
    )
    from coterie.cli.predict_summary import print_prediction

    print_prediction(result, folder)
