"""Read the sheet of a workbook that holds the data."""

import datetime
import io
import re
import zipfile

from python_calamine import CalamineWorkbook

from cohortlens.cohorts.tables import layout
from cohortlens.errors import InputError

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MAX_CELLS = 50_000_000
_SHEET_EXTENT = re.compile(rb'<dimension ref="(?:[A-Z]+\d+:)?([A-Z]+)(\d+)"')


def read_sheet(data: bytes, name: str, *, limit: int) -> tuple[list[list[str]], list[str]]:
    """Return the rows of the likeliest sheet as text, and a note on each sheet that was left."""
    zipped = data.startswith(SIGNATURES[0])
    if zipped:
        _check_size(data, name, limit)
    # OpenDocument names its type at the start, and is the one format whose merged cells are not given.
    merges = b"opendocument" not in data[:100]
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = {
        title: workbook.get_sheet_by_name(title, load_merged_cells=merges) for title in workbook.sheet_names
    }
    sheets = {title: sheet for title, sheet in sheets.items() if sheet.height}
    if not sheets:
        raise InputError(f"{name} is empty.")

    def rows_of(title: str, count: int | None = None) -> list[list[str]]:
        rows = sheets[title].to_python(skip_empty_area=False, nrows=count)
        return [[_cell_text(cell) for cell in row] for row in rows]

    def likeness_to_data(title: str) -> tuple[bool, int]:
        first = rows_of(title, layout.SAMPLE_ROWS)
        named = bool(first) and layout.has_key_name(first[layout.find_header(first)])
        return named, sheets[title].height * sheets[title].width

    chosen = max(sheets, key=likeness_to_data)
    rows = rows_of(chosen)
    header = layout.find_header(rows[: layout.SAMPLE_ROWS])
    # A patient's cell that is merged over the rows of both eyes belongs to both.
    for (top, left), (bottom, _) in sheets[chosen].merged_cell_ranges if merges else ():
        if top > header and left < len(rows[0]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows, [f"Sheet {title!r} was not read; {chosen!r} was." for title in sheets if title != chosen]


def _check_size(data: bytes, name: str, limit: int) -> None:
    """A sheet is held as a full rectangle, so one stray cell far away could exhaust the memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise InputError(
                f"{name} unpacks to over {limit // 1024**3} GB, which is the limit. Save it as CSV."
            )
        for member in archive.namelist():
            with archive.open(member) as part:
                extent = _SHEET_EXTENT.search(part.read(4096))
            if extent:
                letters, last_row = extent[1].decode(), int(extent[2])
                width = sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))
                if width * last_row > MAX_CELLS:
                    raise InputError(
                        f"A sheet of {name} reaches cell {letters}{last_row}, past the limit of "
                        f"{MAX_CELLS:,} cells. Delete what lies beyond the data, or save it as CSV."
                    )


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() else f"{cell:.15g}"
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    return str(cell)
