"""What each source says about each image, and how their claims are reconciled.

Rows that agree become one value. Rows that disagree become a missing value and a ledger entry, so
a join never multiplies images and never picks a winner by row order.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.grouping import format_number
from cohortlens.cohorts.importing import ledger
from cohortlens.cohorts.importing.linking import KEYS, Links
from cohortlens.cohorts.importing.recipe import Attachment
from cohortlens.cohorts.storage.columns import is_reserved
from cohortlens.cohorts.tables.matching import match_ids
from cohortlens.cohorts.tables.roles import IGNORE, KEEP, ROLES
from cohortlens.cohorts.tables.values import merge_spellings, read_column, recode, suggested_or_chosen
from cohortlens.cohorts.tables.vocabulary import CODEBOOKS, ROLE_NAMES, SPELLINGS, plain
from cohortlens.errors import InputError

RACE_ORIGINAL = "race_original"
SPELLING_SEPARATOR = " ¦ "
FILES = len(KEYS)
"""The rank of headers and paths: they speak only where no table does."""
# A patient has one of each, so a table of patients is as good a witness as a table of images.
_OF_THE_PATIENT = ("sex", "race", RACE_ORIGINAL)

RaceGroups = Mapping[str, str | None]


@dataclass(frozen=True, eq=False)
class Claim:
    """One source's value of an attribute for every image. A lower rank is more specific."""

    attribute: str
    source: str
    rank: int
    values: pd.Series
    conflicts: NDArray[np.bool_] | None = None


def table_claims(
    attachment: Attachment, links: Links, size: int, race_groups: RaceGroups
) -> tuple[list[Claim], list[pd.DataFrame]]:
    """Return what a table says about `size` images, and its ledger entries."""
    source, claims = attachment.table.name, []
    notes: list[pd.DataFrame] = []
    subjects = size if links.subject_of_image is None else len(links.subject_names)
    for attribute, column in _read_columns(attachment, links, race_groups, notes):
        if attribute == links.key:  # The images' own spelling of the id stays.
            column = links.subject_names.take(links.subjects).str.replace("^.* / ", "", regex=True)
        values, conflicts = agree(attribute, column, links.subjects, subjects)
        names = links.subject_names[conflicts[: len(links.subject_names)]]
        if len(names):
            items = names if links.key == "image" else f"{links.key} " + names
            notes.append(ledger.entries(ledger.CONFLICT, source, items, f"Rows disagree on {attribute}"))
        if (of_image := links.subject_of_image) is not None:
            values = pd.Series(values.array.take(of_image, allow_fill=True))
            conflicts = np.append(conflicts, False)[of_image]
        claims.append(Claim(attribute, source, KEYS.index(links.key), values, conflicts))
    return claims, notes


def file_claims(
    clues: Mapping[str, pd.Series], source: str, rank: int, images: pd.Series, race_groups: RaceGroups
) -> tuple[list[Claim], list[pd.DataFrame]]:
    """Return the claims of headers or paths, and their ledger entries."""
    claims, notes = [], []
    for name, text in clues.items():
        reading = read_column(text.reindex(images.index).rename(name), role=name if name in ROLES else None)
        if len(reading.rejected):
            notes.append(
                ledger.entries(ledger.VALUE, source, images[reading.rejected.index], reading.rejected)
            )
        for attribute, values in _with_race_groups(name, reading.values, race_groups):
            claims.append(Claim(attribute, source, rank, values))
    return claims, notes


def settle(claims: Sequence[Claim], images: pd.Series) -> tuple[pd.Series, list[pd.DataFrame]]:
    """Reconcile all claims on one attribute. More specific sources speak first."""
    if len(claims) == 1:
        return claims[0].values, []
    attribute, size = claims[0].attribute, len(images)
    columns = [claim.values for claim in claims]
    columns = columns if attribute in KEYS else common_type(columns)
    ranks = [0 if attribute in _OF_THE_PATIENT and claim.rank < FILES else claim.rank for claim in claims]
    result = columns[0].mask(np.ones(size, bool))
    disputed, notes = np.zeros(size, bool), []
    for rank in sorted(set(ranks)):
        peers = [position for position, given in enumerate(ranks) if given == rank]
        if attribute in KEYS:  # A file's `007` is the `7` that a table gave to its other images.
            for position in peers:
                columns[position] = match_ids(columns[position], result)
        stacked = pd.concat([columns[position] for position in peers])
        values, conflicts = agree(attribute, stacked, np.tile(np.arange(size), len(peers)), size)
        if conflicts.any():
            sources = ", ".join(dict.fromkeys(claims[position].source for position in peers))
            notes.append(
                ledger.entries(ledger.CONFLICT, sources, images[conflicts], f"Tables disagree on {attribute}")
            )
        for position in peers:
            if (within_source := claims[position].conflicts) is not None:
                conflicts |= within_source
        result = result.fillna(values.mask(conflicts | disputed))
        # A patient's visits differ in age or camera without error; an image's header may still know.
        if rank == 0:
            disputed = conflicts
    return result, notes


