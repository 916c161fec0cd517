"""Read numbers as spreadsheets in any country write them."""

import math
import re
import unicodedata
from typing import Literal

import numpy as np
import pandas as pd

DecimalMark = Literal[".", ",", "?"]
"""A table's decimal mark, or "?" where nothing in it shows which."""

NO_NUMBER = frozenset(
    {"-", "--", "–", "—", ".", "?", "na", "n.a.", "nan", "none", "unknown", "unk", "missing"}
)
_PLAIN = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\{other}\d*)?") for mark, other in (".,", ",.")
}
_EVIDENCE_ROWS = 2000


def find_decimal_mark(cells: pd.DataFrame, *, separator: str | None) -> DecimalMark:
    """Decide from the whole table whether `1,234` is a fraction or above a thousand."""
    text = cells.select_dtypes(exclude="number").head(_EVIDENCE_ROWS)
    values = pd.Series(text.to_numpy().ravel(), dtype="str").dropna()
    values = values[values.str.fullmatch(r"[+\-−]?[\d.,]*\d([eE][+-]?\d+)?")]
    votes = {".": 0, ",": 0}
    for value in values[values.str.contains("[.,]")].unique():
        mark, other = ".," if value.rfind(".") > value.rfind(",") else ",."
        if not _GROUPED[mark].fullmatch(value):
            votes[mark] += value.count(mark) == 1
        elif value.count(mark) > 1:
            votes[other] += 1
    if votes["."] != votes[","]:
        return "." if votes["."] > votes[","] else ","
    return "." if separator == "," else "?"


def parse_number(text: str, decimal: DecimalMark) -> float:
    """Read one number; NaN if it is none, or if it could be read in two ways."""
    text = _SPACED_THOUSANDS.sub("", unicodedata.normalize("NFKC", text).replace("−", "-")).removeprefix("'")
    percent = text.endswith("%")
    text = text.removesuffix("%").strip()
    if _GROUPED[","].fullmatch(text) and (decimal != "," or "." in text or text.count(",") > 1):
        if decimal == "?" and "." not in text and text.count(",") == 1:
            return math.nan
        text = text.replace(",", "")
    elif _GROUPED["."].fullmatch(text) and (decimal == "," or "," in text):
        text = text.replace(".", "")
    text = text.replace(",", ".")
    if not re.fullmatch(_PLAIN, text, re.ASCII):
        return math.nan
    number = float(text) / 100 if percent else float(text)
    return number if math.isfinite(number) else math.nan


def parse_numbers(values: pd.Series, decimal: DecimalMark = ".") -> pd.Series:
    """Read a column of text as float64, with NaN wherever `parse_number` gives it."""
    if pd.api.types.is_numeric_dtype(values):
        return values.astype("float64")
    simple = values.str.fullmatch(r"-?[0-9]+" if decimal == "," else r"-?[0-9]+(\.[0-9]+)?([eE]-[0-9]+)?")
    numbers = pd.Series(np.nan, index=values.index, name=values.name)
    numbers[simple] = values[simple].astype("float64[pyarrow]").to_numpy("float64")
    rest = ~simple & values.str.contains(r"^[^A-Za-z]*[0-9０-９]")
    if rest.any():
        parsed = {text: parse_number(text, decimal) for text in values[rest].unique()}
        numbers[rest] = values[rest].map(parsed).to_numpy("float64")
    return numbers


def unreadable(values: pd.Series, numbers: pd.Series) -> pd.Series:
    """Return the values that are neither numbers nor a way of saying that there is none."""
    failed = values[values.notna() & numbers.isna()].astype("str")
    return failed[~failed.str.lower().isin(NO_NUMBER)]
