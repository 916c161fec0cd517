"""Tables as people save them give the same cells as a clean one."""

import csv
import gzip
import io
import math

import pandas as pd
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cohortlens.cohorts.tables import reading
from cohortlens.cohorts.tables.matching import AMBIGUOUS, UNMATCHED, match_images
from cohortlens.cohorts.tables.numbers import parse_number
from cohortlens.cohorts.tables.reading import read_table
from cohortlens.cohorts.tables.values import race_group, read_column
from cohortlens.errors import InputError

CLEAN = "image,patient,site,bmi\na.png,007,São Paulo,21.5\nb.png,008,Zürich,30\nc.png,009,,1.25\n"
GERMAN = CLEAN.replace(",", ";").replace("21.5", "21,5").replace("1.25", "1,25")
NUMBERED = "".join(f"{row},{line}\n" for row, line in enumerate(CLEAN.splitlines()[1:]))
SAVED_AS = {
    "plain": CLEAN.encode(),
    "Excel in Germany": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old Mac": CLEAN.replace("\n", "\r").encode(),
    "bars": CLEAN.replace(",", "|").encode(),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "sep line": ("sep=;\n" + GERMAN).encode(),
    "title rows": ("Chest study, wave 2\nExported:,2024\n\n" + CLEAN).encode(),
    "padded title": ("Chest study;;;\n;;;\n" + GERMAN + ";;;\n").encode(),
    "empty rows": CLEAN.replace("\n", "\n\n").encode(),
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", "\u00a0\n").encode(),
    "trailing separators": CLEAN.replace("\n", ",,\n").encode(),
    "repeated header": CLEAN.replace("b.png", "image,patient,site,bmi\nb.png").encode(),
    "protected zeros": CLEAN.replace("007", '="007"').encode(),
    "pandas index": b",image,patient,site,bmi\n" + NUMBERED.encode(),
    "R row names": b"image,patient,site,bmi\n" + NUMBERED.encode(),
}


@pytest.fixture
def read(tmp_path):
    def from_content(content):
        (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / "t.csv")

    return from_content


def assert_is_the_clean_table(table):
    assert table.columns == ["image", "patient", "site", "bmi"]
    assert table.cells["patient"].tolist() == ["007", "008", "009"]
    assert table.cells["site"].fillna("").tolist() == ["São Paulo", "Zürich", ""]
    assert table.numbers("bmi").tolist() == [21.5, 30, 1.25]


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_same_table(read, form):
    assert_is_the_clean_table(read(SAVED_AS[form]))


def test_a_workbook_with_a_title_and_a_sheet_of_notes(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("Read me").write_column(0, 0, ["About this file"] * 40)
        sheet = book.add_worksheet("Data")
        sheet.write(0, 1, "Chest study")
        for row, (*texts, bmi) in enumerate(csv.reader(io.StringIO(CLEAN)), start=2):
            sheet.write_row(row, 1, [*texts, bmi if bmi == "bmi" else float(bmi)])
    table = read_table(tmp_path / "t.xlsx")
    assert_is_the_clean_table(table)
    assert table.cells.index.tolist() == [4, 5, 6]
    assert "Read me" in table.notes[0]


def test_merged_cells_and_a_stray_cell_far_away(tmp_path):
    for name in ("merged.xlsx", "stray.xlsx"):
        with xlsxwriter.Workbook(tmp_path / name) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["patient", "image"])
            sheet.merge_range(1, 0, 2, 0, "007")
            sheet.write_column(1, 1, ["l.png", "r.png"])
            if name == "stray.xlsx":
                sheet.write("CZ600000", "x")
    assert read_table(tmp_path / "merged.xlsx").cells["patient"].tolist() == ["007", "007"]
    with pytest.raises(InputError, match="CZ600000"):
        read_table(tmp_path / "stray.xlsx")


@pytest.mark.parametrize("text", ["é", "−1", "北京", "Łódź"])
def test_short_utf8_is_never_taken_for_a_code_page(read, text):
    assert read(f"image,x\na.png,{text}\n").cells["x"].tolist() == [text]


