"""The findings of a report, from a clustering and the totals of its rows."""

from dataclasses import replace

import numpy as np

from coterie.compute.threads import Team
from coterie.segments.assign import Placement
from coterie.segments.clustering import Clustering
from coterie.segments.examples import Examples, map_rows
from coterie.segments.findings import Findings, Segment
from coterie.segments.inputs import Inputs
from coterie.segments.model import Model
from coterie.segments.names import find_traits, name_segments
from coterie.segments.notes import cautions, gap_notes, sampling_notes
from coterie.segments.profile import ColumnProfile, Grouping, column_totals, profile_column
from coterie.segments.rolling import Rolled
from coterie.segments.rules import find_rules
from coterie.segments.totals import Totals
from coterie.table.schema import TypedTable
from coterie.table.wording import quoted

_NAMED_LEAVES = 40
_THREADED_ROWS = 20_000


def totals_in_memory(
    model: Model,
    inputs: Inputs,
    clustering: Clustering,
    grouping: Grouping,
    outliers: np.ndarray,
    n_jobs: int | None,
) -> Totals:
    columns, squares, k = inputs.typed.columns, clustering.squares, grouping.k
    with Team(n_jobs if len(outliers) > _THREADED_ROWS else 1) as team:
        totals = team.map(lambda column: column_totals(column, grouping), columns.values())
    return Totals(
        sizes=np.bincount(grouping.segments, minlength=k),
        masses=grouping.masses,
        withinss=np.bincount(squares.labels, squares.withinss, k),
        betweenss=squares.betweenss,
        outliers=int(outliers.sum()),
        columns=dict(zip(columns, totals, strict=True)),
        census=model.training.census,
        notes=inputs.typed.notes,
    )


def describe(
    rolled: Rolled,
    inputs: Inputs,
    clustering: Clustering,
    placement: Placement,
    grouping: Grouping,
    totals: Totals,
    model: Model,
    command: str,
) -> Findings:
    table, options, training = rolled.table, rolled.options, model.training
    typed, features, segments, k = inputs.typed, inputs.features, placement.segments, grouping.k
    profiles = _profiles(typed, grouping, totals, options.n_jobs)
    examples = Examples(table, typed, grouping)
    traits = [find_traits(profiles, segment) for segment in range(k)]
    leading = [profile.name for profile in profiles[:2] if not profile.described]
    weights = inputs.weights
    amount_shares = _amount_shares(totals, training.amount)
    described = tuple(
        Segment(
            id=i + 1,
            name=name,
            generated_name=name,
            size=int(totals.sizes[i]),
            share=float(totals.masses[i] / totals.masses.sum()),
            amount_share=amount_shares[i],
            stability=training.stability[i],
            silhouette=float(clustering.silhouette[i]),
            withinss=float(totals.withinss[i]),
            traits=tuple(traits[i]),
            typical=examples.typical(
                i, placement.distances, [t.column for t in traits[i][:2]] or leading
            ),
        )
        for i, name in enumerate(
            name_segments(traits, bool(rolled.recipe and rolled.recipe.purchases))
        )
    )
    dendrogram = clustering.dendrogram
    if len(dendrogram.rows) <= _NAMED_LEAVES and not options.micro_clusters:
        leaves = tuple(examples.label(int(row)) for row in dendrogram.rows)
        dendrogram = replace(dendrogram, names=leaves)
    return Findings(
        source=table.name,
        rows=table.rows,
        sampled_rows=len(segments),
        weighing_rows=len(segments) if weights is None else int(np.count_nonzero(weights)),
        micro_clusters=len(dendrogram.rows) if options.micro_clusters else None,
        roll_up=rolled.summary,
        method=options.method,
        scale=options.scale,
        weight=training.weight,
        amount=training.amount,
        command=command,
        roles=typed.roles,
        reading_notes=(*table.notes, *totals.notes),
        preparation_notes=(
            *inputs.notes,
            *gap_notes(profiles, options),
            *sampling_notes(table, dendrogram, options),
        ),
        k_was_given=options.counts()[0] is not None or options.height is not None,
        cautions=cautions(typed, profiles, clustering, options),
        segments=described,
        profiles=tuple(profiles),
        rules=tuple(
            find_rules(typed.clustered, [p for p in profiles if not p.described], grouping)
        ),
        outliers=totals.outliers,
        furthest=examples.furthest(placement.outliers, placement.distances),
        map=map_rows(features, typed, clustering.centres, grouping),
        dendrogram=dendrogram,
        surveyed_segments=segments[clustering.choice.rows],
        converged=clustering.converged,
        totss=float(totals.withinss.sum() + totals.betweenss),
        tot_withinss=float(totals.withinss.sum()),
        betweenss=totals.betweenss,
        ward_agreement=clustering.ward_agreement,
        ward_same_share=clustering.ward_same_share,
        rule_agreement=clustering.prototypes.agreement if clustering.prototypes else None,
    )


def _profiles(
    typed: TypedTable, grouping: Grouping, totals: Totals, n_jobs: int | None
) -> list[ColumnProfile]:
    def profile(name: str) -> ColumnProfile:
        described = typed.roles[name].name == "describe"
        return profile_column(typed.columns[name], described, grouping, totals.columns[name])

    names = [name for name in typed.columns if typed.roles[name].name not in ("id", "ignored")]
    with Team(n_jobs if len(grouping.segments) > _THREADED_ROWS else 1) as team:
        profiles = team.map(profile, names)
    return sorted(profiles, key=lambda p: (p.described, -round(p.separation, 9), p.name))


def _amount_shares(totals: Totals, amount: str | None) -> list[float | None]:
    if not amount:
        return [None] * len(totals.sizes)
    sums = totals.columns[amount].sums[:, 1]
    if sums.sum() == 0:
        raise ValueError(f"{quoted(amount)} adds up to 0, so it has no shares. Drop --amount.")
    return (sums / sums.sum()).tolist()