def common_type(columns: Sequence[pd.Series]) -> list[pd.Series]:
    """Keep numbers if every column that has values is numeric; otherwise make them all text."""
    numeric = [pd.api.types.is_numeric_dtype(column) for column in columns]
    if all(is_number or column.isna().all() for is_number, column in zip(numeric, columns, strict=True)):
        return [column.astype("float64") for column in columns]
    merged = merge_spellings(pd.concat([as_text(column) for column in columns], keys=range(len(columns))))
    return [merged[position] for position in range(len(columns))]


def as_text(values: pd.Series) -> pd.Series:
    """Spell any attribute as text, with numbers as the pages show them."""
    if not pd.api.types.is_numeric_dtype(values):
        return values.astype("str")
    return values.map({value: format_number(value) for value in values.dropna().unique()}).astype("str")


def _free_name(column: str, attachment: Attachment) -> str:
    """Name a column without a role so that it hides nothing that CohortLens or the table has."""
    ours = {*ROLES, RACE_ORIGINAL} if "race" in attachment.roles.values() else set(ROLES)
    name = column
    while is_reserved(name) or name in ours or (name != column and name in attachment.table.cells):
        name += "_original"
    return name


def _read_columns(
    attachment: Attachment, links: Links, race_groups: RaceGroups, notes: list[pd.DataFrame]
) -> Iterator[tuple[str, pd.Series]]:
    """Interpret the linked rows of each column, under the name that it takes in the cohort."""
    table, roles = attachment.table, attachment.roles
    cells = table.cells.take(links.rows)
    present = set(map(plain, table.columns))
    codes = next((book.codes for book in CODEBOOKS if book.columns <= present), {})
    if links.eyes is not None and "eye" not in roles.values():
        yield "eye", links.eyes
    for column in table.columns:
        given = roles.get(column, KEEP)
        if given in ("image", IGNORE):
            continue
        role, text = None if given == KEEP else given, cells[column]
        if given in codes:
            text = text.replace(dict(codes[given]))
        reading = read_column(text, role=role, decimal=table.decimal)
        values, name = reading.values, role or _free_name(column, attachment)
        if len(rejected := reading.rejected):
            rows = ledger.row_names(rejected.index)
            notes.append(
                ledger.entries(ledger.VALUE, table.name, rows, f"{column}: " + rejected).drop_duplicates()
            )
        if role == "view":
            values = _fill_laterals(values, cells)
        if role in SPELLINGS and values.astype("str").str.fullmatch(r"\d+").any():
            text = f"{column} holds numeric codes, which differ between sets. Relabel {role} to name them."
            notes.append(ledger.note(table.name, text))
        if role == "patient" and (rounded := values[values.str.fullmatch(r"\d([.,]\d+)?E\+\d\d")]).size:
            raise InputError(
                f"Row {rounded.index[0]} of {table.name} has the patient id {rounded.iloc[0]}: a "
                "spreadsheet has rounded it, which can merge patients. Export the ids again, as text."
            )
        if role is None and name != column:
            notes.append(ledger.note(table.name, f"Column {column} is kept as {name}: its name is taken."))
        yield from _with_race_groups(name, values, race_groups)


def _fill_laterals(views: pd.Series, cells: pd.DataFrame) -> pd.Series:
    """CheXpert leaves AP/PA blank for a lateral view, and says so in another column."""
    for column in cells.columns:
        if plain(column) in ROLE_NAMES["view"]:
            views = views.mask(
                views.isna() & (read_column(cells[column], role="view").values == "lateral"), "lateral"
            )
    return views


def _with_race_groups(
    name: str, values: pd.Series, race_groups: RaceGroups
) -> Iterator[tuple[str, pd.Series]]:
    if name != "race":
        yield name, values
        return
    spellings = as_text(values)
    yield name, recode(spellings, suggested_or_chosen(race_groups))
    yield RACE_ORIGINAL, spellings


def agree(
    attribute: str, values: pd.Series, subjects: NDArray[np.intp], size: int
) -> tuple[pd.Series, NDArray[np.bool_]]:
    """Return each subject's one value, and which subjects have several. Blanks contradict nothing."""
    codes, distinct = pd.factorize(values)
    subjects, codes = subjects[codes >= 0], codes[codes >= 0]
    chosen = np.full(size, -1)
    chosen[subjects] = codes
    conflicts = np.zeros(size, bool)
    conflicts[subjects[codes != chosen[subjects]]] = True
    agreed = pd.Series(
        distinct.array.take(np.where(conflicts, -1, chosen), allow_fill=True), dtype=values.dtype
    )
    if attribute != RACE_ORIGINAL or not conflicts.any():
        return agreed, conflicts
    # The original spellings are a record, not a claim: all of them are kept.
    several: dict[int, set[str]] = {}
    texts = distinct.tolist()
    for subject, code in zip(subjects[conflicts[subjects]], codes[conflicts[subjects]], strict=True):
        several.setdefault(subject, set()).update(texts[code].split(SPELLING_SEPARATOR))
    agreed.iloc[list(several)] = [SPELLING_SEPARATOR.join(sorted(each)) for each in several.values()]
    return agreed, np.zeros(size, bool)
