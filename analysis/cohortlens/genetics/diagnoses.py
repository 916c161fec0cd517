"""Read who has which diagnosis: a column for each, or a row for each patient and code."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.grouping import FEW_VALUES
from cohortlens.cohorts.tables.matching import match_ids
from cohortlens.cohorts.tables.numbers import NO_NUMBER, parse_numbers
from cohortlens.cohorts.tables.reading import read_table
from cohortlens.cohorts.tables.vocabulary import ROLE_NAMES, WORDS, plain
from cohortlens.errors import InputError
from cohortlens.wording import counted, first_few

PATIENT_COLUMNS = (*ROLE_NAMES["patient"], "iid", *WORDS["vague_ids"])
CODE_COLUMNS = ("code", "phecode", "diagnosis", "icd10", "icd_code", "icd", "disease")
FLAG_COLUMNS = ("present", "status", "value", "flag", "affected", "is_case")
"""Beside a column of codes, these say whether the patient has the diagnosis."""

_ROLES = frozenset(name for names in ROLE_NAMES.values() for name in names)
_ANSWERS = dict.fromkeys(("yes", "y", "true"), 1.0) | dict.fromkeys(("no", "n", "false"), 0.0)
_MOSTLY = 0.9
_BLANK_IS_NO = "In columns that mark only the cases, a blank counts as a control."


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
    if plain(patient) in WORDS["vague_ids"]:
        notes.append(f"The column {patient!r} was taken for the patient id.")
    if strangers := int((who < 0).sum()):
        notes.append(f"{strangers:,} rows of the diagnoses belong to no scored patient.")
    who = who[who >= 0]
    absent = np.setdiff1d(np.arange(len(ids)), who)
    cells = table.cells.loc[who.index].drop(columns=patient)
    answers = {name: found for name, column in cells.items() if (found := _answers(column)) is not None}

    code, flag = table.find(*CODE_COLUMNS), table.find(*FLAG_COLUMNS)
    wide = who.is_unique and any(name != flag and plain(name) not in _ROLES for name in answers)
    if code is None or code in answers or wide:
        if not who.is_unique:
            raise InputError(
                f"Row {who.index[who.duplicated()][0]} of {table.name} repeats a patient. Give each one row, "
                "or call the column of codes 'code'."
            )
        diagnoses = [_from_column(cells[name], answers[name], who, absent, notes) for name in answers]
        unused, without_a_row = [name for name in cells if name not in answers], "are left out"
    else:
        present = answers.get(flag, pd.Series(1.0, who.index))
        diagnoses = _from_codes(cells[code], present, who)
        unused = [name for name in cells if name != code and not (name == flag and name in answers)]
        without_a_row = "count as free of every diagnosis"
    if not diagnoses:
        raise InputError(
            f"{table.name} needs a column called code that holds diagnoses, or a column of 0 and 1 for each."
        )
    if unused:
        notes.append(f"Not read as diagnoses: {first_few(unused, most=8)}.")
    if len(absent):
        notes.append(f"{len(absent):,} patients have no row and {without_a_row}.")
    return diagnoses, notes


def _from_codes(codes: pd.Series, present: pd.Series, who: pd.Series) -> list[Diagnosis]:
    """A cell may list several codes, and their letter case means nothing."""
    names = codes.dropna().astype("str").str.split(r"\s*[|;]\s*", regex=True).explode().astype("str")
    rows = pd.DataFrame({"name": names[names != ""]}).join([present.rename("present"), who.rename("who")])
    diagnoses = []
    for _, own in rows.groupby(rows["name"].str.casefold().to_numpy()):
        cases = own.loc[own["present"] == 1, "who"].unique()
        unknown = np.setdiff1d(own.loc[own["present"].isna(), "who"], cases)
        diagnoses.append(Diagnosis(own["name"].mode().iloc[0], cases, unknown))
    return diagnoses


def _from_column(
    cells: pd.Series, answers: pd.Series, who: pd.Series, absent: NDArray[np.intp], notes: list[str]
) -> Diagnosis:
    name = str(cells.name)
    if odd := int((cells.notna() & answers.isna()).sum()):
        notes.append(f"Left out of {name} for a value that is neither yes nor no: {counted(odd, 'patient')}.")
    if not (answers == 0).any() and cells.hasnans:
        answers = answers.mask(cells.isna(), 0)
        if _BLANK_IS_NO not in notes:
            notes.append(_BLANK_IS_NO)
    return Diagnosis(name, who[answers == 1].to_numpy(), np.union1d(absent, who[answers.isna()]))


def _answers(cells: pd.Series) -> pd.Series | None:
    """1, 0 and NaN, if the column holds yes and no and next to nothing else."""
    codes, distinct = pd.factorize(cells.astype("str"))
    if len(distinct) > FEW_VALUES:
        return None
    texts = pd.Series(distinct).str.lower()
    numbers = parse_numbers(texts)
    if not numbers.dropna().isin([0, 1]).all():
        return None  # A grade, or a code for "not known" that could as well be one.
    answers = pd.Series(np.append(numbers.fillna(texts.map(_ANSWERS)), np.nan)[codes], cells.index, float)
    stated = np.count_nonzero(np.append(~texts.isin(NO_NUMBER), False)[codes])
    return answers if 0 < answers.count() >= _MOSTLY * stated else None
