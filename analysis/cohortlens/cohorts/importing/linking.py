"""Tie the rows of a table to images: directly, or through a study or a patient."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.importing import ledger
from cohortlens.cohorts.importing.clues import folder_levels
from cohortlens.cohorts.importing.recipe import Attachment
from cohortlens.cohorts.tables.matching import (
    AMBIGUOUS,
    IMAGE_SUFFIX,
    UNMATCHED,
    among,
    clean_path,
    match_ids,
    match_images,
)
from cohortlens.cohorts.tables.roles import columns_for, split_side
from cohortlens.cohorts.tables.values import read_column, recode
from cohortlens.cohorts.tables.vocabulary import WORDS

Key = Literal["image", "study", "patient"]
KEYS: tuple[Key, ...] = ("image", "study", "patient")
"""What a table can join by, the most specific first."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Links:
    """Table row `rows[i]` describes subject `subjects[i]`, which is an image, a study or a patient."""

    key: Key
    rows: NDArray[np.intp]
    subjects: NDArray[np.intp]
    subject_names: pd.Series
    # For a study or a patient: each image's subject, or -1.
    subject_of_image: NDArray[np.intp] | None = None
    # Set where the table has a column of files for each eye.
    eyes: pd.Series | None = None
    matched_rows: int
    notes: pd.DataFrame


def key_of(attachment: Attachment) -> Key | None:
    """Return the most specific thing that a table can join by."""
    return next((key for key in KEYS if key in attachment.roles.values()), None)


def link_images(attachment: Attachment, images: pd.Series, roots: pd.Series) -> tuple[Links, pd.Series]:
    """Link by file name. Also returns `images` followed by those that are listed but not there.

    `roots` covers the images that were found; earlier tables may have listed more.
    """
    table, columns = attachment.table, columns_for(attachment.roles, "image")
    values = pd.concat([table.cells[column].astype("str") for column in columns])
    rows = np.tile(np.arange(len(table.cells)), len(columns))
    matches = _match_own_first(values, images, roots, attachment)
    matched_rows = int(np.count_nonzero(np.bincount(rows[(matches >= 0) & (matches < len(roots))])))

    absent = (matches == UNMATCHED) & (
        values.notna() & ~values.str.lower().isin(WORDS["summaries"])
    ).to_numpy()
    if absent.any() and values[matches >= 0].str.contains(IMAGE_SUFFIX).all():
        absent &= values.str.contains(IMAGE_SUFFIX).to_numpy()  # A footnote is no image.
    codes, listed = pd.factorize(recode(values[absent], clean_path))
    matches[absent] = len(images) + codes
    images = pd.concat([images, pd.Series(listed, dtype="str")], ignore_index=True)

    linked = matches >= 0
    lost = ~linked & (values.notna().to_numpy() | ~np.isin(rows, rows[linked]))
    reasons = [
        "No image is named" if pd.isna(value)
        else f"{value!r} fits several images: give its folder or extension" if match == AMBIGUOUS
        else f"{value!r} is not the name of an image"
        for value, match in zip(values[lost], matches[lost], strict=True)
    ]  # fmt: skip
    notes = ledger.entries(ledger.UNMATCHED_ROW, table.name, ledger.row_names(values.index[lost]), reasons)
    sides = [side[0] for column in columns if (side := split_side(column))]
    eyes = (
        pd.Series(np.repeat(sides, len(table.cells))[linked], dtype="str")
        if len(sides) == len(columns)
        else None
    )
    links = Links(
        key="image",
        rows=rows[linked],
        subjects=matches[linked],
        subject_names=images,
        eyes=eyes,
        matched_rows=matched_rows,
        notes=notes.drop_duplicates(),
    )
    return links, images


def _match_own_first(
    values: pd.Series, images: pd.Series, roots: pd.Series, attachment: Attachment
) -> NDArray[np.intp]:
    """In train/labels.csv, `1.png` is train/1.png, even if there is a test/1.png."""
    if attachment.root is None:
        return match_images(values, images)
    own = np.flatnonzero((roots == attachment.root) & images[: len(roots)].str.startswith(attachment.folder))
    if len(own) in (0, len(images)):
        return match_images(values, images)
    matches = match_images(values, images.iloc[own].str.slice(len(attachment.folder)))
    elsewhere = match_images(values, images)
    if not attachment.folder:
        return np.where(matches >= 0, own[matches.clip(0)], elsewhere)
    # A bare name that is missing from the table's own folder is not a namesake in another folder.
    has_folder = values.str.contains(r"[/\\]").to_numpy()
    trusted = (has_folder & (elsewhere >= 0)) | (matches < 0).all()
    return np.where(trusted, elsewhere, np.where(matches >= 0, own[matches.clip(0)], matches))


def link_ids(attachment: Attachment, images: pd.Series, known: dict[Key, pd.Series]) -> Links:
    """Link by study or patient, as `known` for each image or else as found in its path."""
    table = attachment.table
    given = {
        role: read_column(table.cells[columns[0]].astype("str"), role=role).values
        for role in ("patient", "study")
        if (columns := columns_for(attachment.roles, role))
    }
    # A table of visits can still describe patients when no image knows its study.
    key: Key = "study" if "study" in given and ("study" in known or "patient" not in given) else "patient"
    ids = known.get(key, pd.Series(None, index=images.index, dtype="str"))
    values = match_ids(given[key], ids)
    notes = []
    if not among(ids, values).any() and (found := _ids_in_paths(images, values)):
        where, ids = found
        notes.append(ledger.note(table.name, f"Each image's {key} was matched by its {where}."))
    if key == "study" and "patient" in given and "patient" in known:
        # Study numbers such as "study1" start again for each patient.
        patients = match_ids(given["patient"], known["patient"])
        if among(patients, known["patient"]).any():
            values, ids = patients + " / " + values, known["patient"] + " / " + ids

    subject_of_image, names = pd.factorize(ids)
    subjects = names.get_indexer(values)
    linked = subjects >= 0
    reasons = (f"No image of {key} '" + values[~linked] + "'").fillna(f"No {key} is named")
    notes.append(ledger.entries(ledger.UNMATCHED_ROW, table.name, ledger.row_names(reasons.index), reasons))
    return Links(
        key=key,
        rows=np.flatnonzero(linked),
        subjects=subjects[linked],
        subject_names=pd.Series(names, dtype="str"),
        subject_of_image=subject_of_image,
        matched_rows=int(linked.sum()),
        notes=ledger.joined(notes),
    )


def _ids_in_paths(images: pd.Series, values: pd.Series) -> tuple[str, pd.Series] | None:
    """Find the one part of the paths that holds the most of these ids, spelled as the table does."""
    stems = images.str.replace(r"^.*/", "", regex=True).str.replace(IMAGE_SUFFIX, "", regex=True)
    candidates = [("file name", stems)]
    for start in (r"[-_ ][^-_ ]*$", r"[-_ ].*$"):
        candidates.append(("file name", stems.str.replace(start, "", regex=True)))
    for level in folder_levels(images):
        number = level.str.replace(r"(?i)^(patient|subject|sub|case|study|id|p|s)[-_ ]?", "", regex=True)
        candidates += [("folder", level), ("folder", number)]
    wanted = values.dropna()
    spelled = [(where, match_ids(part, wanted)) for where, part in candidates]
    where, ids = max(spelled, key=lambda candidate: candidate[1][among(candidate[1], wanted)].nunique())
    return (where, ids.where(matched)) if (matched := among(ids, wanted)).any() else None
