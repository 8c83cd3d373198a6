"""Scoring new rows with a saved model, and checking it against any outcomes that they hold."""

import numpy as np
import polars as pl

from coterie.compute import progress
from coterie.segments.options import Options
from coterie.studies.predict.findings import NINETY_FIVE, Quality, Scoring, Share, metric_name
from coterie.studies.predict.model import PredictiveModel
from coterie.studies.predict.quality import quality_of
from coterie.table.columns import read_category, read_quantity
from coterie.table.formats import Spelling, detect_format
from coterie.table.levels import Levels
from coterie.table.numbers import NumberFormat
from coterie.table.read import Table
from coterie.table.reading import read_columns, reading_for
from coterie.table.schema import plain_column
from coterie.table.wording import counted, listed, match_name, quoted

_FEWEST_OUTCOMES = 20
_SHIFT = 0.1  # the share of rows that must be in another segment, beyond chance, to be drift
_FALL = 0.02  # the same for the score


def score_table(
    model: PredictiveModel, table: Table, options: Options, command: str
) -> tuple[np.ndarray, np.ndarray, Scoring]:
    """Each row's segment from 0, rows × outputs, and what there is to say of them."""
    progress.report("Scoring every row", 0)
    plain, count, k = model.encoding.plain, table.cells.height, len(model.names)
    reading = reading_for(plain, table, Spelling(options.decimal, options.date_order))
    columns, flaws = read_columns(plain, reading, table.cells, options.n_jobs)
    segments, outputs = model.predict(columns, count, options.n_jobs)

    sizes, fitted = np.bincount(segments, minlength=k), np.divide(model.sizes, sum(model.sizes))
    with np.errstate(invalid="ignore"):
        means = np.bincount(segments, outputs[:, 0], k) / sizes
    means = np.full(k, np.nan) if len(model.labels) > 2 else means
    shares = zip(model.names, sizes.tolist(), sizes / count, fitted, means, strict=True)
    moved, cautions = np.abs(sizes / count - fitted).sum() / 2, []
    if moved > _SHIFT + np.sqrt(k / count):
        cautions.append(f"{moved:.0%} of rows must change segment to match the fitted mix.")
    reason, metric = (
        f"The table has no {quoted(model.target)} to check them by.",
        metric_name(model.labels),
    )
    if quality := _check(model, table, outputs):
        margin = NINETY_FIVE * quality.noise
        reason = (
            f"Where {quoted(model.target)} is known, {metric} is {quality.score:.3f} ± "
            f"{margin:.3f}. It was {model.score:.3f} on held-out rows when it was fitted."
        )
        if quality.score + 1.5 * margin + _FALL < model.score:
            cautions.append(
                "The model does clearly worse than it did. Fit it again on recent rows."
            )
    found = Scoring(
        source=table.name,
        rows=count,
        target=model.target,
        labels=model.labels,
        segments=tuple(Share(*own) for own in shares),
        quality=quality,
        fitted_score=model.score,
        drift=bool(cautions),
        verdict=(f"Scored {counted(count, 'row')}", reason),
        notes=(*table.notes, *flaws.notes(blanks=False), *_blanks(flaws.by_column("blank"))),
        cautions=tuple(cautions),
        command=command,
    )
    return segments, outputs, found


def _blanks(counts: dict[str, int]) -> list[str]:
    where = listed(f"{quoted(name)} ({counted(count, 'row')})" for name, count in counts.items())
    return [f"Blanks in {where} were predicted from the other columns."] if counts else []


def _check(model: PredictiveModel, table: Table, outputs: np.ndarray) -> Quality | None:
    if not (heading := match_name(model.target, table.cells.columns)):
        return None
    cells = plain_column(table.cells[heading])
    if model.labels:
        keys = [read_category(pl.Series([label])).keys[0] for label in model.labels]
        category, levels = read_category(cells), Levels(keys)
        codes = [keys.index(k) if k in keys else np.nan for k in map(levels.key_for, category.keys)]
        values = np.array(codes, np.float64)[category.codes]
    else:
        values = read_quantity(cells, detect_format(cells, "number") or NumberFormat()).values
    known = ~np.isnan(values)
    if known.sum() < _FEWEST_OUTCOMES or not np.ptp(values[known]):
        return None
    y = values[known].astype(np.intp if model.labels else np.float64)
    return quality_of(outputs[known], y, len(model.labels))
