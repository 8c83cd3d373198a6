"""A whole segmentation: table in; model, labels and findings out."""

from dataclasses import dataclass, replace

import numpy as np

from coterie.compute import progress
from coterie.compute.threads import Team
from coterie.segments.assign import Placement, locate
from coterie.segments.census import take_census
from coterie.segments.clustering import Clustering, cluster
from coterie.segments.examples import Examples, map_rows
from coterie.segments.findings import Findings, Segment
from coterie.segments.inputs import Inputs, prepare_table
from coterie.segments.model import Model, Training
from coterie.segments.names import find_traits, name_segments
from coterie.segments.notes import cautions, gap_notes
from coterie.segments.options import (
    Options,
    command_line,
)
from coterie.segments.profile import ColumnProfile, Grouping, profile_column
from coterie.segments.rolling import Rolled, roll_up
from coterie.segments.rules import find_rules
from coterie.selection.choice import KChoice
from coterie.selection.methods import check_method
from coterie.table.columns import Quantity
from coterie.table.read import Table
from coterie.table.schema import TypedTable
from coterie.table.wording import find_name, quoted

_NAMED_LEAVES = 40


@dataclass(frozen=True)
class Fitted:
    table: Table
    model: Model
    placement: Placement
    choice: KChoice
    findings: Findings

    def named(self, names: tuple[str, ...]) -> "Fitted":
        return replace(
            self, model=replace(self.model, names=names), findings=self.findings.named(names)
        )


def fit_segments(table: Table, options: Options) -> Fitted:
    check_method(options.method)
    rolled = roll_up(table, options)
    inputs = prepare_table(rolled.table, rolled.options, formats=rolled.formats)
    clustering = cluster(inputs.features, inputs.weights, rolled.options)
    return conclude(rolled, inputs, clustering, command_line("segment", table, options.arguments()))


def conclude(rolled: Rolled, inputs: Inputs, clustering: Clustering, command: str) -> Fitted:
    """Describe the segments, and make their model."""
    progress.report("Describing the segments", 0)
    features, centres, prototypes = inputs.features, clustering.centres, clustering.prototypes
    far = _far_distance(clustering.distances)
    outliers = features.extreme | (clustering.distances > far)
    placement = Placement(clustering.segments, clustering.distances, outliers)
    findings = _describe(rolled, inputs, clustering, placement, command)
    placed = clustering.segments
    if prototypes:
        placed = locate(features, centres, prototypes, rolled.options.n_jobs)[0]
    training = Training(
        roles={name: role.name for name, role in findings.roles.items()},
        scale=rolled.options.scale,
        weight=findings.weight,
        amount=findings.amount,
        verdict=clustering.choice.verdict,
        converged=clustering.converged,
        stability=tuple(segment.stability for segment in findings.segments),
        census=take_census(features.preparation, inputs.typed.columns, placed, len(centres)),
    )
    model = Model(
        method=findings.method,
        roll_up=rolled.recipe,
        preparation=features.preparation,
        centres=centres,
        names=tuple(segment.name for segment in findings.segments),
        far=far,
        prototypes=prototypes,
        training=training,
    )
    return Fitted(rolled.table, model, placement, clustering.choice, findings)


def _far_distance(distances: np.ndarray) -> float:
    """Tukey's outer fence, kept clear of the bulk where most distances are alike."""
    lower, median, upper, most = np.quantile(distances, [0.25, 0.5, 0.75, 0.95])
    return float(max(upper + 3 * (upper - lower), 1.5 * median, 1.1 * most))


def _describe(
    rolled: Rolled, inputs: Inputs, clustering: Clustering, placement: Placement, command: str
) -> Findings:
    table, options = rolled.table, rolled.options
    typed, features, weights = inputs.typed, inputs.features, inputs.weights
    segments, k = placement.segments, len(clustering.centres)
    firsts = [np.argmax(segments == segment) for segment in range(k)]
    grouping = Grouping(segments, k, weights, np.union1d(clustering.choice.rows, firsts))
    profiles = _profiles(typed, grouping, options.n_jobs)
    examples = Examples(table.cells, typed, grouping)
    amount = options.amount and find_name(options.amount, table.cells.columns)
    traits = [find_traits(profiles, segment) for segment in range(k)]
    sizes, masses = np.bincount(segments, minlength=k), grouping.totals()
    leading = [profile.name for profile in profiles[:2] if not profile.described]
    amount_shares = _amount_shares(typed, amount, grouping)
    described = tuple(
        Segment(
            id=i + 1,
            name=name,
            generated_name=name,
            size=int(sizes[i]),
            share=float(masses[i] / masses.sum()),
            amount_share=amount_shares[i],
            stability=float(np.nan_to_num(clustering.stability[i])),
            silhouette=float(clustering.silhouette[i]),
            withinss=float(clustering.squares.withinss[clustering.squares.labels == i].sum()),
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
    if len(dendrogram.rows) <= _NAMED_LEAVES:
        leaves = tuple(examples.label(int(row)) for row in dendrogram.rows)
        dendrogram = replace(dendrogram, names=leaves)
    return Findings(
        source=table.name,
        rows=len(segments),
        roll_up=rolled.summary,
        method=options.method,
        scale=options.scale,
        weight=options.weight and find_name(options.weight, table.cells.columns),
        amount=amount,
        command=command,
        roles=typed.roles,
        reading_notes=(*table.notes, *typed.notes),
        preparation_notes=(*inputs.notes, *gap_notes(profiles, options)),
        k_was_given=options.counts()[0] is not None or options.height is not None,
        cautions=cautions(typed, profiles, clustering, options),
        segments=described,
        profiles=tuple(profiles),
        rules=tuple(
            find_rules(typed.clustered, [p for p in profiles if not p.described], grouping)
        ),
        outliers=int(placement.outliers.sum()),
        furthest=examples.furthest(placement.outliers, placement.distances),
        map=map_rows(features, typed, clustering.centres, grouping),
        dendrogram=dendrogram,
        surveyed_segments=segments[clustering.choice.rows],
        converged=clustering.converged,
        totss=clustering.squares.totss,
        tot_withinss=clustering.squares.tot_withinss,
        betweenss=clustering.squares.betweenss,
        ward_agreement=clustering.ward_agreement,
        ward_same_share=clustering.ward_same_share,
        rule_agreement=clustering.prototypes.agreement if clustering.prototypes else None,
    )


def _profiles(typed: TypedTable, grouping: Grouping, n_jobs: int | None) -> list[ColumnProfile]:
    def profile(name: str) -> ColumnProfile:
        return profile_column(typed.columns[name], typed.roles[name].name == "describe", grouping)

    names = [name for name in typed.columns if typed.roles[name].name not in ("id", "ignored")]
    with Team(n_jobs if len(grouping.segments) > 20_000 else 1) as team:
        profiles = team.map(profile, names)
    return sorted(profiles, key=lambda p: (p.described, -round(p.separation, 9), p.name))


def _amount_shares(typed: TypedTable, amount: str | None, grouping: Grouping) -> list[float | None]:
    if not amount:
        return [None] * grouping.k
    column = typed.columns[amount]
    assert isinstance(column, Quantity)
    totals = grouping.totals(np.nan_to_num(column.values))
    if totals.sum() == 0:
        raise ValueError(f"{quoted(amount)} adds up to 0, so it has no shares. Drop --amount.")
    return (totals / totals.sum()).tolist()
