"""From a table and the user's options to each row's standing, and all that is said of it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from coterie.compute import progress
from coterie.compute.blas import serial_products
from coterie.compute.samples import sample_rows
from coterie.segments.options import command_line
from coterie.studies.peers import description, verdict
from coterie.studies.peers.context import Context, gather_material
from coterie.studies.peers.findings import Candidate, Findings
from coterie.studies.peers.groups import benchmarks, form_groups
from coterie.studies.peers.likeness import expected, places
from coterie.studies.peers.measure import Measure
from coterie.studies.peers.nearest import nearest_peers
from coterie.studies.peers.options import PeerOptions
from coterie.studies.peers.standing import Standing, find_standing
from coterie.studies.peers.trial import Trial, Try, run_trial
from coterie.table.read import Table
from coterie.table.wording import counted

_MOST_DOTS = 1_500
_MISMATCH = 2  # standard deviations of the gaps


@dataclass(frozen=True)
class Study:
    table: Table  # after any roll-up
    standing: Standing
    names: pl.Series
    nearest: np.ndarray
    well_matched: np.ndarray
    findings: Findings


@serial_products()
def study_peers(table: Table, options: PeerOptions) -> Study:
    material = gather_material(table, options)
    context, measure, shared = material.context, material.measure, options.shared
    _check_sizes(int(measure.counts.sum()), options)
    order = _own_order(context)
    counts = measure.counts[order]
    trial = run_trial(context, order[counts], measure.values, options)

    progress.report("Forming the groups", 0)
    k = options.k or (trial.best.k if trial.fairer else 1)
    X = places(context, order, trial.best.likeness, trial.factors)
    own = form_groups(X, counts, k, bool(options.k), options.min_size, shared.seed, shared.n_jobs)
    back = np.argsort(order)
    labels, nearest = (
        own[back],
        np.append(order, -1)[nearest_peers(X, own, counts, shared.n_jobs)][back],
    )
    relative = trial.floor is not None and k > 1
    standing = find_standing(measure, labels, relative, options.lower_is_better)
    matched = _well_matched(context, trial, measure, labels)

    progress.report("Describing the groups", 0)
    names = description.row_names(material)
    factors = description.describe_factors(context, trial, measure) if trial.fairer else ()
    leading = [context.columns[place] for place in trial.factors.columns[: len(factors)]]
    idle = [column for column in context.columns if all(column is not own for own in leading)]
    groups = description.describe_groups(leading or idle, measure, labels)
    known = np.flatnonzero(~np.isnan(measure.values))
    ranks = standing.ranks_before, standing.ranks_after
    dots = order[counts][sample_rows(int(counts.sum()), _MOST_DOTS)]

    def candidate(own: Try) -> Candidate:
        return Candidate(own.k, own.explained, own.noise(trial.overall))

    ladder = [own for own in trial.tries if own.likeness == trial.best.likeness]
    findings = Findings(
        source=table.name,
        rows=len(labels),
        ranked=len(known),
        measure=measure.name,
        display=measure.display,
        lower_is_better=options.lower_is_better,
        relative=standing.relative,
        min_size=options.min_size,
        fairer=trial.fairer,
        verdict=verdict.verdict(trial, len(groups), measure.name, options),
        best=candidate(trial.best),
        candidates=tuple(map(candidate, [trial.overall, *ladder])),
        likeness=verdict.likeness_text(trial),
        factors=factors,
        idle=tuple(column.name for column in idle),
        restating=tuple(own.column for own in material.restatements),
        groups=groups,
        typical_gaps=_typical_gaps(measure, standing),
        top_tenth=_top_tenth(*(own[known] for own in ranks)),
        lists=description.list_rows(measure, standing, names, nearest, matched),
        dots=np.column_stack([own[dots] for own in (standing.benchmarks, measure.values, *ranks)]),
        roles=material.roles,
        notes=(*material.notes, *verdict.notes(trial, measure, groups)),
        cautions=(*material.cautions, *verdict.cautions(measure, names, matched)),
        command=command_line("peers", table, options.arguments()),
    )
    return Study(material.table, standing, names, nearest, matched, findings)


def _check_sizes(count: int, options: PeerOptions) -> None:
    if options.k and options.k * options.min_size > count:
        raise ValueError(
            f"{options.k} groups of {options.min_size} need {options.k * options.min_size:,} "
            f"rows, and the measure is known in {counted(count, 'row')}. Lower --k or --min-size."
        )


def _own_order(context: Context) -> np.ndarray:
    """An order from the values alone, so that sorting or renaming changes no start or fold."""
    numbers, levels = np.hsplit(context.X, [context.numbers])
    key = np.sin(numbers + 1).sum(axis=1) + levels @ np.sqrt(levels.mean(axis=0))
    return np.lexsort((levels @ np.cos(np.arange(levels.shape[1])), key.round(9)))


def _well_matched(
    context: Context, trial: Trial, measure: Measure, labels: np.ndarray
) -> np.ndarray:
    """False where context alone would set a row far above or below its peers."""
    if not trial.fairer or not len(trial.factors.columns):
        return np.ones(len(labels), bool)
    own = expected(context.X, trial.factors)
    apart = own - benchmarks(labels, own, measure.counts)
    # Within sound groups the regression may be wrong, so it counts as far as the gaps bear it out.
    gaps, ours = trial.y - benchmarks(labels[trial.rows], trial.y), apart[trial.rows]
    apart = np.abs(apart) * np.clip(gaps @ ours / (ours @ ours or 1), 0, 1)
    return apart <= _MISMATCH * np.sqrt(max(trial.factors.error, np.mean(apart**2) * 2))


def _typical_gaps(measure: Measure, standing: Standing) -> tuple[float, float]:
    values = measure.values[measure.counts]
    overall = values - benchmarks(np.zeros(len(values), np.intp), values)
    return float(np.median(np.abs(overall))), float(
        np.median(np.abs(standing.gaps[measure.counts]))
    )


def _top_tenth(before: np.ndarray, after: np.ndarray) -> tuple[int, int]:
    top = before <= (tenth := max(1, round(len(before) / 10)))
    return int(top.sum()), int((after[top] <= max(tenth, top.sum())).sum())
