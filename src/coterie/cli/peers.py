"""`coterie peers`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coterie.cli import options as shared
from coterie.cli.running import run_and_save

if TYPE_CHECKING:
    from coterie.studies.peers.findings import Findings

_EACH_END = 5


@click.command(no_args_is_help=True)
@click.argument("table")
@click.option("--measure", required=True, metavar="COL", help="What each row is judged on.")
@click.option("--per", metavar="COL", help="First average the rows for each value of this column.")
@click.option("--min-size", type=int, metavar="N", help="The fewest rows in a group. Default: 5.")
@click.option("--k", "-k", type=int, metavar="N", help="How many groups. Default: chosen, from 1.")
@click.option("--lower-is-better", is_flag=True, help="For costs, complaints and waiting times.")
@shared.output("peers")
@shared.columns("--use", "The context: what makes rows comparable. Default: all other columns.")
@shared.columns("--ignore", "Leave these out, such as what a manager controls.")
@shared.columns("--keep", "Use these although they seem to restate the measure.")
@click.option("--equal-weights", is_flag=True, help="Let all context columns count equally.")
@shared.columns("--id", "What names each row.")
@shared.kinds
@shared.reading
@shared.seed
@shared.n_jobs
def peers(table: str, out: Path | None, force: bool, **options: Any) -> None:
    """Judge each row of TABLE against the rows that are like it.

    Writes peers.csv, with each row's group, benchmark, gap, percentile, ranks and nearest peers,
    and groups.csv, report.html and summary.json.
    """
    job, page = "coterie.api.peers:peers", "coterie.report.peers"
    result, folder = run_and_save(job, [table], out, force, options, suffix="peers", page=page)
    _print_ranking(result.findings, folder)


def _print_ranking(found: "Findings", folder: Path) -> None:
    from coterie.cli.terminal import paragraph, print_files, print_reading, print_table
    from coterie.report.peers import gap_text, groups_sentence
    from coterie.table.display import share_text
    from coterie.table.wording import counted, quoted, shortened

    read = f"Judged {counted(found.rows, 'row')} of {shortened(found.source, 80)}"
    roles = {name: role for name, role in found.roles.items() if name != found.measure}
    print_reading(f"{read} on {quoted(found.measure)}.", roles, found.notes)
    click.secho(f"{found.verdict[0]}.", bold=True, fg="green" if found.fairer else "yellow")
    paragraph(f"{found.verdict[1]} {groups_sentence(found) * (found.k > 1)}")
    click.echo()
    if found.factors:
        rows = [[share_text(f.share), f"{shortened(f.column)}: {f.effect}"] for f in found.factors]
        print_table([["Share", "What matters"], *rows])
        click.echo()
    rows = [["Rank", "Before", shortened(found.measure, 20), "Benchmark", "Gap", "Group", "Name"]]
    for own in (*found.lists["best"][:_EACH_END], *found.lists["worst"][:_EACH_END][::-1]):
        ranks = f"{own.rank_after:,}", f"{own.rank_before:,}"
        figures = found.display(own.value), found.display(own.benchmark), gap_text(found, own)
        rows.append([*ranks, *figures, str(own.group), shortened(own.name)])
    print_table(rows)
    click.echo()
    for caution in found.cautions:
        paragraph(caution, "Note: ")
    print_files(folder, "peers.csv", "groups.csv", "summary.json")
