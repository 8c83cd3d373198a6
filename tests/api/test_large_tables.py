"""A table that is streamed, or held by Dask, is segmented as it would be in memory."""

import errno
import json
import os
import socket
import sys
from itertools import pairwise

import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn.metrics import adjusted_rand_score

import coterie
from coterie.cli.main import coterie as command
from coterie.compute import dask_parts, progress
from coterie.table import write_stream
from coterie.table.budget import Budget
from tests.made_tables import sales_lines, three_kinds

pytestmark = pytest.mark.usefixtures("small_budget")

ROWS, NUMBERS = 12_000, ["spend", "visits", "margin"]


@pytest.fixture
def frame():
    """Sorted, so that the first rows are no sample. Groups overlap, and some cells are blank."""
    frame, rng = three_kinds(ROWS)[0], np.random.default_rng(1)
    margin = pl.Series(frame["margin"] + rng.normal(0, 0.1, ROWS).round(2)).round(2)
    blanks = pl.Series(rng.random(ROWS) < 0.02)
    spend = (frame["spend"] + rng.normal(0, 600, ROWS)).round(2)
    frame = frame.with_columns(spend=spend, margin=margin.set(blanks, None))
    return frame.with_columns(weight=rng.integers(0, 4, ROWS)).sort("spend")


def saved(frame, folder, kind="parquet"):
    getattr(frame, f"write_{kind}")(path := folder / f"table.{kind}")
    return path


def written(folder):
    path = next(folder.glob("segments.*"))
    return pl.read_csv(path) if path.suffix == ".csv" else pl.read_parquet(path)


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_every_row_is_written_and_counted(tmp_path, frame, kind):
    path, out = saved(frame, tmp_path, kind), tmp_path / "out"
    result = coterie.segment(path, 3, ignore=["weight"], out=out)
    rows, summary = written(out), json.loads((out / "summary.json").read_text())
    assert rows.select(frame.columns).equals(frame)
    assert (summary["rows"], summary["sampled_rows"]) == (ROWS, 2_000)
    sizes = np.bincount(rows["segment"])[1:].tolist()
    assert sizes == sorted(sizes, reverse=True) == [s["size"] for s in summary["segments"]]
    assert summary["outliers"] == rows["outlier"].sum()
    means = rows.group_by("segment").agg(pl.col(NUMBERS).mean()).sort("segment")
    np.testing.assert_allclose(result.profile[NUMBERS], means[NUMBERS])
    assert "sample of 2,000 rows" in (out / "report.html").read_text()
    assert np.array_equal(result.labels, rows["segment"])
    assert np.array_equal(result.table["segment"], rows["segment"])
    assert np.array_equal(result.assign(frame).labels, rows["segment"])
    assert (
        adjusted_rand_score(result.labels, coterie.segment(frame, 3, ignore=["weight"]).labels)
        > 0.97
    )


@pytest.mark.parametrize("weight", [None, "weight"])
def test_sums_of_squares_are_those_of_all_rows(tmp_path, frame, weight):
    frame = frame.drop_nulls()
    options = {"use": NUMBERS, "scale": "standard", "weight": weight}
    result = coterie.segment(saved(frame, tmp_path), 4, **options)
    X, weights = frame[NUMBERS].to_numpy(), frame["weight"].to_numpy() if weight else None
    whole = coterie.segment(frame, 4, **options).summary
    assert result.summary["totss"] == pytest.approx(whole["totss"], rel=1e-9)
    assert result.summary["tot_withinss"] == pytest.approx(whole["tot_withinss"], rel=1e-3)
    X = X / np.sqrt(np.cov(X.T, aweights=weights, ddof=0).diagonal())
    squares = coterie.metrics.sums_of_squares(X, result.labels, weights)
    share = result.summary["betweenss"] / result.summary["totss"]
    assert share == pytest.approx(squares.betweenss / squares.totss, rel=1e-9)


def test_threads_do_not_change_a_streamed_model(tmp_path, frame):
    path = saved(frame, tmp_path)
    one, three = (coterie.segment(path, 4, n_jobs=n)._model.centres for n in (1, 3))
    assert np.array_equal(one, three)


def test_assign_streams_to_the_same_labels_and_summary(tmp_path, frame):
    fitted = coterie.segment(frame, 3)
    changed = frame.with_columns(plan=frame["plan"].scatter(ROWS - 5, "new"))
    whole = fitted.assign(changed)
    result = fitted.assign(saved(changed, tmp_path, "csv"), out=tmp_path / "out")
    assert np.array_equal(written(tmp_path / "out")["segment"], whole.labels)
    assert result.notes == whole.notes
    assert not result.drift


def test_lines_are_rolled_up_in_batches(tmp_path):
    lines, options = sales_lines(900), {"per": "customer", "date": "day", "amount": "value"}
    streamed = coterie.segment(saved(lines, tmp_path), 3, **options)
    assert np.array_equal(streamed.labels, coterie.segment(lines, 3, **options).labels)


