"""All that is needed to score a row, and the JSON file that keeps it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from coterie.compute.blas import serial_products
from coterie.compute.threads import Team, spans
from coterie.estimators.segmented.linear import Linear
from coterie.estimators.segmented.parts import Parts
from coterie.studies.predict.columns import rows_of
from coterie.studies.predict.encoding import Encoding
from coterie.table.columns import Column
from coterie.table.fields import Field, check_version, document_text
from coterie.table.preparation_file import preparation_entries, read_preparation

FORMAT = "coterie-predictor"
VERSION = 1
_BLOCK_CELLS = 1_000_000
_LARGEST = 1e150


@dataclass(frozen=True)
class PredictiveModel:
    target: str
    labels: tuple[str, ...]  # as in `Target`
    encoding: Encoding
    parts: Parts
    names: tuple[str, ...]
    sizes: tuple[int, ...]
    score: float  # on held-out rows

    def predict(
        self, columns: Mapping[str, Column], count: int, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The segment of each of `count` rows, from 0, and rows × outputs."""
        return predict_rows(self.encoding, self.parts, len(self.labels), columns, count, n_jobs)


def predict_rows(
    encoding: Encoding,
    parts: Parts,
    classes: int,
    columns: Mapping[str, Column],
    count: int,
    n_jobs: int | None,
) -> tuple[np.ndarray, np.ndarray]:
    learner = Linear(classes)

    def predict(span: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        rows = encoding.rows({n: rows_of(own, np.arange(*span)) for n, own in columns.items()})
        segments = parts.segments(rows)
        return segments, parts.answers(learner, rows, segments, learner.predict)

    with Team(n_jobs) as team, serial_products():
        blocks = team.map(predict, spans(count, _BLOCK_CELLS // len(parts.overall) + 1))
    segments, outputs = zip(*blocks, strict=True)
    return np.concatenate(segments), np.concatenate(outputs)


def model_text(model: PredictiveModel) -> str:
    encoding, parts = model.encoding, model.parts
    segments = zip(model.names, model.sizes, parts.centres, parts.models, strict=True)
    return document_text(
        {
            "format": FORMAT,
            "version": VERSION,
            "target": model.target,
            "classes": model.labels,
            "score": model.score,
            "overall": parts.overall.T,
            "segments": [
                {
                    "name": name,
                    "size": size,
                    "centre": centre,
                    "model": None if own is None else own.T,
                }
                for name, size, centre, own in segments
            ],
            "plain": preparation_entries(encoding.plain),
            "tamed": preparation_entries(encoding.tamed),
            "bent": encoding.bent,
            "gapped": encoding.gapped,
            "segment_on": encoding.segment_on,
        }
    )


def read_model(document: Field) -> PredictiveModel:
    check_version(document, FORMAT, VERSION)
    encoding, labels = _read_encoding(document), document["classes"].texts()
    if len(labels) == 1 or len(set(labels)) < len(labels):
        raise document["classes"].wrong("must be empty, or name two classes or more, each once")
    outputs, inputs = len(labels) if len(labels) > 2 else 1, len(encoding.sources) + 1

    def coefficients(entry: Field) -> np.ndarray:
        rows = [row.numbers(inputs, -_LARGEST, _LARGEST) for row in entry.items(outputs, outputs)]
        return np.ascontiguousarray(np.transpose(rows))

    segments = document["segments"].items(1)
    centres = [own["centre"].numbers(len(encoding.axes), -_LARGEST, _LARGEST) for own in segments]
    models = tuple(own["model"].optional(coefficients) for own in segments)
    return PredictiveModel(
        target=document["target"].name(),
        labels=labels,
        encoding=encoding,
        parts=Parts(np.array(centres), coefficients(document["overall"]), models),
        names=tuple(own["name"].name() for own in segments),
        sizes=tuple(own["size"].whole(1) for own in segments),
        score=document["score"].number(high=1),
    )


def _read_encoding(document: Field) -> Encoding:
    plain, tamed = (read_preparation(document[key]) for key in ("plain", "tamed"))
    numbers = [[recipe.column for recipe in own.numbers] for own in (plain, tamed)]
    if numbers[0] != numbers[1] or set(plain.sources) != set(tamed.sources):
        raise document["tamed"].wrong('must have the columns of "plain"')

    def among(key: str, names: list[str], least: int) -> tuple[str, ...]:
        return tuple(item.choice(*dict.fromkeys(names)) for item in document[key].items(least))

    bent, gapped = (among(key, numbers[0], 0) for key in ("bent", "gapped"))
    return Encoding(plain, tamed, bent, gapped, among("segment_on", tamed.sources, 1))
