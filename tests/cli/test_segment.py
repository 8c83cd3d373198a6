import json
import os
import shlex
import signal
import subprocess
import sys
from dataclasses import fields

import pytest
from click.testing import CliRunner

from coterie.cli.main import coterie
from coterie.cli.segment import segment
from coterie.segments.options import Options
from coterie.selection.methods import METHODS
from tests.made_tables import EXAMPLE, awkward_table, three_kinds

COMMAND = [sys.executable, "-m", "coterie", "segment"]


@pytest.fixture(autouse=True)
def in_a_folder_with_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    three_kinds()[0].write_csv("my table.csv")


def run(*arguments):
    return CliRunner().invoke(coterie, ["segment", *arguments], catch_exceptions=False)


def test_each_run_takes_a_new_folder_and_prints_roles_and_segments(tmp_path):
    first, second = run("my table.csv"), run("my table.csv", "--k", "2")
    assert "my table-segments-2" in second.stdout
    summary = json.loads((tmp_path / "my table-segments" / "summary.json").read_text())
    assert summary["k"] == 3
    assert "Numbers:        spend, visits, margin" in first.stdout
    assert all(segment["name"] in first.stdout for segment in summary["segments"])


def test_the_reported_command_makes_the_same_files(tmp_path):
    options = "--k 2..4 --use spend --use visits,plan --column-weights plan=0.5 --seed 3"
    run("my table.csv", *options.split(), "--out", "a")
    command = json.loads((tmp_path / "a" / "summary.json").read_text())["command"]
    run(*shlex.split(command)[2:], "--out", "b")
    for file in (tmp_path / "a").iterdir():
        assert file.read_bytes() == (tmp_path / "b" / file.name).read_bytes()


def test_the_command_and_the_function_take_the_same_options():
    options = {option.name: option for option in segment.params}
    assert options.keys() - {"table", "out", "force"} == {field.name for field in fields(Options)}
    assert set(options["method"].type.choices) == set(METHODS)


def test_users_text_cannot_steer_the_terminal():
    awkward_table().write_csv("awkward.csv")
    output = CliRunner().invoke(coterie, ["segment", "awkward.csv", "--k", "3"], color=True).stdout
    assert "[red]" in output
    assert "\x1b[2J" not in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "no file absent.csv"),
        (["empty.csv"], "empty.csv is empty"),
        (["my table.csv", "--k", "0"], "from 2 up"),
        (["my table.csv", "--k", "160"], "150 rows"),
        (["my table.csv", "--out", "."], "--force"),
        (["my table.csv", "--out", "empty.csv/x"], "is a file"),
        (["my table.csv", "--kk", "3"], "--k"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(tmp_path, arguments, message):
    (tmp_path / "empty.csv").touch()
    done = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True)
    lines = [line for line in done.stderr.splitlines() if not line.startswith("Compiling")]
    assert (done.returncode != 0, done.stdout, len(lines)) == (True, "", 1)
    assert message in lines[0]
    assert len(list(tmp_path.iterdir())) == 2


def test_standard_input_works_and_no_heavy_library_is_imported(tmp_path):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "-", "--k", "4"]
    done = subprocess.run(command, input=EXAMPLE.read_bytes(), capture_output=True, check=True)
    assert (tmp_path / "stdin-segments" / "report.html").exists()
    imported = {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}
    assert "polars" in imported
    assert not {"sklearn", "pandas", "matplotlib.pyplot"} & imported


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_first_run_gives_notice_shows_progress_and_stops_on_ctrl_c(tmp_path, tmp_path_factory):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path_factory.mktemp("cold"))}
    ours, theirs = os.openpty()
    with subprocess.Popen(
        [*COMMAND, "my table.csv"],
        stderr=theirs,
        env=environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        os.close(theirs)
        shown = b""
        while b" s" not in shown.partition(b"Compiling")[2].partition(b"\n")[2]:
            shown += os.read(ours, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert os.read(ours, 10_000).strip().endswith(b"Stopped.")
    os.close(ours)
    assert [path.name for path in tmp_path.iterdir()] == ["my table.csv"]
