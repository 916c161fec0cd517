"""A table as read from a file: all text, nothing interpreted yet."""

from dataclasses import dataclass

import pandas as pd

from cohortlens.cohorts.tables.numbers import DecimalMark, parse_numbers, unreadable
from cohortlens.cohorts.tables.vocabulary import plain
from cohortlens.errors import InputError
from cohortlens.wording import first_few

_COLUMNS_SHOWN = 15


@dataclass(frozen=True, eq=False, kw_only=True)
class Table:
    """`cells` holds trimmed text, missing where empty, indexed by row number as a spreadsheet shows it."""

    name: str
    cells: pd.DataFrame
    decimal: DecimalMark = "."
    # What the reader left out or assumed, in sentences for the user.
    notes: tuple[str, ...] = ()
    # Rows that end before the last column: shortened by a spreadsheet, or cut off.
    short_rows: tuple[int, ...] = ()

    @property
    def columns(self) -> list[str]:
        """The column names, in order."""
        return list(self.cells.columns)

    def find(self, *names: str) -> str | None:
        """Return the column with the first of these names that exists, whatever its case and punctuation."""
        by_plain_name = {plain(column): column for column in reversed(self.columns)}
        for name in names:
            if name in self.cells:
                return name
            if plain(name) and plain(name) in by_plain_name:
                return by_plain_name[plain(name)]
        return None

    def require(self, *names: str) -> str:
        """Like `find`, but say which columns there are when none fits."""
        if column := self.find(*names):
            return column
        raise InputError(f"{self.name} has no column {names[0]!r}. Its columns are {self.column_list()}.")

    def column_list(self) -> str:
        """Name the columns, for a message."""
        return first_few(self.columns, most=_COLUMNS_SHOWN)

    def numbers(self, column: str) -> pd.Series:
        """Read a column as float64, with NaN for blanks, or name the first cell that is no number."""
        numbers = parse_numbers(self.cells[column], self.decimal)
        wrong = unreadable(self.cells[column], numbers)
        if len(wrong):
            raise InputError(
                f"Row {wrong.index[0]} of {self.name} has {wrong.iloc[0]!r} in column {column!r}, which "
                "cannot be read as one number. Write it with a decimal point and no thousands separator."
            )
        return numbers
