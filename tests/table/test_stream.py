"""A table that is read in batches has the rows of the same table read whole."""

import gzip

import numpy as np
import polars as pl
import pytest

from coterie.table.budget import budget_for
from coterie.table.opening import open_table
from coterie.table.read import read_table
from tests.made_tables import three_kinds

pytestmark = pytest.mark.usefixtures("small_budget")

NOTES = [
    "plain",
    'a 12" pipe',
    "one, two",
    "first\nsecond",
    '"quoted"',
    "",
    "Café crème",
    "x\n\n,y",
]


def noted(rows=9_000):
    frame = three_kinds(rows)[0]
    return frame.with_columns(note=np.random.default_rng(0).choice(NOTES, rows))


def with_line(text, at, line):
    lines = text.splitlines(keepends=True)
    return "".join([*lines[:at], line, *lines[at:]])


def plain(**options):
    return three_kinds(9_000)[0].write_csv(**options)


SAVED = {
    "plain": lambda: plain().encode(),
    "no last break": lambda: plain().rstrip().encode(),
    "Windows": lambda: noted().write_csv(line_terminator="\r\n").encode("utf-8-sig"),
    "old Mac": lambda: plain(line_terminator="\r").encode(),
    "breaks and quotes in cells": lambda: noted().write_csv().encode(),
    "all quoted": lambda: noted().write_csv(quote_style="always").encode(),
    "bare inch marks": lambda: plain().replace(",pro", ',pro 12"').encode(),
    "semicolons": lambda: plain(separator=";", decimal_comma=True).encode(),
    "gzip": lambda: gzip.compress(noted().write_csv().encode(), 1),
    "UTF-16": lambda: noted().write_csv(separator="\t").encode("utf-16"),
    "cp1252": lambda: noted().write_csv().encode("cp1252"),
    "cp1252 only late": lambda: (plain() + "z,1500,30,0.1,Café crème\n").encode("cp1252"),
    "title and total": lambda: f"Sales\nby hand\n\n{plain()}Total,1,2,3,\n\n".encode(),
    "no header": lambda: three_kinds(15_000)[0][:, 1:4].write_csv(include_header=False).encode(),
    "header again": lambda: with_line(plain(), 5_000, plain().split()[0] + "\n").encode(),
    "blank line": lambda: with_line(plain(), 5_000, "\n").encode(),
    "short row": lambda: with_line(plain(), 5_000, "z,1500,30\n").encode(),
    "long row": lambda: with_line(plain(), 5_000, "z,1500,30,0.1,pro,more\n").encode(),
}


def all_rows(table):
    assert len(table.stream.lengths) > 2
    return pl.concat(table.stream.each("", lambda batch: batch))


@pytest.mark.parametrize("way", SAVED)
def test_text_has_the_same_rows_in_batches(tmp_path, way):
    (path := tmp_path / "table.csv").write_bytes(SAVED[way]())
    whole, table = read_table(path), open_table(path)
    assert all_rows(table).equals(whole.cells)
    assert table.cells.equals(whole.cells[table.stream.positions])
    assert table.needs_bom == whole.needs_bom
    assert bool(table.notes) == bool(whole.notes)


@pytest.mark.parametrize("row_group_size", [70, 100_000])
def test_parquet_keeps_its_types(tmp_path, row_group_size):
    frame = noted().with_columns(
        pl.col("plan").cast(pl.Categorical),
        day=pl.col("visits").cast(pl.Date),
        cents=pl.col("spend").cast(pl.Decimal(12, 2)),
        tags=pl.concat_list("visits"),
    )
    frame.write_parquet(path := tmp_path / "t.parquet", row_group_size=row_group_size)
    assert all_rows(open_table(path)).equals(frame)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_folder_a_pattern_and_a_list_are_one_table(tmp_path, kind):
    frame = three_kinds(1_100)[0].select("name", "plan", pl.col("visits").cast(pl.String))
    parts = [*frame.iter_slices(100), frame.clear()]
    paths = [tmp_path / f"part-{number}.{kind}" for number in range(len(parts))]
    for number, (part, path) in enumerate(zip(parts, paths, strict=True)):
        getattr(part.select(part.columns[:: -1 if number % 2 else 1]), f"write_{kind}")(path)
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / f"part-12.{kind}").touch()
    for source in (tmp_path, tmp_path / f"*.{kind}", paths):
        assert all_rows(open_table(source)).equals(frame)
        assert read_table(source).cells.equals(frame)


def test_folders_named_for_a_value_give_a_column(tmp_path):
    frame = three_kinds(3_000)[0]
    for (plan,), part in frame.group_by("plan"):
        (folder := tmp_path / f"plan={plan}").mkdir()
        part.drop("plan").write_parquet(folder / "0.parquet")
    assert all_rows(open_table(tmp_path)).sort("name").equals(frame)


def test_files_of_different_tables_are_refused(tmp_path):
    frame = three_kinds()[0]
    frame.write_parquet(tmp_path / "a.parquet")
    frame.drop("margin").write_parquet(tmp_path / "b.parquet")
    with pytest.raises(ValueError, match=r"only one has .margin"):
        open_table(tmp_path)


def test_a_damaged_file_is_named(tmp_path):
    noted().write_parquet(path := tmp_path / "t.parquet")
    path.write_bytes(path.read_bytes()[:-100])
    (packed := tmp_path / "t.csv.gz").write_bytes(SAVED["gzip"]()[:-100])
    for file in (path, packed):
        with pytest.raises(ValueError, match=file.name):
            open_table(file)


def test_a_file_that_changes_between_passes_is_refused(tmp_path):
    noted().write_parquet(path := tmp_path / "t.parquet")
    table = open_table(path)
    noted(8_000).write_parquet(path)
    with pytest.raises(ValueError, match="changed while"):
        all_rows(table)


@pytest.mark.parametrize(
    ("text", "size"), [("2GB", 2e9), ("1.5 g", 1.5e9), ("512MiB", 2**29), (3e9, 3e9), (10**8, 1e8)]
)
def test_a_budget_is_read_with_its_unit(text, size):
    assert budget_for(text, 1).total == size


@pytest.mark.parametrize("text", ["2", "500", "lots", "-1GB", "0GB", ""])
def test_an_unclear_budget_is_refused(text):
    with pytest.raises(ValueError, match="with its unit"):
        budget_for(text, 1)
