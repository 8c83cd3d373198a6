import json
import shlex
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner

from coterie.cli.main import coterie
from tests.made_tables import AWKWARD_TEXTS, EXAMPLE

HOMES, PREMISES, PAYMENTS = (
    EXAMPLE.with_name(f"{name}.csv") for name in ("homes", "premises", "transactions")
)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(coterie, list(map(str, arguments)), catch_exceptions=False)


def written(folder):
    files = {path.name: path.read_text() for path in Path(folder).iterdir()}
    return files, json.loads(files["summary.json"])


def test_sites_writes_the_sites_the_points_as_typed_and_a_command_that_repeats_them():
    options = "--k", 2, "--demand", "orders", "--candidates", PREMISES, "--fixed", "52.4,-1.2"
    printed = run("sites", HOMES, *options, "--within", "2km").stdout
    files, summary = written("homes-sites")
    sites, points = (pl.read_csv(f"homes-sites/{name}.csv") for name in ("sites", "points"))

    assert sites.columns[:3] == ["site", "lat", "lon"]
    assert all(name in printed for name in sites["name"][1:])
    lines = zip(HOMES.read_text().splitlines(), files["points.csv"].splitlines(), strict=True)
    assert all(labelled.startswith(f"{typed},") for typed, labelled in lines)
    mean = points["distance_km"].dot(points["orders"]) / points["orders"].sum()
    assert summary["mean_km"] == pytest.approx(mean)
    assert files["report.html"].count("<svg") == 3
    run(*shlex.split(summary["command"])[1:], "--out", "again")
    assert written("again")[0] == files


def test_predict_writes_a_model_with_which_assign_scores_new_rows():
    payments = pl.read_csv(PAYMENTS, infer_schema=False)
    payments[:2000].write_csv("old.csv")
    payments[2000:].drop("fraud", "refunded").write_csv("new.csv")
    printed = run("predict", "old.csv", "--target", "fraud", "--max-k", 3).stdout
    files, summary = written("old-predictions")
    assert sorted(files) == ["model.json", "predictions.csv", "report.html", "summary.json"]
    assert summary["score"] > summary["single_model_score"] + 0.05
    assert f"{summary['k']} segments beat one model" in printed
    assert "SYN-" not in files["model.json"]

    assert "Scored 2,000 rows" in run("assign", "old-predictions/model.json", "new.csv").stdout
    chances = pl.read_csv("new-assigned/predictions.csv")["probability"]
    fraud = payments["fraud"][2000:] == "yes"
    assert chances.filter(fraud).mean() > 3 * chances.filter(~fraud).mean()
    assert written("new-assigned")[1]["drift"] is False


@pytest.mark.parametrize("text", [AWKWARD_TEXTS[0] + AWKWARD_TEXTS[4], AWKWARD_TEXTS[7]])
def test_users_text_stays_text(text):
    homes = pl.read_csv(HOMES)[::15].rename({"orders": text})
    homes = homes.with_columns(
        address=text + pl.col("address"),
        kind=pl.when(pl.col(text) > 5).then(pl.lit(text)).otherwise(pl.lit("plain")),
    )
    homes.write_csv("homes.csv")
    printed = run("sites", "homes.csv", "--k", 2, "--demand", text, "--out", "a").stdout
    printed += run(
        "predict", "homes.csv", "--target", "kind", "--k", 2, "--out", "b", "--keep", text
    ).stdout
    assert "\x1b[2J" not in printed
    assert all("<script" not in written(folder)[0]["report.html"] for folder in "ab")


@pytest.mark.parametrize(
    "arguments",
    [
        ("sites", HOMES, "--k", 3, "--lat", "lon", "--lon", "lat"),
        ("sites", HOMES, "--k", 3, "--fixed", "missing.csv"),
        ("predict", PAYMENTS, "--target", "payment_id"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(arguments):
    refused = run(*arguments)
    assert (refused.exit_code, len(refused.stderr.splitlines())) == (1, 1)
    assert not list(Path().iterdir())
