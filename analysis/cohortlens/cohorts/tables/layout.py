"""Find the separator and the header row of a table from its first rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise

from cohortlens.cohorts.tables.vocabulary import ROLE_NAMES, plain
from cohortlens.wording import unused_name

SAMPLE_ROWS = 200
# In order of trust: a comma also turns up in numbers, and a bar in lists of findings.
_SEPARATORS = ("\t", ";", ",", "|")
_KEY_NAMES = frozenset(ROLE_NAMES["image"] + ROLE_NAMES["patient"])
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff\x00\x1a]")

Row = Sequence[str]


def split_rows(text: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Split lines into cells. A space as separator stands for any run of spaces."""
    lines = (line.strip() + "\n" for line in text) if separator == " " else text
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def find_separator(start: str) -> str:
    """Choose the separator that splits most lines into the same number of cells."""
    if declared := re.match(r'"?sep=(.)', start, re.IGNORECASE):  # Excel's own hint.
        return declared[1]
    shapes = {separator: _shape(start, separator) for separator in (*_SEPARATORS, " ")}
    best = max(_SEPARATORS, key=lambda separator: shapes[separator])
    if shapes[best][0] < 0.5 and shapes[" "][0] > 0.9:
        return " "
    return best if shapes[best][0] else ","


def _shape(start: str, separator: str) -> tuple[float, bool]:
    """Return the share of rows that fit under the header, and whether that has a familiar name."""
    try:
        rows = list(islice(split_rows(io.StringIO(start, newline=None), separator), SAMPLE_ROWS))
    except csv.Error:
        return 0, False
    rows = [row for row in rows[find_header(rows) :] if _filled(row)]
    if not rows or len(rows[0]) < 2:
        return 0, False
    width = len(rows[0])
    # A header that was split along with nothing else is one name with a separator in it.
    fitting = sum(1 if len(row) == width else 0.6 * (len(row) > 1) for row in rows[1:])
    skipped = min(start.count("\n"), SAMPLE_ROWS) - len(rows)
    share = fitting / (len(rows) - 1) if len(rows) > 1 else float(skipped <= 0)
    return round(share * (0.4 if skipped > 2 * len(rows) + 5 else 1), 1), has_key_name(rows[0])


def find_header(rows: Sequence[Row]) -> int:
    """Return the position of the header: the first row that spans the table, past any titles."""
    filled = [0 if row and row[0].startswith("# ") else _filled(row) for row in rows]
    common = Counter(count for count in filled if count).most_common(1)
    if not common:
        return 0
    # An unnamed index column leaves the header one short of the rows below.
    wide = [
        position
        for position, (row, count) in enumerate(zip(rows, filled, strict=True))
        if count and count + (not row[0].strip()) >= 0.75 * common[0][0]
    ]
    for position in wide[:10]:
        if has_key_name(rows[position]) and not _is_caption(rows[position]):
            return position
    for position in wide:
        followed_by_data = position + 1 < len(rows) and filled[position + 1]
        if not _is_caption(rows[position]) and (followed_by_data or position == wide[0] == 0):
            return position
    return wide[0]


def has_key_name(row: Row) -> bool:
    """Tell whether a row names a column of images or patients."""
    return any(plain(cell) in _KEY_NAMES for cell in row)


def column_names(header: Row) -> list[str]:
    """Tidy the header: no stray spaces, a name for every column, and no name twice."""
    names, taken = [], set[str]()
    for position, cell in enumerate(_unbracketed(header), start=1):
        name = " ".join(_INVISIBLE.sub("", cell).split())
        if not name or re.fullmatch(r"Unnamed: \d+", name):
            name = unnamed(position)
        names.append(unused_name(name, taken))
    return names


def _unbracketed(header: Row) -> list[str]:
    """NIH writes two columns as `Size[Width,Height]`. They become `Size[Width]` and `Size[Height]`."""
    cells = list(header)
    for position, (cell, following) in enumerate(pairwise(header)):
        if (opened := re.fullmatch(r"([^][]+\[)[^][]+", cell)) and re.fullmatch(r"[^][]+\]", following):
            cells[position : position + 2] = f"{cell}]", opened[1] + following
    return cells


def unnamed(position: int) -> str:
    """Name a column that has no name."""
    return f"column {position}"


def _is_caption(row: Row) -> bool:
    return row[0].rstrip().endswith(":")


def _filled(row: Row) -> int:
    return len(row) - list(map(str.strip, row)).count("")