def test_a_tree_needs_micro_clusters_to_be_asked_for(tmp_path):
    frame, kinds = three_kinds(ROWS)
    path, options = saved(frame, tmp_path), {"method": "ward", "use": NUMBERS, "memory": "1MB"}
    with pytest.raises(ValueError, match="--micro-clusters"):
        coterie.segment(path, 3, **options)
    for source in (path, frame):
        result = coterie.segment(source, 3, micro_clusters=100, **options)
        assert np.array_equal(result.labels, kinds)
        assert np.array_equal(result.assign(frame).labels, kinds)
        assert result.summary["micro_clusters"] == 100
        assert "micro-clusters" in result.report()


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_ctrl_c_in_mid_write_leaves_the_old_output(tmp_path, monkeypatch, frame, kind):
    result, out = coterie.segment(saved(frame, tmp_path, kind), 3), tmp_path / "out"
    result.save(out)
    before, encode = {file: file.read_bytes() for file in out.iterdir()}, write_stream._encode

    def failing(blank, adding, cells, index):
        if index == 3:
            raise KeyboardInterrupt
        return encode(blank, adding, cells, index)

    monkeypatch.setattr(write_stream, "_encode", failing)
    for folder in (out, tmp_path / "new"):
        with pytest.raises(KeyboardInterrupt):
            result.rename(list("abc")).save(folder, force=True)
    assert {file: file.read_bytes() for file in out.iterdir()} == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", f"table.{kind}"]


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_a_disk_that_fills_leaves_no_output(tmp_path, monkeypatch, frame, kind, whole):
    resource, path = pytest.importorskip("resource"), saved(frame, tmp_path, kind)
    monkeypatch.setattr(Budget, "holds", lambda *_: whole)
    result, limits = coterie.segment(path, 3), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large") as raised:
            result.save(tmp_path / "out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert raised.value.errno == errno.EFBIG
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_workers_read_and_write_the_files(tmp_path, cluster, frame, kind):
    frame.write_parquet(tmp_path / "table.parquet", row_group_size=1_000)
    frame.write_csv(tmp_path / "table.csv")
    path, out = tmp_path / f"table.{kind}", tmp_path / "out"
    where = ["--scheduler", cluster.scheduler_address, "--out", str(out), "--force"]
    local = coterie.segment(path, 3).labels
    for job in (["segment", str(path), "--k", "3"], ["assign", str(out), str(path)]):
        assert CliRunner().invoke(command, job + where, catch_exceptions=False).exit_code == 0
        assert written(out).select(frame.columns).equals(frame)
        assert np.array_equal(written(out)["segment"], local)


def uneven(frame):
    rows = frame.to_pandas()
    edges = [0, 0, 7, 5_000, 5_000, 11_000, ROWS]
    parts = [rows.iloc[start:stop] for start, stop in pairwise(edges)]
    return dd.from_map(lambda part: part, parts, meta=rows.iloc[:0])


def test_a_dask_frame_keeps_its_rows_and_labels_on_the_workers(tmp_path, client, frame):
    result = coterie.segment(uneven(frame), 3, out=tmp_path / "out")
    local = coterie.segment(saved(frame, tmp_path), 3)
    assert np.array_equal(result.labels.compute(), local.labels)
    assert np.array_equal(result.table["segment"].compute(), local.labels)
    assert np.array_equal(written(tmp_path / "out")["segment"], local.labels)
    assert np.array_equal(local.assign(uneven(frame)).labels.compute(), local.labels)
    array = uneven(frame)[NUMBERS].to_dask_array()
    assert coterie.segment(array, 3).summary["rows"] == ROWS


def test_a_worker_lost_in_mid_run_changes_nothing(client, frame):
    lost = []

    def kill_one(stage, done, total):
        if stage == "Settling the centres" and done == 1 and not lost:
            lost.append(min(client.run(os.getpid).values()))
            os.kill(lost[0], 9)

    calm = coterie.segment(uneven(frame), 5)
    with progress.watching(kill_one):
        shaken = coterie.segment(uneven(frame), 5)
    assert lost
    assert np.array_equal(shaken._model.centres, calm._model.centres)
    assert shaken.summary == calm.summary


def test_a_scheduler_that_does_not_answer_is_named(tmp_path, monkeypatch, frame):
    monkeypatch.setattr(dask_parts, "CONNECT_SECONDS", 0.3)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=f"No Dask scheduler answered at {address}"):
            coterie.segment(saved(frame, tmp_path), scheduler=address)


def test_without_dask_the_error_says_what_to_install(tmp_path, monkeypatch, cluster, frame):
    monkeypatch.delitem(sys.modules, dask_parts.__name__)
    monkeypatch.setitem(sys.modules, "distributed", None)
    arguments = [str(saved(frame, tmp_path)), "--scheduler", cluster.scheduler_address]
    result = CliRunner().invoke(command, ["segment", *arguments, "--out", str(tmp_path / "out")])
    assert result.exit_code == 1
    assert 'pip install "coterie[dask]"' in result.stderr
