"""Read CSV, TSV, gzip and spreadsheet files into a `Table`."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path

import chardet
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from python_calamine import CalamineError

from cohortlens.cohorts.tables import layout, workbooks
from cohortlens.cohorts.tables.layout import SAMPLE_ROWS, Row
from cohortlens.cohorts.tables.matching import IMAGE_SUFFIX
from cohortlens.cohorts.tables.numbers import find_decimal_mark
from cohortlens.cohorts.tables.table import Table
from cohortlens.errors import InputError

MAX_TABLE_BYTES = 2 * 1024**3
MAX_COLUMNS = 5000
TABLE_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".xlsx", ".xlsm", ".xls", ".ods")
GRAY_COLUMN = re.compile(r"(?:count|gr[ae]y|bin|x)?[_ ]?(\d{1,3})(?:\.0)?", re.IGNORECASE)

# What spreadsheets and statistics packages save in. Rarer code pages only add wrong guesses.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "gb18030", "cp932", "cp949"),
)
_DETECTED_BYTES = 16 * 1024**2
_GZIP = b"\x1f\x8b"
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
    if not data:
        raise InputError(f"{name} is empty.")
    try:
        is_workbook = bytes(data[:4]) in workbooks.SIGNATURES
        return _read_workbook(bytes(data), name) if is_workbook else _read_text(data, name)
    except UnicodeError:
        raise InputError(f"{name} mixes text encodings. Save it as UTF-8.") from None
    except (csv.Error, CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{name} cannot be read as a table ({error}). Save it as CSV or xlsx.") from error


def _read_bytes(path: Path, name: str) -> pa.Buffer:
    too_large = InputError(f"{name} is over the limit of {MAX_TABLE_BYTES // 1024**3} GB for a table.")
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise too_large
        with path.open("rb") as file:
            data = pa.allocate_buffer(path.stat().st_size)
            data = data[: file.readinto(data)]
        if bytes(data[:2]) != _GZIP:
            return data
        with gzip.open(pa.BufferReader(data)) as packed:
            # Measure first, so that a small file cannot fill the memory.
            if packed.seek(MAX_TABLE_BYTES + 1) > MAX_TABLE_BYTES:
                raise too_large
        return pa.py_buffer(gzip.decompress(bytes(data)))
    except FileNotFoundError:
        raise InputError(f"There is no table at {path}.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{name} is cut off or damaged. Copy or download it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from None


def _read_text(data: pa.Buffer, name: str) -> Table:
    start = bytes(data[: _DETECTED_BYTES + 1])
    detected = chardet.detect(start, max_bytes=_DETECTED_BYTES, include_encodings=_ENCODINGS)["encoding"]
    if detected is None:
        raise InputError(f"{name} holds bytes that are not text. Save the table as CSV, TSV or xlsx.")
    utf8 = detected.lower() in ("ascii", "utf-8", "utf-8-sig")
    encoding = "utf-8-sig" if utf8 else detected
    separator = layout.find_separator(start[:_LARGE_BYTES].decode(encoding, "ignore"))
    rows = _closed_rows(io.TextIOWrapper(pa.BufferReader(data), encoding), separator, name)
    first = list(islice(rows, SAMPLE_ROWS))
    header = _header(first, name)
    sure = encoding.lower().startswith("utf")
    notes = [] if sure else [f"Read as {encoding}. If letters look wrong, save it as UTF-8."]
    regular = None
    if len(data) > _LARGE_BYTES and utf8 and separator != " ":
        regular = _read_regular(data, first[header], header + 1, separator)
    cells, short = (regular, []) if regular is not None else _collect(chain(first, rows), header, name)
    _check_quotes(cells, name, separator)
    return _tidy(cells, name, separator=separator, notes=notes, short_rows=short)


def _check_quotes(cells: pd.DataFrame, name: str, separator: str) -> None:
    """Two stray quotes make one valid cell of all the rows between them."""
    mark = f"\\x{ord(separator):02x}"
    row_of_an_image = rf"(?i)\n[^\n]*{IMAGE_SUFFIX.pattern.removesuffix('$')}{mark}"
    for _, values in cells.select_dtypes(exclude="number").items():
        if (spanning := values[values.str.contains("\n", regex=False)]).size and (
            swallowing := spanning[spanning.str.contains(row_of_an_image)]
        ).size:
            raise InputError(
                f'Row {swallowing.index[0]} of {name} opens a quote (") that takes in the rows of other '
                "images. Close or remove it."
            )


def _closed_rows(text: Iterable[str], separator: str, name: str) -> Iterator[list[str]]:
    """Split the rows, refusing one that swallows the rest because its quote is never closed."""
    ended = False

    def lines() -> Iterator[str]:
        nonlocal ended
        yield from text
        ended = True

    for number, row in enumerate(layout.split_rows(lines(), separator), start=1):
        if ended:
            raise InputError(
                f'Row {number} of {name} opens a quote (") that is never closed. Close or remove it.'
            )
        yield row


def _read_workbook(data: bytes, name: str) -> Table:
    rows, notes = workbooks.read_sheet(data, name, limit=MAX_TABLE_BYTES)
    cells, short = _collect(rows, _header(rows[:SAMPLE_ROWS], name), name)
    return _tidy(cells, name, separator=None, notes=notes, short_rows=short)


def _header(first: Sequence[Row], name: str) -> int:
    if not any(cell.strip() for row in first for cell in row):
        raise InputError(f"{name} is empty.")
    header = layout.find_header(first)
    if len(first[header]) > MAX_COLUMNS:
        raise InputError(f"{name} has more than {MAX_COLUMNS:,} columns, which is the limit.")
    return header


def _read_regular(data: pa.Buffer, header: Row, skip: int, separator: str) -> pd.DataFrame | None:
    """Read a large table on all cores, with pixel counts as integers. None if any row is irregular."""
    # Allowing line breaks in cells slows the reader, and many tables quote only their header.
    blocks = np.array_split(np.frombuffer(data, np.uint8), len(data) // _LARGE_BYTES)
    quotes = sum(np.count_nonzero(block == ord('"')) for block in blocks)
    quoted = quotes > bytes(blocks[0]).partition(b"\n")[0].count(b'"')
    if quoted and quotes % 2:
        return None
    names = layout.column_names(header)
    gray = {name for name in names if GRAY_COLUMN.fullmatch(name)}
    for number in (pa.uint32(), pa.float64()) if len(gray) >= 255 else (pa.string(),):
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names, skip_rows=skip, block_size=8 * _LARGE_BYTES),
                pyarrow.csv.ParseOptions(
                    delimiter=separator, ignore_empty_lines=False, newlines_in_values=quoted
                ),
                pyarrow.csv.ConvertOptions(
                    column_types={name: number if name in gray else pa.string() for name in names},
                    null_values=[""],
                ),
            )
        except pa.ArrowInvalid:
            continue
        # Counts stay in Arrow's own memory: a copy would take as long as checking them.
        cells = table.to_pandas(types_mapper={pa.uint32(): pd.ArrowDtype(pa.uint32())}.get, split_blocks=True)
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
        if is_text := not pd.api.types.is_numeric_dtype(values):
            values = values.str.strip(_BLANKS)
            if values.str.startswith('="').any():  # How exports keep Excel from dropping zeros.
                values = values.str.replace(r'^="(.*)"$', r"\1", regex=True)
            values = values.mask(values.isin(_EMPTY))
        if anonymous and (
            values.isna().all() or (position == 1 and cells.shape[1] > 2 and _counts_rows(values))
        ):
            continue
        if not anonymous and is_header.any():
            is_header &= is_text and (values == title).to_numpy()
        if not filled.all():
            filled |= values.notna().to_numpy()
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
