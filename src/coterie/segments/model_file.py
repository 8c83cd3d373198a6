"""model.json, which docs/model.md describes. Every version that was released must stay readable."""

from typing import Any, get_args

import numpy as np

from coterie.segments.census import Census
from coterie.segments.model import Model, Prototypes, Training
from coterie.segments.options import MOST_SEGMENTS
from coterie.table.fields import Field, check_version, document_text
from coterie.table.preparation import Preparation
from coterie.table.preparation_file import preparation_entries, read_preparation
from coterie.table.roles import RoleName
from coterie.table.rollup_file import read_roll_up, roll_up_entry
from coterie.table.scaling import Scale

FORMAT = "coterie-model"
VERSION = 1

# Version 1's own lists: they must not follow what later releases can fit.
_METHODS = (
    "kmeans",
    "ward",
    "single",
    "complete",
    "average",
    "weighted",
    "centroid",
    "median",
    "divisive",
)
_VERDICTS = ("natural", "repeatable", "unstable")
_FURTHEST = 1e150  # so that squares are finite


def model_text(model: Model) -> str:
    training, census, prototypes = model.training, model.training.census, model.prototypes
    segments = [
        {
            "id": i + 1,
            "name": name,
            "centre": model.centres[i],
            "prototypes": prototypes.points[prototypes.segments == i] if prototypes else None,
            "size": census.sizes[i],
            "stability": training.stability[i],
            "known": census.known[:, i],
            "means": np.nan_to_num(census.means[:, i]),
            "levels": [counts[i] for counts in census.levels],
        }
        for i, name in enumerate(model.names)
    ]
    document: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "segments": segments,
        "method": model.method,
        "agreement_with_tree": prototypes.agreement if prototypes else None,
        "roll_up": model.roll_up and roll_up_entry(model.roll_up),
        **preparation_entries(model.preparation),
        "far": model.far,
        "training": {
            "columns": training.roles,
            **{
                n: getattr(training, n)
                for n in ("scale", "weight", "amount", "verdict", "converged")
            },
            "edges": census.edges,
            "above": census.above,
        },
    }
    return document_text(document)


def read_model(document: Field) -> Model:
    check_version(document, FORMAT, VERSION)
    preparation = read_preparation(document)
    segments = sorted(document["segments"].items(1, MOST_SEGMENTS), key=lambda s: s["id"].whole(1))
    if [segment["id"].whole() for segment in segments] != list(range(1, len(segments) + 1)):
        raise document["segments"].wrong(f"must have the ids 1 to {len(segments)}, each once")

    def points(entries: list[Field]) -> np.ndarray:
        width = len(preparation.sources)
        return np.array([entry.numbers(width, -_FURTHEST, _FURTHEST) for entry in entries])

    method, prototypes = document["method"].choice(*_METHODS), None
    if method != "kmeans":
        own = [segment["prototypes"].items(1) for segment in segments]
        prototypes = Prototypes(
            points([point for entries in own for point in entries]),
            np.repeat(np.arange(len(own)), list(map(len, own))),
            document["agreement_with_tree"].number(0, 1),
        )
    return Model(
        method=method,
        roll_up=document["roll_up"].optional(lambda entry: read_roll_up(entry, preparation)),
        preparation=preparation,
        centres=points([segment["centre"] for segment in segments]),
        names=tuple(_segment_name(segment["name"]) for segment in segments),
        far=document["far"].number(0),
        prototypes=prototypes,
        training=_read_training(document["training"], segments, preparation),
    )


def _segment_name(entry: Field) -> str:
    if not entry.text().strip() or "\0" in entry.text():
        raise entry.wrong("must be a name that can be seen")
    return entry.text()


def _read_training(entry: Field, segments: list[Field], preparation: Preparation) -> Training:
    return Training(
        roles={name: role.choice(*get_args(RoleName)) for name, role in entry["columns"].entries()},
        scale=entry["scale"].choice(*get_args(Scale)),
        weight=entry["weight"].optional(Field.name),
        amount=entry["amount"].optional(Field.name),
        verdict=entry["verdict"].choice(*_VERDICTS),
        converged=entry["converged"].flag(),
        stability=tuple(segment["stability"].number(0, 1) for segment in segments),
        census=_read_census(entry, segments, preparation),
    )


def _read_census(entry: Field, segments: list[Field], preparation: Preparation) -> Census:
    numbers, categories = len(preparation.numbers), preparation.categories
    sizes = np.array([segment["size"].whole() for segment in segments])
    known = np.array([segment["known"].counts(numbers) for segment in segments]).T
    means = np.array([segment["means"].numbers(numbers) for segment in segments]).T
    edges = [own.numbers(len(own.items())) for own in entry["edges"].items(numbers, numbers)]
    pairs = zip(entry["above"].items(numbers, numbers), edges, strict=True)
    above = [counts.counts(len(own)) for counts, own in pairs]
    lists = [segment["levels"].items(len(categories), len(categories)) for segment in segments]
    levels = [
        np.array([own[position].counts(len(recipe.levels) + 2) for own in lists])
        for position, recipe in enumerate(categories)
    ]
    fall = [np.diff([total, *own]) for total, own in zip(known.sum(axis=1), above, strict=True)]
    if (
        not sizes.any()
        or (known > sizes).any()
        or any((counts.sum(axis=1) != sizes).any() for counts in levels)
        or any((steps > 0).any() for steps in fall)
        or any((own[1:] <= own[:-1]).any() for own in edges)
    ):
        raise entry.wrong("and the segments' counts do not add up")
    with np.errstate(over="ignore"):
        sums = np.nan_to_num(means * known)
    return Census(sizes, known, sums, tuple(edges), tuple(above), tuple(levels))
