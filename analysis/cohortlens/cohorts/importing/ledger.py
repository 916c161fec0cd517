"""The record of everything that an import left out, set to missing or assumed."""

from collections.abc import Iterable

import pandas as pd

from cohortlens.cohorts.store import Cohort

EXCLUDED = "Excluded file"
NOT_FOUND = "Listed but not found"
PASSED_OVER = "Passed over"
UNMATCHED_ROW = "Unmatched row"
NOT_LISTED = "In no table"
CONFLICT = "Conflict"
VALUE = "Value set to missing"
NOTE = "Note"

COLUMNS = ("kind", "source", "item", "reason")


def entries(kind: str, source: str, items: Iterable[str], reasons: str | Iterable[str]) -> pd.DataFrame:
    """Make one ledger row per item, with a reason each or one for all."""
    items = pd.array(items if isinstance(items, pd.Series) else list(items), dtype="str")
    if not isinstance(reasons, str):
        reasons = pd.array(reasons if isinstance(reasons, pd.Series) else list(reasons), dtype="str")
    return pd.DataFrame(dict(zip(COLUMNS, (kind, source, items, reasons), strict=True))).astype("str")


def note(source: str, text: str) -> pd.DataFrame:
    """Make a ledger row about a table or an import as a whole."""
    return entries(NOTE, source, [""], text)


def row_names(numbers: Iterable[int]) -> list[str]:
    """Name table rows as a spreadsheet numbers them."""
    return [f"row {number}" for number in numbers]


def joined(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Put ledger rows together."""
    return pd.concat([entries("", "", [], ""), *parts], ignore_index=True)


def read_ledger(cohort: Cohort) -> pd.DataFrame:
    """Return a cohort's ledger: `kind`, `source` (a table or an import), `item` and `reason`."""
    rows = cohort.rows
    excluded = ~cohort.usable
    listed = rows["reason"].str.startswith(NOT_FOUND).to_numpy()
    parts = [
        entries(kind, "", rows.loc[chosen, "image"], rows.loc[chosen, "reason"])
        for kind, chosen in ((EXCLUDED, excluded & ~listed), (NOT_FOUND, listed))
    ]
    stored = [
        cohort.read_table(role) for role in ("table_notes", "file_notes") if role in cohort.manifest.parts
    ]
    ledger = joined([*parts, *stored])
    return ledger.sort_values("kind", key=lambda kinds: kinds != NOTE, kind="stable", ignore_index=True)