def test_one_column_and_space_separated_tables(read):
    assert read("Image Index\na b.png\nc.png\n").cells["Image Index"].tolist() == ["a b.png", "c.png"]
    assert read("SNP   BETA  P\nrs1   0.1   1e-8\nrs22  -0.2  0.5\n").numbers("BETA").tolist() == [0.1, -0.2]


def test_column_names_are_unique_and_whole(read):
    assert read("a,a,,Size[x,y]\n1,2,3,4,5\n").columns == ["a", "a (2)", "column 3", "Size[x]", "Size[y]"]


@pytest.mark.parametrize("extra", ["", "\n\n", "short.png,1\n"])
def test_the_fast_path_for_large_tables_reads_the_same(read, monkeypatch, extra):
    text = "Title\n\n" + CLEAN + '\nd.png, 010 ,"two\nlines, quoted",#N/A\n' * 40 + extra
    careful = read(text).cells
    monkeypatch.setattr(reading, "_LARGE_BYTES", 400)
    pd.testing.assert_frame_equal(read(text).cells, careful, check_index_type=False)


words = st.text(st.sampled_from('abcé北,;"| \t\n01'), min_size=1, max_size=6).map(lambda text: f"x{text}y")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(st.lists(st.tuples(words, words, words), min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_whatever_csv_writes_is_read_back(read, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("image", "left", "right"), *rows])
    assert list(read(text.getvalue()).cells.itertuples(index=False, name=None)) == rows


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"image,age\n", "no rows"),
        (b"image,age\na.png,1\nb.png,2,5\nc.png,3\n", "Row 3 .* 3 cells"),
        (b'image,site,age\na.png,x,1\nb.png,"x,2\nc.png,y,3\nd.png,y,3\n', "Row 3 .* quote"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut off"),
        (b"PK\x03\x04 nothing", "cannot be read"),
        (bytes(range(256)) * 3, "not text"),
    ],
)
def test_an_unreadable_table_names_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_small_gzip_cannot_unpack_past_the_limit(read, monkeypatch):
    monkeypatch.setattr(reading, "MAX_TABLE_BYTES", 10_000)
    with pytest.raises(InputError, match="limit"):
        read(gzip.compress(b"a,b\n" * 10_000))


@pytest.mark.parametrize(
    ("text", "decimal", "number"),
    [
        ("1,234", ".", 1234), ("1,234", ",", 1.234), ("1.234", ",", 1234), ("1.234", "?", 1.234),
        ("0,123", "?", 0.123), ("1.234,5", ".", 1234.5), ("1,234.5", ",", 1234.5), ("1 234,5", "?", 1234.5),
        ("1'234", "?", 1234), ("−2", ".", -2), ("1E-3", ".", 0.001), ("12%", ".", 0.12), ("２８", ".", 28),
    ],
)  # fmt: skip
def test_numbers(text, decimal, number):
    assert parse_number(text, decimal) == number


def test_a_number_that_could_be_either_is_not_guessed(read):
    assert all(math.isnan(parse_number(text, "?")) for text in ("1,234", "inf", "1e999", "1_000", "1.2.3"))
    with pytest.raises(InputError, match=r"Row 2 .* '1,234'"):
        read("a\tb\nx\t1,234\ny\t2\n").numbers("b")
    assert read("a\tb\nx\t1,234\ny\t2,5\n").numbers("b").tolist() == [1.234, 2.5]


def column(values, role=None, name="x"):
    reading = read_column(pd.Series(values, dtype="str", name=name), role=role)
    return [None if pd.isna(value) else value for value in reading.values], reading.rejected.tolist()


def test_ages():
    ages, rejected = column(["058Y", "006M", "41", ">89", "411", "old", "unknown"], "age")
    assert ages == [58, 0.5, 41, 90, None, None, None]
    assert sorted(rejected) == ["'411' is not a possible age (0 to 120)", "'old' is not a number"]
    assert column(["40-49", "50-59"], "age")[0] == ["40-49", "50-59"]


