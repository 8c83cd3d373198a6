"""`assign`, `refresh` and `sql` as commands."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner

from coterie import segment
from coterie.api import results
from coterie.cli.main import coterie
from tests.databases import run_query
from tests.made_tables import three_kinds

FRAME = three_kinds()[0]
NAME = "=Zoë's <b>best</b>"


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    return segment(FRAME, 3).save(tmp_path_factory.mktemp("fitted"))


@pytest.fixture(autouse=True)
def in_a_folder_with_a_fit(fitted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(fitted, "fit")
    FRAME[:, ::-1].write_csv("next.csv", separator=";", decimal_comma=True)


def run(command):
    return CliRunner().invoke(coterie, command.split(), catch_exceptions=False)


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", ["assign", "refresh"])
def test_a_name_typed_into_the_model_reaches_every_output(command):
    model = json.loads(Path("fit/model.json").read_text())
    model["segments"][1]["name"] = NAME
    Path("fit/model.json").write_text(json.dumps(model, ensure_ascii=False), "utf-8-sig")
    assert NAME in run(f"{command} fit/model.json next.csv --out new").stdout

    labelled, before = pl.read_csv("new/segments.csv"), pl.read_csv("fit/segments.csv")
    assert labelled["segment"].equals(before["segment"])
    assert set(labelled.filter(segment=2)["segment_name"]) == {f"'{NAME}"}
    summary = json.loads(Path("new/summary.json").read_text("utf-8"))
    assert (summary["segments"][1]["name"], summary["drift"]) == (NAME, False)
    wanted = "rows k converged totss tot_withinss betweenss verdict columns"
    assert summary.keys() >= set(wanted.split())
    assert "=Zoë&#39;s &lt;b&gt;best" in Path("new/report.html").read_text("utf-8")
    rows = run_query("sqlite", FRAME, run("sql new --table rows --dialect sqlite").stdout)[1]
    assert {row[-1] for row in rows if row[-2] == 2} == {NAME}


def test_refresh_lists_the_moves_since_the_labelled_table():
    run("refresh fit next.csv --previous fit/segments.csv --id name --out new")
    assert pl.read_csv("new/moves.csv")["move"].to_list() == ["stayed"] * 150


@pytest.mark.parametrize("command", ["assign fit", "refresh fit", "segment --use spend,visits"])
def test_a_failed_run_leaves_earlier_results_whole(command, monkeypatch):
    FRAME.drop("visits").write_csv("short.csv")
    before = everything()
    done = run(f"{command} short.csv --out fit --force")
    assert (done.exit_code, done.stderr.count("\n"), '"visits"' in done.stderr) == (1, 1, True)
    assert "--force" in run(f"{command} next.csv --out fit").stderr

    def fill_the_disk(_cells, _table, path):
        path.write_text("half a ta")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(results, "write_table", fill_the_disk)
    assert "No space left" in run(f"{command} next.csv --out fit --force").stderr
    assert everything() == before


STALLING = """
import time
from coterie.api import results
from coterie.cli.main import main

def stall(cells, table, path):
    path.write_text("half a ta")
    print(flush=True)
    time.sleep(60)

results.write_table = stall
main()
"""


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_an_interrupted_run_leaves_earlier_results_whole(stop):
    before = everything()
    with subprocess.Popen(
        [sys.executable, "-c", STALLING, "assign", "fit", "next.csv", "--out", "fit", "--force"],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        process.stdout.readline()
        process.send_signal(getattr(signal, stop))
    after = everything()
    assert after.items() >= before.items()
    assert stop == "SIGKILL" or after == before
    assert run("assign fit next.csv --out fit --force").exit_code == 0
