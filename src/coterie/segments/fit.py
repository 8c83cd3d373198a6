"""A whole segmentation: table in; model, labels and findings out."""

from dataclasses import dataclass, replace

import numpy as np

from coterie.compute import progress
from coterie.segments.all_rows import AllRows
from coterie.segments.assign import Placement, locate
from coterie.segments.census import take_census
from coterie.segments.clustering import Clustering, cluster
from coterie.segments.description import describe, totals_in_memory
from coterie.segments.findings import Findings
from coterie.segments.inputs import Inputs, prepare_table
from coterie.segments.micro_clusters import require_exact_range
from coterie.segments.model import Model, Training
from coterie.segments.options import (
    Options,
    command_line,
)
from coterie.segments.profile import Grouping
from coterie.segments.rolling import Rolled, roll_up
from coterie.selection.choice import KChoice
from coterie.selection.methods import check_method
from coterie.table.opening import as_stream
from coterie.table.preparation import prepare
from coterie.table.read import Table
from coterie.table.reading import Reading
from coterie.table.wording import find_name

_MOST_ORDERINGS = 4


@dataclass(frozen=True)
class Fitted:
    table: Table
    model: Model
    placement: Placement | Reading  # for a stream, what it takes to place each batch again
    choice: KChoice
    findings: Findings

    def named(self, names: tuple[str, ...]) -> "Fitted":
        return replace(
            self, model=replace(self.model, names=names), findings=self.findings.named(names)
        )


def fit_segments(table: Table, options: Options) -> Fitted:
    check_method(options.method)
    command = command_line("segment", table, options.arguments())
    rolled = roll_up(table, options)
    table, options = _fit_for_method(rolled.table, options), rolled.options
    rolled = replace(rolled, table=table)
    inputs = prepare_table(table, options, formats=rolled.formats)
    if not table.stream:
        return conclude(rolled, inputs, cluster(inputs.features, inputs.weights, options), command)

    weight = options.weight and find_name(options.weight, table.cells.columns)
    rest = AllRows(table.stream, inputs, weight)
    if options.scale == "standard" and rest.count > table.cells.height:
        features = prepare(rest.standardised(), inputs.typed.columns, options.n_jobs)
        rest = AllRows(table.stream, inputs := replace(inputs, features=features), weight)
    clustering = cluster(inputs.features, inputs.weights, options, rest=rest)
    for _ in range(_MOST_ORDERINGS):
        fitted = conclude(rolled, inputs, clustering, command, rest)
        order = np.argsort([-segment.size for segment in fitted.findings.segments], kind="stable")
        if (np.diff(order) > 0).all():
            break
        # Ties go to the earlier centre, so a new order must be counted afresh.
        clustering = clustering.in_order(order)
    return fitted


def _fit_for_method(table: Table, options: Options) -> Table:
    """An exact tree takes a table in memory, and micro-clusters take a stream."""
    if options.micro_clusters:
        return as_stream(table, options.n_jobs)
    if options.method != "kmeans":
        if table.rows == table.cells.height:
            table = replace(table, stream=None)
        require_exact_range(table, options.method)
    return table


def conclude(
    rolled: Rolled,
    inputs: Inputs,
    clustering: Clustering,
    command: str,
    rest: AllRows | None = None,
) -> Fitted:
    """Describe the segments, and make their model. With `rest`, `inputs` are only a sample."""
    progress.report("Describing the segments", 0)
    model = _unnamed_model(rolled, inputs, clustering)
    outliers = inputs.features.extreme | (clustering.distances > model.far)
    placement = Placement(clustering.segments, clustering.distances, outliers)
    segments, k = clustering.segments, len(clustering.centres)
    unsampled = np.setdiff1d(np.arange(k), segments[clustering.choice.rows])
    firsts = np.array([np.argmax(segments == segment) for segment in unsampled], np.intp)
    grouping = Grouping(segments, k, inputs.weights, np.union1d(clustering.choice.rows, firsts))
    if rest:
        totals = rest.totals(model)
    else:
        totals = totals_in_memory(
            model, inputs, clustering, grouping, outliers, rolled.options.n_jobs
        )
    findings = describe(rolled, inputs, clustering, placement, grouping, totals, model, command)
    model = replace(
        model,
        names=tuple(segment.name for segment in findings.segments),
        training=replace(model.training, census=totals.census),
    )
    placed = rest.reading if rest else placement
    return Fitted(rolled.table, model, placed, clustering.choice, findings)


def _unnamed_model(rolled: Rolled, inputs: Inputs, clustering: Clustering) -> Model:
    features, centres, prototypes = inputs.features, clustering.centres, clustering.prototypes
    options, placed = rolled.options, clustering.segments
    if prototypes:
        placed = locate(features, centres, prototypes, options.n_jobs)[0]
    weight, amount = (
        name and find_name(name, rolled.table.cells.columns)
        for name in (options.weight, options.amount)
    )
    training = Training(
        roles={name: role.name for name, role in inputs.typed.roles.items()},
        scale=options.scale,
        weight=weight,
        amount=amount,
        verdict=clustering.choice.verdict,
        converged=clustering.converged,
        stability=tuple(np.nan_to_num(clustering.stability).tolist()),
        census=take_census(features.preparation, inputs.typed.columns, placed, len(centres)),
    )
    return Model(
        method=options.method,
        roll_up=rolled.recipe,
        preparation=features.preparation,
        centres=centres,
        names=(),
        far=_far_distance(clustering.distances),
        prototypes=prototypes,
        training=training,
    )


def _far_distance(distances: np.ndarray) -> float:
    """Tukey's outer fence, kept clear of the bulk where most distances are alike."""
    lower, median, upper, most = np.quantile(distances, [0.25, 0.5, 0.75, 0.95])
    return float(max(upper + 3 * (upper - lower), 1.5 * median, 1.1 * most))
