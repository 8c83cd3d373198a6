import datetime
import json
import zipfile

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

from coterie import segment
from coterie.api.segmentation import Segmentation
from tests.made_tables import awkward_table, three_kinds

FRAME, KINDS = three_kinds()
ADDED = ["segment", "segment_name", "distance", "outlier"]


@pytest.fixture(scope="module")
def result():
    return segment(FRAME, 3)


@pytest.fixture(scope="module")
def awkward():
    return segment(awkward_table(), 3)


def test_pandas_in_gives_pandas_out_and_both_segment_columns_are_kept():
    frame = FRAME.to_pandas().set_index("name").assign(segment="old")
    result = segment(frame, 3)
    assert list(result.table) == [*list(frame)[:-1], "segment_input", *ADDED]
    assert result.table.index.equals(frame.index)
    assert result.table["segment"].tolist() == KINDS.tolist()
    assert result.profile.loc[1, "size"] == 75
    assert "segment_name" not in frame


def test_a_saved_folder(result, tmp_path):
    folder = result.save(tmp_path / "new" / "out")
    names = sorted(path.name for path in folder.iterdir())
    assert names == ["model.json", "report.html", "segments.csv", "summary.json"]
    assert pl.read_csv(folder / "segments.csv").equals(result.table)
    summary = json.loads((folder / "summary.json").read_text())
    assert (summary["rows"], summary["k"], summary["converged"]) == (150, 3, True)
    assert [s["size"] for s in summary["segments"]] == [75, 50, 25]
    assert summary["columns"]["plan"] == "category"


def test_force_replaces_only_the_results(result, tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(FileExistsError, match="--force"):
        result.save(tmp_path)
    result.save(tmp_path, force=True)
    assert (tmp_path / "mine.txt").read_text() == "mine"
    assert len(list(tmp_path.iterdir())) == 5


def test_the_input_is_never_replaced(tmp_path):
    FRAME.write_csv(tmp_path / "segments.csv")
    with pytest.raises(FileExistsError, match="is the input"):
        segment(tmp_path / "segments.csv", 3, out=tmp_path, force=True)
    assert pl.read_csv(tmp_path / "segments.csv").equals(FRAME)


def test_a_failure_leaves_nothing_new_and_the_old_whole(result, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("No space left")

    (tmp_path / "model.json").write_text("old")
    monkeypatch.setattr(Segmentation, "report", full_disk)
    for folder in (tmp_path, tmp_path / "a" / "b"):
        with pytest.raises(OSError, match="No space"):
            result.save(folder, force=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_formulas_stay_text_in_csv_and_signed_numbers_stay_as_typed(awkward, tmp_path):
    path = awkward.save(tmp_path / "out") / "segments.csv"
    cells = pl.read_csv(path, infer_schema=False)
    assert not any(text.startswith("=") for text in [*cells.columns, *cells.to_numpy().ravel()])
    assert cells["id"][2] == "'=SUM(A1) 2"
    assert cells["rating"].equals(awkward_table()["rating"])
    np.testing.assert_array_equal(awkward.assign(path).labels, awkward.labels)


def test_excel_gives_excel_with_types_kept_and_no_formulas(tmp_path):
    import xlsxwriter

    days = [datetime.date(2024, 1, 1 + row % 28) for row in range(150)]
    frame = FRAME.with_columns(name="=" + pl.col("name"), day=pl.Series(days))
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"strings_to_formulas": False}) as book:
        frame.write_excel(book)
    segment(tmp_path / "t.xlsx", 3, out=tmp_path / "out")
    written = pl.read_excel(tmp_path / "out" / "segments.xlsx")
    assert written[frame.columns].equals(frame)
    assert written["segment"].to_list() == KINDS.tolist()
    with zipfile.ZipFile(tmp_path / "out" / "segments.xlsx") as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")


def test_parquet_gives_parquet(tmp_path):
    frame = FRAME.with_columns(pl.col("plan").cast(pl.Categorical), tags=pl.concat_list("visits"))
    frame.write_parquet(tmp_path / "t.parquet")
    segment(tmp_path / "t.parquet", 3, out=tmp_path / "out")
    assert pl.read_parquet(tmp_path / "out" / "segments.parquet").drop(ADDED).equals(frame)


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize(
    "chart", ["sizes", "profile", "distribution", "map", "dendrogram", "curve", "splits"]
)
def test_each_chart_draws_on_the_given_axis_whatever_the_text(awkward, chart):
    figure = Figure(dpi=40)
    ax = figure.add_subplot()
    assert getattr(awkward.plot, chart)(ax) is ax
    assert ax.has_data()
    figure.draw_without_rendering()  # a formula in users' text would fail here


def test_a_notebook_shows_the_report(result):
    assert result._repr_html_().startswith("<iframe")
    assert result.names[1] in result._repr_html_()
    assert result.names[1] in repr(result)


def test_the_rows_that_have_weight_are_not_called_a_sample():
    frame = three_kinds()[0].with_columns(weight=np.arange(150) % 3)
    report = segment(frame, 3, weight="weight").report()
    assert "the 100 rows whose weight is above 0" in report
    assert "sample of" not in report
