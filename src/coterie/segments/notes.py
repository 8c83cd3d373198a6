"""What a reader should be told about a segmentation, beyond how its table was read."""

import shlex

import numpy as np

from coterie.segments.clustering import Clustering
from coterie.segments.findings import Dendrogram
from coterie.segments.options import Options
from coterie.segments.profile import ColumnProfile
from coterie.table.read import Table
from coterie.table.roles import REPEATED_ID, Role
from coterie.table.scaling import rating_columns
from coterie.table.schema import TypedTable
from coterie.table.wording import counted, listed, quoted


def cautions(
    typed: TypedTable, profiles: list[ColumnProfile], clustering: Clustering, options: Options
) -> tuple[str, ...]:
    """Reasons why these may not be the segments that the user wants."""
    return (
        *_transaction_notes(typed.roles),
        *_rating_notes(typed, profiles, options),
        *_fit_notes(clustering, options),
    )


def gap_notes(profiles: list[ColumnProfile], options: Options) -> list[str]:
    gapped = [p for p in profiles if p.gaps and p.quantiles is not None and not p.described]
    if not gapped:
        return []
    where = listed(f"{quoted(p.name)} ({counted(p.gaps, 'row')})" for p in gapped)
    treatment = (
        "Those rows were kept, and measured on the columns that they have."
        if options.method == "kmeans"
        else "To build the tree, each took the value of a similar row."
    )
    return [f"Blanks in {where}. {treatment}"]


def sampling_notes(table: Table, dendrogram: Dendrogram, options: Options) -> list[str]:
    notes = []
    if table.rows > table.cells.height:
        notes.append(
            "The table was read in batches. Roles, preparation, the choice of k, the rules, "
            f"ranges and examples come from a uniform sample of {table.cells.height:,} rows. "
            f"Centres, sizes, averages, sums of squares and labels come from all {table.rows:,}."
        )
    if options.micro_clusters:
        notes.append(
            f"The tree is not that of the rows: it joins {len(dendrogram.rows):,} k-means "
            "micro-clusters, weighted by size, and each row follows its micro-cluster."
        )
    return notes


def _rating_notes(typed: TypedTable, profiles: list[ColumnProfile], options: Options) -> list[str]:
    """A hint, where the segments mostly sort those who rate everything high from the rest."""
    ratings = [] if options.centre_rows or options.ratings else rating_columns(typed.clustered)
    if len(ratings) < 5:
        return []
    effects = np.array([p.measures[0].effects for p in profiles if p.name in ratings])
    if (effects.mean(axis=0) ** 2).sum() < 0.6 * (effects**2).mean(axis=0).sum():
        return []
    return [
        "The segments differ mostly in how high they rate everything. To group rows by what they "
        "rate above their own average, pass --centre-rows."
    ]


def _transaction_notes(roles: dict[str, Role]) -> list[str]:
    repeating = [quoted(name) for name, role in roles.items() if role.reason == REPEATED_ID]
    if not repeating or len(repeating) < sum(role.name == "id" for role in roles.values()):
        return []
    key = shlex.quote(next(name for name, role in roles.items() if role.reason == REPEATED_ID))
    return [
        f"Values of {listed(repeating)} repeat, so these rows look like transactions. Each row "
        f"was segmented by itself; for one row each, pass --per {key}, "
        "with --date and --amount if the rows are purchases."
    ]


def _fit_notes(clustering: Clustering, options: Options) -> list[str]:
    notes, sizes = list(clustering.choice.notes), np.bincount(clustering.segments)
    if not clustering.converged:
        notes.append("k-means stopped before it converged, so borders may be slightly off.")
    if (filled := np.count_nonzero(sizes)) < clustering.choice.k:
        notes.append(f"The rows fill only {filled} of the {clustering.choice.k} segments.")
    if options.method not in ("kmeans", "ward") and sizes.max() >= 0.9 * sizes.sum():
        notes.append(
            "Nearly all rows are in one segment, because this method split off outliers first. "
            "For even segments, try --method ward."
        )
    return notes
