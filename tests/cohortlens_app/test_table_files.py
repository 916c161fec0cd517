import csv
import io
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cohortlens_app.export.tables import table_bytes
from cohortlens_app.figures.text import escape

FORMULAS = ["=1+1", "@SUM(A1)", "+A1", "-2+3", "{=A1}"]


def read_csv(table):
    return list(csv.reader(io.StringIO(table_bytes(table, "csv").decode("utf-8-sig"), newline="")))


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers():
    table = pd.DataFrame({"=name": [*FORMULAS[:4], "-1.5", "007", None], "value": [-1e-300] * 7})
    header, *rows = read_csv(table)
    assert header == ["'=name", "value"]
    assert [row[0] for row in rows] == ["'=1+1", "'@SUM(A1)", "'+A1", "'-2+3", "-1.5", "007", ""]
    assert {float(row[1]) for row in rows} == {-1e-300}


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1))
def test_csv_loses_no_text(text):
    assert read_csv(pd.DataFrame({"a": [text], "b": [1]}))[1][0] in (text, f"'{text}")


def test_xlsx_holds_no_formula_or_link():
    values = [*FORMULAS, "https://example.org", "007"]
    content = table_bytes(pd.DataFrame({"name": values}), "xlsx", caption="=caption")
    assert pd.read_excel(io.BytesIO(content), engine="calamine", dtype=str)["name"].tolist() == values
    sheets = b"".join(
        zipfile.ZipFile(io.BytesIO(content)).read(f"xl/worksheets/sheet{n}.xml") for n in (1, 2)
    )
    assert b"<f" not in sheets and b"hyperlink" not in sheets


def test_latex_escapes_users_text():
    text = table_bytes(pd.DataFrame({"a_b": [r"\input{x} & 5%"], "n": [1234]}), "tex").decode()
    assert r"a\_b & n \\" in text
    assert r"\textbackslash{}input\{x\} \& 5\% & 1,234 \\" in text


@pytest.mark.parametrize("text", ['<a href="https://example.org">x</a>', "%{x}"])
def test_plotly_sees_no_markup_in_users_text(text):
    assert "<" not in escape(text) and "%{" not in escape(text)
