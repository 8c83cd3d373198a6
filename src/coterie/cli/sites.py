"""`coterie sites`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coterie.cli import options as shared
from coterie.cli.running import run_and_save

if TYPE_CHECKING:
    from coterie.api.sites import SitePlan

_MOST_LINES = 30


@click.command(no_args_is_help=True)
@click.argument("table")
@click.option("--k", "-k", type=int, required=True, metavar="N", help="How many new sites.")
@click.option("--lat", metavar="COL", help="Latitude, such as 40.7, 40.7 N or 40°42'N.")
@click.option("--lon", metavar="COL", help="Longitude. Usual headings are found unasked.")
@click.option("--x", metavar="COL", help="With --y, for points on a plane.")
@click.option("--y", metavar="COL")
@click.option("--demand", metavar="COL", help="How much each point counts. Default: equally.")
@click.option(
    "--objective",
    type=click.Choice(["mean", "worst", "squared"], False),
    default="mean",
    help="The distance to shorten; squared is k-means. Default: mean.",
)
@click.option(
    "--fixed",
    "--existing",
    "fixed",
    metavar="TABLE",
    help='Outlets that stay, beside the N new sites: a file, or "LAT,LON;LAT,LON".',
)
@click.option("--candidates", metavar="TABLE", help="The only places where a site may go.")
@click.option("--within", metavar="KM", help="Show the share served within this: 5, 800m or 3mi.")
@click.option("--id", metavar="COL", help="What names each point.")
@shared.output("sites")
@shared.undated_reading
@shared.seed
@shared.n_jobs
def sites(table: str, out: Path | None, force: bool, **options: Any) -> None:
    """Choose where to put outlets that serve the points in TABLE.

    Writes sites.csv, the points with their site and distance, report.html and summary.json.
    """
    job, page = "coterie.api.sites:sites", "coterie.report.sites"
    _print_plan(*run_and_save(job, [table], out, force, options, suffix="sites", page=page))


def _print_plan(result: "SitePlan", folder: Path) -> None:
    from coterie.cli.terminal import paragraph, print_files, print_reading, print_table
    from coterie.report.sites import position_texts, reading_sentence
    from coterie.studies.sites.findings import distance_text
    from coterie.table.display import share_text
    from coterie.table.wording import shortened

    found = result.findings
    distance, position = partial(distance_text, curved=found.curved), position_texts(found)
    print_reading(reading_sentence(found), {}, found.notes)
    click.secho(f"{found.verdict[0]}.", bold=True, fg="green" if found.helps else "yellow")
    paragraph(found.verdict[1])
    paragraph(
        f"Mean {distance(found.mean)}, worst {distance(found.worst)}; "
        f"{share_text(found.within_share)} of the demand is within {distance(found.within)}."
    )
    click.echo()
    rows = [["#", *(("Lat", "Lon") if found.curved else "xy"), "Points", "Demand", "Mean", "Worst"]]
    rows[0].append("Place")
    for s in found.sites[-_MOST_LINES:] if found.k < _MOST_LINES else found.sites[:_MOST_LINES]:
        place = f"{'near ' * bool(s.name and not s.listed)}{shortened(s.name)}"
        figures = f"{s.points:,}", share_text(s.share), distance(s.mean), distance(s.worst)
        place += " (fixed)" * s.fixed
        rows.append([str(s.id), *position(s), *figures, place.strip()])
    print_table(rows)
    if len(found.sites) > _MOST_LINES:
        click.echo(f"  All {len(found.sites):,} are in sites.csv.")
    click.echo()
    for caution in found.cautions:
        paragraph(caution, "Note: ")
    print_files(folder, result.file_name, "sites.csv", "summary.json")
