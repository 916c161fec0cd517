"""Cohorts without images: a table of x-ray histograms, or of fundus colours."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import accumulate

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from cohortlens.cohorts.importing import ledger
from cohortlens.cohorts.importing.inventory import Inventory
from cohortlens.cohorts.importing.recipe import Attachment
from cohortlens.cohorts.store import Kind
from cohortlens.cohorts.tables.numbers import parse_numbers, unreadable
from cohortlens.cohorts.tables.reading import GRAY_COLUMN
from cohortlens.cohorts.tables.roles import RoleChoice, assign_roles, columns_for
from cohortlens.cohorts.tables.table import Table
from cohortlens.cohorts.tables.vocabulary import WORDS
from cohortlens.errors import InputError
from cohortlens.wording import unused_name

_LAB_RANGES = {"lab_l": (0, 100), "lab_a": (-128, 128), "lab_b": (-128, 128)}
# Percentages are stored as counts of this many pixels; the analyses turn them back.
_NOMINAL_PIXELS = 10**8
_BLOCK_ROWS = 1000
_NO_SIGNAL = "Blank: every pixel has one gray value"


def gray_columns(table: Table) -> dict[int, str]:
    """Return the column of each gray value that has one."""
    named = [(GRAY_COLUMN.fullmatch(column), column) for column in table.columns]
    return {int(match[1]): column for match, column in named if match}


def lab_columns(table: Table) -> dict[str, str]:
    """Return the columns of L, a and b, or nothing unless there are all three."""
    columns = {name: column for name in _LAB_RANGES if (column := table.find(name, name[-1]))}
    return columns if len(columns) == len(_LAB_RANGES) else {}


def measured_kind(table: Table) -> Kind | None:
    """Tell which kind of measurements a table holds, if any."""
    return "xray" if len(gray_columns(table)) > 128 else "fundus" if lab_columns(table) else None


def read_measured(table: Table, kind: Kind, choices: list[RoleChoice]) -> tuple[Inventory, Attachment]:
    """Split a table into its measurements and the rest, which describes them like any other table."""
    holds = measured_kind(table)
    if holds != kind:
        needs = {
            "xray": "columns 0 to 255 with pixel counts",
            "fundus": "columns L, a and b",
            "rop": "images: a table alone is not enough",
        }
        hint = (
            f"It looks like kind {holds}."
            if holds
            else "Import the folder of images, with this as its table."
        )
        raise InputError(
            f"No images were found, and {table.name} lacks what kind {kind} needs ({needs[kind]}). {hint}"
        )
    reasons = pd.Series("", index=table.cells.index, dtype="str")
    last = table.cells[_measurement_columns(table)[-1]]
    _exclude(reasons, last.isna() & last.index.isin(table.short_rows), "Truncated: the row is cut off")
    notes: list[pd.DataFrame] = []
    counts = _read_counts(table, reasons, notes) if kind == "xray" else None
    colours = None if kind == "xray" else _read_colours(table, reasons)
    found, attachment = name_rows(without_measurements(table), choices)
    found["digest"] = pd.Series(
        None if counts is None else map(xxhash.xxh3_128_hexdigest, counts), found.index, "str"
    )
    _exclude(
        reasons, found["file"].str.lower().isin(WORDS["summaries"]).to_numpy(), "Not an image: a summary row"
    )
    if counts is not None:
        repeats = found.duplicated(["file", "digest"]).to_numpy()
        _exclude(reasons, repeats, "Repeated: an earlier row has the same name and counts")
        counts[(reasons != "").to_numpy()] = 0
    found = found.assign(file="", reason=reasons.array, digest=found["digest"].where(reasons.array == ""))
    return Inventory(found=found, counts=counts, measurements=colours, notes=ledger.joined(notes)), attachment


def without_measurements(table: Table) -> Table:
    """Return the columns that describe the rows."""
    return replace(table, cells=table.cells.drop(columns=_measurement_columns(table)))


def name_rows(table: Table, choices: Sequence[RoleChoice]) -> tuple[pd.DataFrame, Attachment]:
    """Give every row an image name of its own. `file` keeps the name that the table gave."""
    roles = assign_roles(table, None, choices)
    column = next(iter(columns_for(roles, "image")), "image")
    given = table.cells.get(column, pd.Series(None, index=table.cells.index, dtype="str"))
    given = images = given.astype("str").str.replace("\\", "/", regex=False)
    if given.hasnans:
        numbers = pd.Series(given.index, index=given.index).astype("str").str.zfill(7)
        given = images = given.fillna("row " + numbers)
    if not given.is_unique:
        taken: set[str] = set()
        images = pd.Series(
            [unused_name(name, taken) for name in given.tolist()], index=given.index, dtype="str"
        )
    found = pd.DataFrame({"image": images, "root": -1, "file": given, "reason": ""}).reset_index(drop=True)
    named = replace(table, cells=table.cells.assign(**{column: images}))
    return found, Attachment(table=named, roles=roles | {column: "image"})


def _measurement_columns(table: Table) -> list[str]:
    return list((gray_columns(table) if measured_kind(table) == "xray" else lab_columns(table)).values())


def _exclude(reasons: pd.Series, rows: NDArray[np.bool_] | pd.Series, reason: str) -> None:
    if rows.any():
        reasons[rows & (reasons == "")] = reason


def _read_numbers(table: Table, column: str, reasons: pd.Series) -> NDArray[np.float64]:
    text = table.cells[column]
    numbers = parse_numbers(text, table.decimal)
    if numbers.hasnans and len(wrong := unreadable(text, numbers)):
        first = wrong[reasons[wrong.index] == ""]
        reasons[first.index] = f"Not a number: column {column} holds '" + first + "'"
    return np.asarray(numbers, np.float64)


def _read_counts(table: Table, reasons: pd.Series, notes: list[pd.DataFrame]) -> NDArray[np.uint32]:
    columns = gray_columns(table)
    # Value 0 takes no part in any statistic, so tables may leave it out.
    if set(columns) | {0} != set(range(256)):
        odd = min(set(range(1, 256)) ^ (set(columns) - {0}))
        raise InputError(
            f"{table.name} must have one column for each gray value, 0 to 255. Check column {odd}."
        )
    cells = table.cells[list(columns.values())]
    if not all(map(pd.api.types.is_numeric_dtype, cells.dtypes)):
        # Counts are whole, so in a table with no long fractions `1.234` and `1,234` are thousands.
        text = cells.astype("str")
        if not any(
            values.str.contains(r"[.,](?:\d{1,2}|\d{4,})$|^0[.,]").any() for _, values in text.items()
        ):
            table = replace(
                table, cells=text.apply(lambda values: values.str.replace("[.,]", "", regex=True))
            )
    numbers = pa.table(
        {
            column: values
            if pd.api.types.is_numeric_dtype(values := table.cells[column])
            else _read_numbers(table, column, reasons)
            for _, column in sorted(columns.items())
        }
    )
    exact = all(column.type == pa.uint32() and not column.null_count for column in numbers.columns)
    counts = np.zeros((len(cells), 256), np.uint32)
    invalid, blank, shares = np.zeros((3, len(cells)), bool)

    def turn(batch: pa.RecordBatch, start: int) -> None:
        rows = slice(start, start + len(batch))
        block = batch.to_tensor(null_to_nan=not exact, row_major=False).to_numpy().T
        if not exact:
            block = block.astype(np.float64)
            invalid[rows], shares[rows] = _make_whole(block)
        blank[rows] = (block > 0).sum(axis=0, dtype=np.uint16) < 2
        counts[rows, 256 - len(columns) :] = block.T

    # Turning columns into rows is several times quicker in blocks that fit the processor's cache.
    batches = numbers.to_batches(_BLOCK_ROWS)
    with ThreadPoolExecutor(joblib.cpu_count()) as pool:
        list(pool.map(turn, batches, accumulate(map(len, batches), initial=0)))
    _exclude(reasons, invalid, "Invalid counts: neither whole numbers from 0 up nor percentages")
    _exclude(reasons, blank, _NO_SIGNAL)
    if shares.any():
        notes.append(
            ledger.note(table.name, f"Shares were stored as counts out of {_NOMINAL_PIXELS:,} pixels.")
        )
    return counts


def _make_whole(block: NDArray[np.float64]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Turn (grays, images) numbers into counts, in place. Returns which are invalid, and which shares."""
    block[np.isnan(block)] = 0  # Counting with np.unique leaves a value that never occurs blank.
    totals = block.sum(axis=0)
    fractional = (block != np.rint(block)).any(axis=0)
    shares = fractional & (totals > 0) & (totals < 101)
    invalid = (fractional & ~shares) | (block.min(axis=0) < 0) | (block.max(axis=0) >= 2**32)
    block[:, shares] = np.rint(block[:, shares] * _NOMINAL_PIXELS / totals[shares])
    block[:, invalid] = 0
    return invalid, shares


def _read_colours(table: Table, reasons: pd.Series) -> pd.DataFrame:
    colours = {}
    for name, column in lab_columns(table).items():
        values = colours[name] = _read_numbers(table, column, reasons)
        low, high = _LAB_RANGES[name]
        _exclude(
            reasons, (values < low) | (values > high), f"Not CIELAB: {column} is outside {low} to {high}"
        )
        _exclude(reasons, np.isnan(values) & (name != "lab_l"), f"No colour: {column} is blank")
    black = np.all([values == 0 for values in colours.values()], axis=0)
    _exclude(reasons, black, "No colour: L, a and b are all 0")
    return pd.DataFrame(colours).where(pd.Series((reasons == "").to_numpy()), axis=0)
