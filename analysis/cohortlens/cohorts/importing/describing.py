"""Build a cohort's rows from its files and its recipe. No image is opened here."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cohortlens.cohorts.importing import ledger
from cohortlens.cohorts.importing.claims import FILES, Claim, file_claims, settle, table_claims
from cohortlens.cohorts.importing.clues import folder_groups, header_clues, path_clues
from cohortlens.cohorts.importing.deriving import apply_edits, own_eye, split_findings
from cohortlens.cohorts.importing.linking import KEYS, Key, Links, key_of, link_ids, link_images
from cohortlens.cohorts.importing.namesakes import tell_apart
from cohortlens.cohorts.importing.recipe import Attachment, Recipe
from cohortlens.cohorts.store import Kind
from cohortlens.cohorts.tables.roles import ROLES, columns_for
from cohortlens.imaging.header import HEADER_FIELDS


@dataclass(frozen=True, kw_only=True)
class TableReport:
    """How well one table fits the images. `problem` is set when no row of it does."""

    name: str
    key: Key | None
    rows: int
    matched_rows: int
    problem: str | None


@dataclass(frozen=True, eq=False)
class Description:
    """`rows` starts with the files found, in their order, and ends with those only listed."""

    rows: pd.DataFrame
    notes: pd.DataFrame
    reports: tuple[TableReport, ...]


def describe(found: pd.DataFrame, recipe: Recipe, kind: Kind) -> Description:
    """Join tables, headers and paths. `found` has image, root, reason and any DICOM fields."""
    images, reasons = found["image"], found["reason"]
    links: dict[Attachment, Links] = {}
    for attachment in recipe.attachments:
        if key_of(attachment) == "image":
            links[attachment], images = link_images(attachment, images, found["root"])
            reasons = reasons.reindex(
                images.index, fill_value=f"{ledger.NOT_FOUND}: {attachment.table.name} names it"
            )

    claims: dict[str, list[Claim]] = defaultdict(list)
    notes = [ledger.note(each.table.name, text) for each in recipe.attachments for text in each.table.notes]

    def hear(new: list[Claim], entries: list[pd.DataFrame]) -> None:
        notes.extend(entries)
        for claim in new:
            claims[claim.attribute].append(claim)

    for attachment, link in links.items():
        hear(*table_claims(attachment, link, len(images), recipe.race_groups))
    headers = header_clues(found[found.columns.intersection(HEADER_FIELDS)], kind)
    hear(*file_claims(headers, "DICOM headers", FILES, images, recipe.race_groups))
    in_paths = path_clues(images, kind)
    in_paths |= folder_groups(found["image"], in_paths)
    hear(*file_claims(in_paths, "File paths", FILES + 1, images, recipe.race_groups))
    for key in KEYS[1:]:
        for attachment in recipe.attachments:
            if key_of(attachment) == key:
                ids = {
                    role: settle(claims[role], images)[0].astype("str") for role in KEYS[1:] if role in claims
                }
                links[attachment] = link_ids(attachment, images, ids)
                hear(*table_claims(attachment, links[attachment], len(images), recipe.race_groups))

    columns = {}
    for attribute in sorted(claims, key=lambda name: ROLES.index(name) if name in ROLES else len(ROLES)):
        values, conflicts = settle(claims[attribute], images)
        notes += conflicts
        if values.notna().any() or any(claim.rank < FILES for claim in claims[attribute]):
            columns[attribute] = values
    columns, namesakes = tell_apart(columns)
    columns, skipped = apply_edits(split_findings(own_eye(columns)), recipe.edits)

    notes += namesakes
    notes += [*skipped, *(link.notes for link in links.values()), _undescribed(found, list(links.values()))]
    status = pd.Series("ok", index=images.index, dtype="str").where(reasons == "", "excluded")
    rows = pd.DataFrame({"image": images, "status": status, "reason": reasons, **columns})
    reports = tuple(_report(each, links.get(each), found["image"]) for each in recipe.attachments)
    return Description(rows, ledger.joined(notes), reports)


def _undescribed(found: pd.DataFrame, links: list[Links]) -> pd.DataFrame:
    """List the usable images that no row of any table speaks of."""
    alone = (found["reason"] == "").to_numpy() & bool(links)
    for link in links:
        subjects = (
            np.arange(len(found)) if link.subject_of_image is None else link.subject_of_image[: len(found)]
        )
        alone = alone & ~np.isin(subjects, link.subjects)
    return ledger.entries(
        ledger.NOT_LISTED, "", found.loc[alone, "image"], "Kept, without the tables' attributes"
    )


def _report(attachment: Attachment, links: Links | None, images: pd.Series) -> TableReport:
    table, problem = attachment.table, None
    if links is None:
        problem = (
            f"No column of {table.name} names the images, their studies or their patients. Its columns are "
            f"{table.column_list()}. Choose the one to join by (--map image=COLUMN or --map patient=COLUMN)."
        )
    elif not links.matched_rows:
        column = columns_for(attachment.roles, links.key)[0]
        first = next(iter(table.cells[column].dropna()), "")
        several = links.notes["reason"].str.contains("fits several", regex=False).any()
        wanted = "an image file" if links.key == "image" else f"an image's {links.key}"
        if several:
            problem = (
                f"The values in column {column!r} of {table.name} each fit several images (first value: "
                f"{first!r}). Add each image's folder or extension to the table."
            )
        else:
            problem = (
                f"No value in column {column!r} of {table.name} matches {wanted} (first "
                f"value: {first!r}; first file: {images.iloc[0]!r}). Choose the column to join by "
                f"(--map {links.key}=COLUMN), or leave the table out (--no-table)."
            )
    return TableReport(
        name=table.name,
        key=links.key if links else None,
        rows=len(table.cells),
        matched_rows=links.matched_rows if links else 0,
        problem=problem,
    )
