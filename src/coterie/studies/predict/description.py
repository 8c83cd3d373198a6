"""Naming the segments, and saying what moves the prediction in each."""

import numpy as np

from coterie.compute.samples import sample_rows
from coterie.estimators.segmented.scores import auc, score
from coterie.segments.names import find_traits, name_segments
from coterie.segments.profile import Grouping, profile_column
from coterie.studies.predict.columns import Material, rows_of
from coterie.studies.predict.findings import Driver, Part
from coterie.studies.predict.trial import Trial
from coterie.table.columns import BLANK, NO_AND_YES, Category, Column
from coterie.table.display import Display, display_for

_SAMPLE_ROWS = 20_000
_MOST_DRIVERS = 12
_FEWEST_TO_COMPARE = 10


def describe_segments(material: Material, trial: Trial, segments: np.ndarray) -> tuple[Part, ...]:
    """`segments` are those of the rows with a known target."""
    y, classes, k = material.target.y, len(material.target.labels), len(trial.parts.models)
    names = ["All rows"]
    if k > 1:
        grouping = Grouping(segments, k, None, sample_rows(len(y), _SAMPLE_ROWS))
        profiles = [
            profile_column(rows_of(column, material.target.known), False, grouping)
            for column in material.predictors
            if column.name in material.segment_on
        ]
        names = name_segments([find_traits(profiles, segment) for segment in range(k)])

    def judged(outputs: np.ndarray, own: np.ndarray) -> float:
        if classes:
            return score(outputs[own], y[own], classes).value
        return float(np.sqrt(np.mean((outputs[own, 0] - y[own]) ** 2)))

    return tuple(
        Part(
            names[segment],
            int((own := segments == segment).sum()),
            float(y[own].mean()) if classes <= 2 else np.nan,
            k > 1 and trial.parts.models[segment] is None,
            judged(trial.single, own),
            judged(trial.held_out, own),
        )
        for segment in range(k)
    )


def describe_classes(material: Material, trial: Trial) -> tuple[Part, ...]:
    labels, y = material.target.labels, material.target.y
    return tuple(
        Part(
            label,
            int(np.sum(y == code)),
            np.nan,
            False,
            auc(trial.single[:, code], y == code).value,
            auc(trial.held_out[:, code], y == code).value,
        )
        for code, label in enumerate(labels if len(labels) > 2 else ())
    )


def find_drivers(material: Material, trial: Trial, segments: np.ndarray) -> tuple[Driver, ...]:
    """The columns that move the prediction most, each as one slope over all of its features."""
    if len(material.target.labels) > 2:
        return ()
    sample, parts = sample_rows(len(segments), _SAMPLE_ROWS), trial.parts
    columns = {c.name: rows_of(c, material.target.known[sample]) for c in material.predictors}
    inputs, sources = trial.encoding.rows(columns).inputs, np.array(trial.encoding.sources)
    views = [(parts.overall, np.ones(len(sample), bool))]
    if len(parts.models) > 1:
        models = [parts.overall if model is None else model for model in parts.models]
        views += [(model, segments[sample] == i) for i, model in enumerate(models)]

    ranked, skewed = [], {own.column for own in trial.encoding.tamed.numbers if own.log_scale}
    for name, column in columns.items():
        own = np.flatnonzero(sources == name)
        pushes = [inputs[rows][:, own] @ model[own, 0] for model, rows in views]
        sway = sum(len(push) * push.var() for push in pushes if len(push))
        label, step, values = _contrast(column, name in skewed, pushes, [rows for _, rows in views])
        effects = [
            _slope(values[rows], push) for push, (_, rows) in zip(pushes, views, strict=True)
        ]
        ranked.append((sway, Driver(label, step, np.array(effects))))
    ranked.sort(key=lambda entry: -entry[0])
    return tuple(driver for sway, driver in ranked[:_MOST_DRIVERS] if sway > 0)


def _contrast(
    column: Column, skewed: bool, pushes: list[np.ndarray], views: list[np.ndarray]
) -> tuple[str, str, np.ndarray]:
    """What to compare: a number a step higher, or a category's most telling level."""
    if isinstance(column, Category):
        telling = np.zeros(len(column.keys))
        for push, rows in zip(pushes, views, strict=True):
            if len(push):
                telling += np.bincount(column.codes[rows], push - push.mean(), len(telling)) ** 2
        level = 1 if column.keys in NO_AND_YES else int(telling.round(6).argmax())
        filled = [i for i, key in enumerate(column.keys) if key != BLANK]
        level = filled[0] if len(filled) == 1 else level
        return column.name, f"is {column.labels[level]}", (column.codes == level).astype(float)
    known = column.values[~np.isnan(column.values)]
    low, high = np.quantile(known, [0.16, 0.84]) if len(known) else (0, 0)
    if skewed and low > 0 and not column.is_date:  # no one step suits both its ends
        return column.name, "doubled", np.log2(np.where(column.values > 0, column.values, np.nan))
    spread = (high - low) / 2 or (known.std() if len(known) else 0)
    step = float(f"{spread or 1:.1g}")
    step = max(step, 1) if not (known % 1).any() else step
    if column.is_date:
        return column.name, f"{step:,.0f} days later", column.values / step
    display = display_for(column, known)
    display = Display() if display.kind == "year" else display
    return column.name, f"+{display(step, exact=True)}", column.values / step


def _slope(values: np.ndarray, pushes: np.ndarray) -> float:
    known = ~np.isnan(values)
    values, pushes = values[known], pushes[known]
    if not len(values) or np.count_nonzero(values != np.median(values)) < _FEWEST_TO_COMPARE:
        return np.nan
    values = values - values.mean()
    return float(values @ pushes / (values @ values))
