"""The files in reference/version_1 must never be written again: users have others like them."""

import copy
import datetime
import json
import math
import random
from pathlib import Path

import polars as pl
import pytest

from coterie import load

SAVED = Path(__file__).parents[1] / "reference" / "version_1"
EXPECTED = json.loads((SAVED / "labels.json").read_text())
SEEDS = range(60)
ODD_VALUES = [None, True, 0, -1, 2, 0.5, 1e308, -1e308, 1e-320, 10**30, math.nan, "", "x", "\0"]
ODD_VALUES += ["9999-12-31", "Spend", "recency", "\ud800", [], [[]], [0], ["x"], {}, {"x": 1}]


def document(name):
    return json.loads((SAVED / f"{name}.json").read_text("utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_a_version_1_file_gives_the_labels_that_it_always_has(name):
    assigned = load(SAVED / f"{name}.json").assign(SAVED / EXPECTED[name]["table"])
    assert assigned.labels.tolist() == EXPECTED[name]["labels"]
    assert list(assigned.names.values()) == [own["name"] for own in document(name)["segments"]]


def features_by_the_manual(model, row):
    for step in model["numbers"]:
        text = (row[step["column"]] or "lots").strip("$%").replace(",", "")
        if text == "lots":
            yield None
            continue
        if step["format"]["kind"] == "date":
            x = step["reference_day"] + 719_163 - datetime.date.fromisoformat(text).toordinal()
        else:
            x = float(text) / (100 if step["format"]["hundredths"] else 1)
        if step["log_scale"]:
            x = math.copysign(math.log1p(abs(x) / step["log_scale"]), x)
        x = min(max((x - step["mean"]) / step["deviation"], step["low"]), step["high"])
        yield x * step["weight"] ** 0.5
    for step in model["categories"]:
        value = (row[step["column"]] or "").lower()
        yield from ((value == level) * step["weight"] ** 0.5 for level in step["levels"])


@pytest.mark.parametrize("name", ["kmeans", "ward"])
def test_those_labels_follow_from_the_manual(name):
    model, labels = document(name), []
    points = [(s["id"], p) for s in model["segments"] for p in s["prototypes"] or [s["centre"]]]
    for row in pl.read_csv(SAVED / "customers.csv", infer_schema=False).iter_rows(named=True):
        own = list(features_by_the_manual(model, row))
        squares = [
            (sum((x - c) ** 2 for x, c in zip(own, point, strict=True) if x is not None), label)
            for label, point in points
        ]
        labels.append(min(squares)[1])
    assert labels == EXPECTED[name]["labels"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace('"version": 1', '"version": 2'), "newer coterie"),
        (lambda text: text.replace('"numbers"', '"nombres"'), "numbers is missing"),
        (lambda text: text.replace('"centre": [', '"centre": [1, '), r"segments\[0\].centre has"),
        (lambda text: text.replace('"deviation": ', '"deviation": -'), "must be above 0"),
        (lambda text: text.replace('"id": 2', '"id": 1'), "ids 1 to 7"),
        (lambda text: text.replace("Zoë", '"Zoë"'), "not valid JSON at line 7"),
        (lambda text: text[:2000], "not valid JSON"),
        (lambda text: "", "is empty"),
        (lambda text: "[" * 100_000, "is not a model"),
        (lambda text: '{"rows": 1000}', "is not a model"),
    ],
)
def test_a_damaged_file_is_refused_with_the_place(tmp_path, damage, message):
    text = (SAVED / "kmeans.json").read_text("utf-8")
    (tmp_path / "model.json").write_text(damage(text), "utf-8")
    with pytest.raises(ValueError, match=message):
        load(tmp_path)


def places(value):
    keys = list(value) if isinstance(value, dict) else range(min(2, len(value)))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize("name", EXPECTED)
def test_any_edit_ends_in_labels_or_a_clear_error(name, tmp_path):
    whole, path = document(name), tmp_path / "model.json"
    cells = pl.read_csv(SAVED / EXPECTED[name]["table"], infer_schema=False)
    for seed in SEEDS:
        rng, edited = random.Random(seed), copy.deepcopy(whole)
        holder, key = rng.choice(list(places(edited)))
        if rng.random() < 0.1:
            del holder[key]
        else:
            holder[key] = rng.choice(ODD_VALUES)
        path.write_text(json.dumps(edited))
        try:
            assigned = load(path).assign(cells)
        except ValueError as error:
            refusal = error
        else:
            assert set(assigned.labels) <= set(assigned.names), seed
            assert assigned.summary["rows"] == len(assigned)
            assert assigned.report()
            continue
        assert str(refusal).endswith((".", "?")), seed
        assert any(word in str(refusal) for word in ("model", "--")), seed
