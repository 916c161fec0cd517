"""Read CSV, TSV, gzip and spreadsheet files into a `Table`."""

import csv
import datetime
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from python_calamine import CalamineError, CalamineWorkbook

from cohortlens.cohorts.tables import layout
from cohortlens.cohorts.tables.layout import SAMPLE_ROWS, Row
from cohortlens.cohorts.tables.numbers import find_decimal_mark
from cohortlens.cohorts.tables.table import Table
from cohortlens.errors import InputError

MAX_TABLE_BYTES = 2 * 1024**3
MAX_COLUMNS = 5000
TABLE_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".xlsx", ".xlsm", ".xls", ".ods")
GRAY_COLUMN = re.compile(r"(?:count|gr[ae]y|bin|x)?[_ ]?(\d{1,3})(?:\.0)?", re.IGNORECASE)

# What spreadsheets and statistics packages save in. Rarer code pages only add wrong guesses.
_ENCODINGS = [
    "utf_8",
    "utf_16",
    "utf_16_le",
    "utf_32",
    "cp1252",
    "cp1250",
    "cp1251",
    "gb18030",
    "cp932",
    "cp949",
]
_GZIP = b"\x1f\x8b"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_EMPTY = (
    "",
    "#N/A",
    "N/A",
    "n/a",
    "NaN",
    "nan",
    "NULL",
    "null",
    "<NA>",
    "\\N",
    "#VALUE!",
    "#DIV/0!",
    "#REF!",
)
_BLANKS = " \t\r\n\u00a0\u200b\u200e\u200f\u202f\u3000\ufeff\x1a"
_LARGE_BYTES = 1024**2
_BATCH_CELLS = 500_000


def read_table(path: Path, *, name: str | None = None) -> Table:
    """Read a table whatever its separator, encoding, title rows or stray spaces. Ids stay text."""
    path = Path(path)
    name = name or path.name
    data = _read_bytes(path, name)
    try:
        return _read_workbook(data, name) if data.startswith(_WORKBOOKS) else _read_text(data, name)
    except (csv.Error, CalamineError) as error:
        raise InputError(f"{name} cannot be read as a table ({error}). Save it as CSV or xlsx.") from error


def _read_bytes(path: Path, name: str) -> bytes:
    too_large = InputError(f"{name} is over the limit of {MAX_TABLE_BYTES // 1024**3} GB for a table.")
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise too_large
        data = path.read_bytes()
        if not data.startswith(_GZIP):
            return data
        with gzip.open(io.BytesIO(data)) as packed:
            # Measure first, so that a small file cannot fill the memory.
            if packed.seek(MAX_TABLE_BYTES + 1) > MAX_TABLE_BYTES:
                raise too_large
        return gzip.decompress(data)
    except FileNotFoundError:
        raise InputError(f"There is no table at {path}.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{name} is cut off or damaged. Copy or download it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from None


def _read_text(data: bytes, name: str) -> Table:
    text = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1).best()
    encoding = text.encoding if text else "utf_8"
    if text is None or "\0" in (start := data[:_LARGE_BYTES].decode(encoding, "ignore").lstrip("\ufeff")):
        raise InputError(f"{name} is not a table. Give a CSV, TSV or xlsx file.")
    separator = layout.find_separator(start)
    codec = "utf_8_sig" if encoding == "utf_8" else encoding
    rows = layout.split_rows(io.TextIOWrapper(io.BytesIO(data), codec), separator)
    first = list(islice(rows, SAMPLE_ROWS))
    header = _header(first, name)
    notes = [] if encoding.startswith("utf") else [f"Not Unicode: read as {encoding}."]
    regular = None
    if len(data) > _LARGE_BYTES and encoding == "utf_8" and separator != " ":
        regular = _read_regular(data, first[header], header + 1, separator)
    cells, short = (regular, []) if regular is not None else _collect(chain(first, rows), header, name)
    return _tidy(cells, name, separator=separator, notes=notes, short_rows=short)


def _read_workbook(data: bytes, name: str) -> Table:
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = {title: workbook.get_sheet_by_name(title) for title in workbook.sheet_names}
    sheets = {title: sheet for title, sheet in sheets.items() if sheet.height}
    if not sheets:
        raise InputError(f"{name} is empty.")

    def rows_of(title: str, limit: int | None = None) -> list[list[str]]:
        rows = sheets[title].to_python(skip_empty_area=False, nrows=limit)
        return [[_cell_text(cell) for cell in row] for row in rows]

    def likeness_to_data(title: str) -> tuple[bool, int]:
        first = rows_of(title, SAMPLE_ROWS)
        named = bool(first) and layout.has_key_name(first[layout.find_header(first)])
        return named, sheets[title].height * sheets[title].width

    chosen = max(sheets, key=likeness_to_data)
    rows = rows_of(chosen)
    cells, short = _collect(rows, _header(rows[:SAMPLE_ROWS], name), name)
    notes = [f"Sheet {title!r} was not read; {chosen!r} was." for title in sheets if title != chosen]
    return _tidy(cells, name, separator=None, notes=notes, short_rows=short)


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() else f"{cell:.15g}"
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    return str(cell)


