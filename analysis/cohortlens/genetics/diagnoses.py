"""Read who has which diagnosis: a column for each, or a row for each patient and code."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.tables.matching import match_ids
from cohortlens.cohorts.tables.reading import read_table
from cohortlens.cohorts.tables.table import Table
from cohortlens.errors import InputError
from cohortlens.wording import first_few

PATIENT_COLUMNS = ("patient", "patient_id", "person", "person_id", "subject_id", "eid", "iid", "id")
CODE_COLUMNS = ("code", "phecode", "diagnosis", "icd10", "icd_code", "icd", "disease")
_ANSWERS = dict.fromkeys(("1", "1.0", "yes", "y", "true"), 1.0) | dict.fromkeys(
    ("0", "0.0", "no", "n", "false"), 0.0
)


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """Positions among the patients. Whoever is neither a case nor unknown is a control."""

    name: str
    cases: NDArray[np.intp]
    unknown: NDArray[np.intp]


def read_diagnoses(path: Path, ids: pd.Series) -> tuple[list[Diagnosis], list[str]]:
    """The diagnoses of the patients with these ids, and notes on what was assumed or left out."""
    table = read_table(path)
    patient = table.require(*PATIENT_COLUMNS)
    given = match_ids(table.cells[patient], ids)
    who = pd.Series(pd.Index(ids).get_indexer(given), given.index)
    if (who < 0).all():
        raise InputError(
            f"No value in column {patient!r} of {table.name} is a scored patient, such as {ids.iloc[0]!r}."
        )
    notes = list(table.notes)
    if strangers := int((who < 0).sum()):
        notes.append(f"{strangers:,} rows of {table.name} belong to no scored patient.")
    who = who[who >= 0]
    absent = np.setdiff1d(np.arange(len(ids)), who)
    code = table.find(*CODE_COLUMNS)
    if code is None or _answers(table.cells[code]) is not None:
        diagnoses = _from_columns(table, patient, who, absent, notes)
    else:
        if len(absent):
            notes.append(f"{len(absent):,} patients have no row, and count as free of every diagnosis.")
        diagnoses = [
            Diagnosis(str(name), rows.unique(), np.array([], np.intp))
            for name, rows in who.groupby(table.cells[code])
        ]
    if not diagnoses:
        raise InputError(
            f"{table.name} needs a column called code, or a column of 0 and 1 for each diagnosis."
        )
    return diagnoses, notes


def _from_columns(
    table: Table, patient: str, who: pd.Series, absent: NDArray[np.intp], notes: list[str]
) -> list[Diagnosis]:
    if who.duplicated().any():
        row = who.index[who.duplicated()][0]
        raise InputError(
            f"Row {row} of {table.name} repeats a patient. Give each one row, or call the column of codes "
            "'code'."
        )
    diagnoses, others = [], []
    for name, cells in table.cells.loc[who.index].drop(columns=patient).items():
        if (answers := _answers(cells)) is None:
            others.append(name)
        else:
            diagnoses.append(
                Diagnosis(name, who[answers == 1].to_numpy(), np.union1d(absent, who[answers.isna()]))
            )
    if others:
        notes.append(f"Not diagnoses, since they hold more than 0 and 1: {first_few(others, most=8)}.")
    if len(absent):
        notes.append(f"{len(absent):,} patients have no row and are left out.")
    return diagnoses


def _answers(cells: pd.Series) -> pd.Series | None:
    """1, 0 and NaN, if that is all that the column holds."""
    text = cells.astype("str").str.lower().replace(["na", "nan"], None)
    answers = text.map(_ANSWERS).astype(float)
    return answers if answers.notna().sum() == text.notna().sum() else None
