"""All that is needed to give a row its segment, and the JSON file that keeps it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from coterie.table.dates import DateFormat
from coterie.table.numbers import NumberFormat
from coterie.table.preparation import CategoryRecipe, NumberRecipe, Preparation

FORMAT = "coterie-model"
VERSION = 1


@dataclass(frozen=True)
class Prototypes:
    """Several points for each segment of a tree, whose segments need not be round."""

    points: np.ndarray
    segments: np.ndarray  # whose each point is, from 0
    agreement: float  # the share of training rows whose nearest point has the tree's segment


@dataclass(frozen=True)
class Model:
    method: str
    preparation: Preparation
    centres: np.ndarray  # segments × features
    names: tuple[str, ...]
    sizes: tuple[int, ...]
    far: float  # a row further than this from its centre is an outlier
    prototypes: Prototypes | None = None


def model_text(model: Model) -> str:
    numbers = [asdict(recipe) for recipe in model.preparation.numbers]
    for entry, recipe in zip(numbers, model.preparation.numbers, strict=True):
        entry["format"]["kind"] = "date" if isinstance(recipe.format, DateFormat) else "number"
    segments: list[dict[str, Any]] = [
        {"id": i + 1, "name": model.names[i], "size": model.sizes[i], "centre": centre.tolist()}
        for i, centre in enumerate(model.centres)
    ]
    document = {
        "format": FORMAT,
        "version": VERSION,
        "method": model.method,
        "segments": segments,
        "numbers": numbers,
        "categories": [asdict(recipe) for recipe in model.preparation.categories],
        "outliers": {"deviations": model.preparation.extreme, "distance": model.far},
    }
    if prototypes := model.prototypes:
        document["agreement_with_tree"] = prototypes.agreement
        for i, segment in enumerate(segments):
            segment["prototypes"] = prototypes.points[prototypes.segments == i].tolist()
    return json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def read_model(path: Path) -> Model:
    try:
        document = json.loads(path.read_bytes())
        version = document["version"] if document["format"] == FORMAT else None
        if version == VERSION:
            return _from_document(document)
    except (KeyError, TypeError, ValueError, AttributeError):
        version = None
    if isinstance(version, int) and version > VERSION:
        raise ValueError(f"{path} was saved by a newer coterie. Upgrade to open it.")
    raise ValueError(f"{path} is damaged, or is not a model.json that coterie wrote.")


def _from_document(document: dict[str, Any]) -> Model:
    def number(entry: dict[str, Any]) -> NumberRecipe:
        style = dict(entry["format"])
        kind = {"number": NumberFormat, "date": DateFormat}[style.pop("kind")]
        recipe = NumberRecipe(**entry | {"format": kind(**style)})
        steps = [recipe.reference_day, recipe.log_scale, recipe.low, recipe.high]
        finite = np.isfinite([recipe.mean, *(step for step in steps if step is not None)])
        if not (finite.all() and recipe.deviation > 0 and recipe.weight >= 0):
            raise ValueError("not a recipe")
        return recipe

    def category(entry: dict[str, Any]) -> CategoryRecipe:
        levels, rare = tuple(entry["levels"]), tuple(entry["rare"])
        return CategoryRecipe(entry["column"], levels, rare, float(entry["weight"]))

    def points(rows: list[list[float]]) -> np.ndarray:
        matrix = np.array(rows, np.float64).reshape(len(rows), len(preparation.sources))
        if not matrix.size or not np.isfinite(matrix).all():
            raise ValueError("not points")
        return matrix

    preparation = Preparation(
        tuple(map(number, document["numbers"])),
        tuple(map(category, document["categories"])),
        float(document["outliers"]["deviations"]),
    )
    segments, prototypes = document["segments"], None
    if "agreement_with_tree" in document:
        lists = [segment["prototypes"] for segment in segments]
        prototypes = Prototypes(
            points([point for own in lists for point in own]),
            np.repeat(np.arange(len(lists)), list(map(len, lists))),
            float(document["agreement_with_tree"]),
        )
    return Model(
        method=document["method"],
        preparation=preparation,
        centres=points([segment["centre"] for segment in segments]),
        names=tuple(str(segment["name"]) for segment in segments),
        sizes=tuple(int(segment["size"]) for segment in segments),
        far=float(document["outliers"]["distance"]),
        prototypes=prototypes,
    )