def _header(first: Sequence[Row], name: str) -> int:
    if not any(cell.strip() for row in first for cell in row):
        raise InputError(f"{name} is empty.")
    header = layout.find_header(first)
    if len(first[header]) > MAX_COLUMNS:
        raise InputError(f"{name} has more than {MAX_COLUMNS:,} columns, which is the limit.")
    return header


def _read_regular(data: bytes, header: Row, skip: int, separator: str) -> pd.DataFrame | None:
    """Read a large table on all cores, with pixel counts as integers. None if any row is irregular."""
    names = layout.column_names(header)
    gray = {name for name in names if GRAY_COLUMN.fullmatch(name)}
    for number in (pa.uint32(), pa.float64()) if len(gray) >= 255 else (pa.string(),):
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names, skip_rows=skip, block_size=4 * _LARGE_BYTES),
                pyarrow.csv.ParseOptions(
                    delimiter=separator, ignore_empty_lines=False, newlines_in_values=b'"' in data
                ),
                pyarrow.csv.ConvertOptions(
                    column_types={name: number if name in gray else pa.string() for name in names},
                    null_values=[""],
                ),
            )
        except pa.ArrowInvalid:
            continue
        cells = table.to_pandas(split_blocks=True, self_destruct=True)
        return cells.set_axis(pd.RangeIndex(skip + 1, skip + 1 + len(cells)))
    return None


def _collect(rows: Iterable[Row], header: int, name: str) -> tuple[pd.DataFrame, list[int]]:
    """Gather the rows below the header, and the numbers of those that end early."""
    rows = islice(rows, header, None)
    titles = list(next(rows))
    first = list(islice(rows, SAMPLE_ROWS))
    if first and all(len(row) == len(titles) + 1 and row[0] for row in first) and any(r[-1] for r in first):
        titles.insert(0, "")  # R writes row names without a name above them.
    names = layout.column_names(titles)
    short: list[int] = []

    def checked() -> Iterator[Row]:
        for number, row in enumerate(chain(first, rows), start=header + 2):
            if len(row) > len(names) and any(cell.strip() for cell in row[len(names) :]):
                raise InputError(
                    f"Row {number} of {name} has {len(row)} cells but the header has {len(names)}. "
                    "Put quotes around values that contain the separator, or name every column."
                )
            if 0 < len(row) < len(names):
                short.append(number)
            yield row

    remaining = checked()
    batches = [pa.table({name: pa.array([], pa.string()) for name in names})]
    while batch := list(islice(remaining, _BATCH_CELLS // len(names))):
        columns = zip_longest(names, *batch, fillvalue="")
        batches.append(pa.table({name: pa.array(cells) for name, *cells in islice(columns, len(names))}))
    cells = pa.concat_tables(batches).to_pandas()
    return cells.set_axis(pd.RangeIndex(header + 2, header + 2 + len(cells))), short


def _tidy(
    cells: pd.DataFrame, name: str, *, separator: str | None, notes: list[str], short_rows: list[int]
) -> Table:
    """Trim the cells, and drop what holds no data: empty rows, repeated headers, row counters."""
    filled = np.zeros(len(cells), bool)
    is_header = np.ones(len(cells), bool)
    columns = {}
    for position, (title, values) in enumerate(cells.items(), start=1):
        anonymous = title == layout.unnamed(position)
        if not pd.api.types.is_numeric_dtype(values):
            values = values.str.strip(_BLANKS)
            if values.str.startswith('="').any():  # How exports keep Excel from dropping zeros.
                values = values.str.replace(r'^="(.*)"$', r"\1", regex=True)
            values = values.mask(values.isin(_EMPTY))
            _check_quotes(values, name, separator)
        if not anonymous:
            is_header &= is_header.any() and (values == title).to_numpy()
        elif values.isna().all() or (position == 1 and cells.shape[1] > 2 and _counts_rows(values)):
            continue
        filled |= filled.all() or values.notna().to_numpy()
        columns[title] = values
    cells = pd.DataFrame(columns, copy=False)
    if not (keep := filled & ~is_header).all():
        cells = cells[keep]
    if cells.empty:
        raise InputError(f"{name} has no rows below its header.")
    decimal = find_decimal_mark(cells, separator=separator)
    return Table(name=name, cells=cells, decimal=decimal, notes=tuple(notes), short_rows=tuple(short_rows))


def _counts_rows(values: pd.Series) -> bool:
    return bool(values.dropna().str.fullmatch(r"0|[1-9]\d*").all())


def _check_quotes(values: pd.Series, name: str, separator: str | None) -> None:
    """Refuse a cell that swallowed the rows below it because its quote was never closed."""
    if separator is None:
        return
    several_lines = values[values.str.contains("\n", regex=False)]
    for row, text in several_lines.items():
        counts = {line.count(separator) for line in text.splitlines()[1:]}
        if len(counts) == 1 and min(counts) > 0 and row == values.index[-1]:
            raise InputError(
                f'Row {row} of {name} opens a quote (") that is never closed. Close or remove it.'
            )
