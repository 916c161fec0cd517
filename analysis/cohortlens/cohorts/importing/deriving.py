"""Attributes made from others: one per finding, one per eye, and the user's edits."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from cohortlens.cohorts.grouping import band
from cohortlens.cohorts.importing import ledger
from cohortlens.cohorts.importing.claims import RACE_ORIGINAL, as_text, common_type
from cohortlens.cohorts.importing.recipe import Band, Edit
from cohortlens.cohorts.storage.columns import is_reserved
from cohortlens.cohorts.tables.numbers import parse_numbers
from cohortlens.cohorts.tables.roles import ROLES, split_side
from cohortlens.cohorts.tables.values import recode
from cohortlens.cohorts.tables.vocabulary import WORDS, plain

Columns = dict[str, pd.Series]

_MOST_FINDINGS = 60


def own_eye(columns: Columns) -> Columns:
    """Fold pairs such as `Left-Grade` and `Right-Grade` into one `Grade`, that of the eye shown."""
    if "eye" not in columns:
        return columns
    is_left, is_right = columns["eye"] == "left", columns["eye"] == "right"
    pairs: dict[str, dict[str, str]] = defaultdict(dict)
    for name in columns:
        if side := split_side(name):
            pairs[side[1]][side[0]] = name
    columns = dict(columns)
    for name, pair in pairs.items():
        if len(pair) == 2 and name:
            left, right = common_type([columns[pair["left"]], columns[pair["right"]]])
            own = left.where(is_left, right.where(is_right))
            if (is_left | is_right).all():
                del columns[pair["left"]], columns[pair["right"]]
            columns[name if _is_free(name, columns) else f"{name} (this eye)"] = own
    return columns


def split_findings(columns: Columns) -> Columns:
    """Add a 0/1 attribute for each finding in a column such as `Effusion|Edema`."""
    columns = dict(columns)
    for name, values in list(columns.items()):
        if name in ROLES or name == RACE_ORIGINAL or not pd.api.types.is_string_dtype(values):
            continue
        if plain(name) not in WORDS["finding_lists"] and not values.str.contains("|", regex=False).any():
            continue
        codes, lists = pd.factorize(values)
        members = [{plain(item): item.strip() for item in text.split("|")} for text in lists.tolist()]
        findings = {key: spelling for member in reversed(members) for key, spelling in member.items() if key}
        if len(findings) > _MOST_FINDINGS:
            continue
        for key, finding in sorted(findings.items()):
            present = np.array([*(key in member for member in members), np.nan])
            columns[finding if _is_free(finding, columns) else f"{name}: {finding}"] = pd.Series(
                present[codes]
            )
    return columns


def apply_edits(columns: Columns, edits: Sequence[Edit]) -> tuple[Columns, list[pd.DataFrame]]:
    """Replay edits in order. One whose attribute has gone waits, in case a later table brings it back."""
    columns, notes = dict(columns), []
    for edit in edits:
        values = columns.get(edit.attribute)
        if values is None or (isinstance(edit, Band) and not pd.api.types.is_numeric_dtype(values)):
            notes.append(
                ledger.note("Edits", f"The edit of {edit.attribute} does not apply to these tables.")
            )
        elif isinstance(edit, Band):
            columns[edit.into] = band(values, edit.cuts).cat.as_unordered()
        else:
            text = as_text(values)
            renames = {value: edit.values.get(value, value) for value in text.dropna().unique()}
            columns[edit.into] = _retyped(recode(text, renames.__getitem__), values, renames)
    return columns, notes


def _retyped(text: pd.Series, before: pd.Series, renames: dict[str, str | None]) -> pd.Series:
    """Keep the order of bands, and give numbers back if that is all there is."""
    numbers = parse_numbers(text)
    if as_text(numbers).equals(text):
        return numbers
    if isinstance(before.dtype, pd.CategoricalDtype):
        order = dict.fromkeys(renames.get(level) for level in before.cat.categories)
        return text.astype(pd.CategoricalDtype([level for level in order if level is not None]))
    return text


def _is_free(name: str, columns: Columns) -> bool:
    return name not in columns and name not in ROLES and not is_reserved(name)
