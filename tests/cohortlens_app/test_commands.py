"""What every command promises: inputs are kept, and nothing is passed over or garbled."""

import io
import sys

import pandas as pd
import pytest

from cohortlens.cohorts.storage.manifest import MANIFEST
from cohortlens_app.cli import main
from cohortlens_app.cli.terminal import print_table

HARMONISED = "beta_exposure,se_exposure,beta_outcome,se_outcome\n0.2,0.01,0.1,0.02\n0.3,0.01,0.2,0.02\n"


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_result_never_replaces_the_file_it_came_from(tmp_path, capsys):
    (tmp_path / "mr.csv").write_text(HARMONISED)
    assert main(["analyze", "mr", "--table", "mr.csv"]) == 1
    assert (tmp_path / "mr.csv").read_text() == HARMONISED
    assert "--out" in capsys.readouterr().err
    assert main(["analyze", "mr", "--table", "mr.csv", "--out", "results"]) == 0


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        ("analyze curves a --figure curves", "--format"),
        ("analyze curves a --format png --dpi many", "whole number"),
        ("analyze manova a --permutations 5", "at most 1,000,000"),
        ("analyze curves a --gray 3.2..3.4", "no value"),
        ("report a --out report.pdf", ".html or .zip"),
        ("table a --out table.xls", ".csv or .xlsx"),
        ("serve --port 80500", "65535"),
    ],
)
def test_what_cannot_be_done_is_refused_before_anything_is_written(
    make_cohort, tmp_path, capsys, words, remedy
):
    make_cohort("a", arm=list("xyxy"))
    assert main(words.split()) == 1
    assert remedy in capsys.readouterr().err
    assert not [path for path in tmp_path.iterdir() if path.is_file()]


def test_output_survives_a_console_that_lacks_a_letter(make_cohort, monkeypatch):
    make_cohort("北京", arm=list("xyxy"))
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(printed := io.BytesIO(), "cp1252"))
    assert main(["list"]) == 0
    sys.stdout.flush()
    assert rb"\u5317" in printed.getvalue()


def test_cells_cannot_command_the_terminal(capsys):
    print_table(pd.DataFrame({"name\x07": ["a\x1b[2J"]}))
    assert capsys.readouterr().out == "name?\na?[2J\n"


def test_the_list_names_a_damaged_cohort(make_cohort, capsys):
    (make_cohort("a", arm=list("xy")).folder / MANIFEST).write_text("{")
    assert main(["list"]) == 0
    assert "is damaged" in capsys.readouterr().out
