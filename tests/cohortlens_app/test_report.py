import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cohortlens.cohorts.editing import rename_cohort
from cohortlens.cohorts.importer import import_cohort
from cohortlens.paths import cache_folder
from cohortlens.progress import silent
from cohortlens_app.cli import main
from cohortlens_app.report.bundle import report_file
from cohortlens_app.report.pins import Pin, add_pin, list_pins, move_pin, remove_pin
from cohortlens_app.report.sections import pinned_report

NAME = "O'Neill $HOME ward"


@pytest.fixture
def ward(tmp_path):
    folder, rng = tmp_path / "private-folder", np.random.default_rng(0)
    folder.mkdir()
    table = pd.DataFrame({"patient": [f"MRN{n:04}" for n in range(40)], "arm": ["a b", "c;d"] * 20})
    table["image"] = "film-" + table["patient"] + ".png"
    for name in table["image"][1:]:
        Image.fromarray(rng.integers(256, size=(64, 64), dtype=np.uint8)).save(folder / name)
    table.to_csv(folder / "private-table.csv", index=False)
    return import_cohort(folder, name=NAME, kind="xray")


def bundle(path, pins, **asked):
    path.write_bytes(report_file(pinned_report(pins, silent, **asked), silent, bundle=True))
    return zipfile.ZipFile(path)


def test_a_bundles_commands_give_the_same_numbers(ward, tmp_path):
    query = {"cohort": [ward.key], "where": ["arm=a b", "arm=c;d"], "seed": ["7"]}
    pins = [
        ("anova", query | {"permutations": ["199"], "all_images": ["yes"], "size": ["single"]}),
        ("curves", query | {"show": ["difference"], "reference": ["c;d"], "paint": ["no"]}),
        ("exclusions", query),
    ]
    archive = bundle(tmp_path / "bundle.zip", pins)
    archive.extractall(tmp_path / "bundle")
    shutil.rmtree(cache_folder())
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(
        ["sh", "reproduce.sh"], cwd=tmp_path / "bundle", env=os.environ | {"PATH": path}, check=True
    )

    numbers = [name for name in archive.namelist() if name.endswith("-data.csv")]
    assert len(numbers) == 3
    for name in numbers:
        assert (tmp_path / "bundle/reproduced" / name).read_bytes() == archive.read(name)
    assert b"numpy==" in archive.read("versions.txt")
    assert "01-anova/anova.pdf" in archive.namelist()


@pytest.mark.parametrize("asked", [False, True])
def test_images_and_per_image_rows_enter_only_when_asked_for(ward, tmp_path, asked):
    pins = [(view, {"cohort": [NAME]}) for view in ("highlight", "image-curves")]
    names = bundle(tmp_path / "bundle.zip", pins, images=asked, rows=asked).namelist()
    assert any(name.endswith("highlight.png") for name in names) == asked
    assert any(name.endswith("image-curves-data.csv") for name in names) == asked


@pytest.mark.parametrize("chrome", [True, False])
def test_the_standard_report_is_whole_and_names_no_one(
    real_cohorts, real_data, tmp_path, monkeypatch, chrome
):
    (cohort,) = real_cohorts("nih-histograms")
    if not chrome:
        monkeypatch.setenv("BROWSER_PATH", "/no/chrome/here")
    assert main(["report", "nih-histograms", "--out", str(tmp_path / "report.html")]) == 0
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    body = text.partition("</head>")[2]
    for expected in (
        "Table 1. Patients",
        "Exclusion flow",
        "1,135 patients",
        "999 permutations",
        "Burns JL",
        "TRIPOD+AI",
    ):
        assert expected in body
    assert ("<img" in body) == chrome and ("Plotly.newPlot" in body) != chrome
    assert 'src="http' not in body and 'src="/' not in body
    assert not [
        word for word in (str(real_data), "nih-histograms.csv", *cohort.rows["image"]) if word in body
    ]


def test_pins_keep_their_order_their_owner_and_their_cohort(ward):
    first, second = (Pin(view, {"cohort": [ward.key]}) for view in ("table1", "exclusions"))
    for pin in (first, second, first):
        add_pin("ana", pin)
    move_pin("ana", second.id, -1)
    assert list_pins("ana") == [second, first] and list_pins("") == []

    rename_cohort(NAME, "renamed")
    remove_pin("ana", second.id)
    (section,) = pinned_report([(pin.view, pin.query) for pin in list_pins("ana")], silent).sections
    assert "from renamed" in section.study.caption(section.view, section.drawing)


def test_pins_of_format_1_open(data_folder):
    (data_folder / "pins").mkdir(parents=True)
    stored = {"format": 1, "pins": [{"view": "anova", "query": {"cohort": ["nih"], "gray": ["3..9"]}}]}
    (data_folder / "pins/local.json").write_text(json.dumps(stored))
    assert list_pins("") == [Pin("anova", {"cohort": ["nih"], "gray": ["3..9"]})]
