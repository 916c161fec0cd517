"""Different people under one patient id, as when each site counts its patients from 1."""

import pandas as pd

from cohortlens.cohorts.importing import ledger
from cohortlens.cohorts.importing.claims import agree, as_text
from cohortlens.cohorts.importing.deriving import Columns

_SCOPES = ("site", "folder_1", "folder")
# Strangers differ in sex half of the time; slips of entry are far rarer.
_MORE_THAN_SLIPS = 0.2


def tell_apart(columns: Columns) -> tuple[Columns, list[pd.DataFrame]]:
    """Put the site or folder before each id if that explains why ids have two sexes. Else report them."""
    if "patient" not in columns or "sex" not in columns:
        return columns, []
    ids = columns["patient"]
    if not len(mixed := _with_several(columns["sex"], ids)):
        return columns, []
    for scope in (name for name in _SCOPES if name in columns):
        scoped = (as_text(columns[scope]) + ":" + ids).fillna(ids)
        explained = len(mixed) - len(_with_several(columns["sex"], scoped))
        if explained >= max(2, _MORE_THAN_SLIPS * len(_with_several(columns[scope], ids))):
            text = (
                f"Patient ids start again with each {scope}: {len(mixed):,} of them had two sexes. "
                f"Each id now begins with its {scope}."
            )
            return columns | {"patient": scoped}, [ledger.note("Patient ids", text)]
    reason = "Its images differ in sex. Check that the id is one person's"
    return columns, [ledger.entries(ledger.NOTE, "Patient ids", "patient " + mixed, reason)]


def _with_several(values: pd.Series, ids: pd.Series) -> pd.Series:
    """The ids whose images differ in these values."""
    codes, names = pd.factorize(ids)
    return pd.Series(names[agree("", values[codes >= 0], codes[codes >= 0], len(names))[1]], dtype="str")