def test_spellings_of_roles_and_codes_that_are_not_guessed():
    assert column(["F", "Male", "FEMALE", "U", "1", "2.0"], "sex")[0] == [
        "female",
        "male",
        "female",
        None,
        "1",
        "2",
    ]
    assert column(["OD", "os", "Left"], "eye")[0] == ["right", "left", "left"]
    assert column(["ap", "LL", "LATERAL", "PA"], "view")[0] == ["AP", "lateral", "lateral", "PA"]


def test_what_makes_a_column_numbers_or_groups():
    assert column(["007", "12"])[0] == ["007", "12"]
    assert column(["0", "1", "ungradable"])[0] == ["0", "1", "ungradable"]
    assert column(["1", "NA", "-"])[0] == [1, None, None]
    assert column(["NA", "Nepal"], name="Region")[0] == ["NA", "Nepal"]
    assert column(["Normal", "normal", "Normal", "None"])[0] == ["Normal", "Normal", "Normal", "None"]
    assert column([f"{weight} g" for weight in range(900, 910)])[0] == list(range(900, 910))
    assert column([*map(str, range(20)), "2O"]) == ([*range(20), None], ["'2O' is not a number"])


@pytest.mark.parametrize(
    ("spelling", "group"),
    {
        "WHITE - RUSSIAN": "White", "White, non-Hispanic": "White", "Caucasian": "White",
        "BLACK/CAPE VERDEAN": "Black", "Black or African American": "Black", "ASIAN - ASIAN INDIAN": "Asian",
        "HISPANIC/LATINO - CUBAN": "Hispanic", "White, Hispanic": "Hispanic", "White and Asian": "Multiple",
        "Asian, Not Hispanic or Latino": "Asian", "Other, non-Hispanic": "Other", "Patient Refused": None,
        "UNABLE TO OBTAIN": None, "Race and Ethnicity Unknown": None, "PORTUGUESE": "PORTUGUESE",
        "Non-Hispanic/Non-Latino": "Non-Hispanic/Non-Latino", "non-white": "non-white",
    }.items(),
)  # fmt: skip
def test_suggested_groups_of_race(spelling, group):
    assert race_group(spelling) == group


@pytest.mark.parametrize(
    ("values", "images", "expected"),
    [
        (["x/a.png", "b.png", "c", None], ["x/a.png", "x/b.png", "x/c.jpg"], [0, 1, 2, UNMATCHED]),
        (["C:\\scans\\x\\A.PNG", "./x/b.png"], ["x/a.png", "x/b.png"], [0, 1]),
        (["1.2.840.5", "7", "e\u0301"], ["1.2.840.5.dcm", "007.jpg", "é.png", "1.2.840.dcm"], [0, 1, 2]),
        (["1.png", "b/1.png"], ["a/1.png", "b/1.png"], [AMBIGUOUS, 1]),
        (["1"], ["1.jpg", "1.png"], [AMBIGUOUS]),
        (["1.jpg", "1.png"], ["1.png", "2.png"], [UNMATCHED, 0]),
        (["a/1.png", "b/1.png"], ["1.png"], [AMBIGUOUS, AMBIGUOUS]),
        (["/old/ill/1.png", "/old/well/1.png"], ["new/well/1.png", "new/ill/1.png"], [1, 0]),
        (["p1/front.jpg", "p2/side.jpg"], ["p1/front.jpg", "p1/side.jpg"], [0, UNMATCHED]),
        (["test/1.png"], ["train/1.png"], [UNMATCHED]),
        (
            ["p8/front.jpg", "p9/side.jpg"],
            ["p1/front.jpg", "p2/front.jpg", "p2/side.jpg"],
            [AMBIGUOUS, UNMATCHED],
        ),
    ],
)
def test_matching_names_to_images(values, images, expected):
    assert match_images(pd.Series(values, dtype="str"), images).tolist() == expected
