"""Decide what each column of a table is for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import pandas as pd

from cohortlens.cohorts.tables.matching import IMAGE_SUFFIX, among, stems
from cohortlens.cohorts.tables.table import Table
from cohortlens.cohorts.tables.vocabulary import ROLE_NAMES, WORDS, plain
from cohortlens.errors import InputError

ROLES = tuple(ROLE_NAMES)
KEEP = "attribute"
"""Keep a column under its own name, even if it looks like a role."""
IGNORE = "ignore"
"""Leave a column out of the cohort."""

Roles = Mapping[str, str]
"""The role of each column that has one."""

_SIDE = re.compile(r"(?<![a-z])(?:(left|os)|right|od)(?![a-z])|(?-i:(Left)|Right)(?![a-z])", re.IGNORECASE)
_ASIDE = re.compile(r"\s*[(\[][^()]*[)\]]$")
_ASIDE_MATTERS = re.compile(r"(?i)\bage\W(?!\W*y)|^exposure\W(?!\W*mas)|\(\d+\)$")


@dataclass(frozen=True)
class RoleChoice:
    """The user's word on one column: in the named table, or in every table that has it."""

    role: str
    column: str
    table: str | None = None

    def __post_init__(self) -> None:
        if self.role not in (*ROLES, KEEP, IGNORE):
            raise InputError(
                f"There is no role {self.role!r}. Choose from: {', '.join((*ROLES, KEEP, IGNORE))}."
            )

    def column_in(self, table: Table) -> str | None:
        """Return the column of `table` that this choice is about."""
        return table.find(self.column) if self.table in (None, table.name) else None


def assign_roles(
    table: Table, images: pd.Series | None, choices: Sequence[RoleChoice] = ()
) -> dict[str, str]:
    """Follow the user's choices and guess the rest: image columns by content, others by name.

    `images` are the paths of the cohort's files, or None where the table itself lists the images.
    """
    roles = {column: choice.role for choice in choices if (column := choice.column_in(table))}
    if "image" not in roles.values():
        free = [column for column in table.columns if column not in roles]
        roles |= dict.fromkeys(_image_columns(table, free, images), "image")
    for role in ROLES[1:]:
        named = _named(ROLE_NAMES[role], [column for column in table.columns if column not in roles])
        named = [column for column in named if table.cells[column].notna().any()]
        if named and role not in roles.values():
            roles[named[0]] = role
    vague = _named(WORDS["vague_ids"], [column for column in table.columns if column not in roles])
    if vague and "patient" not in roles.values() and not _numbers_the_eyes(table, vague[0], roles):
        roles[vague[0]] = "patient"
    for role in ROLES[1:]:
        if len(columns := columns_for(roles, role)) > 1:
            raise InputError(
                f"{table.name} has two columns for {role}: {columns[0]!r} and {columns[1]!r}. Choose one."
            )
    return roles


def columns_for(roles: Roles, role: str) -> list[str]:
    """Return the columns that have a role. Only `image` can have several, as with one per eye."""
    return [column for column, given in roles.items() if given == role]


def split_side(column: str) -> tuple[str, str] | None:
    """Read `Left-Fundus` as ("left", "Fundus")."""
    if not (side := _SIDE.search(column)):
        return None
    rest = column[: side.start()].rstrip("-_ .(") + " " + column[side.end() :].lstrip("-_ .)")
    return "left" if side[1] or side[2] else "right", rest.strip()


def _named(names: Sequence[str], columns: Sequence[str]) -> list[str]:
    """Return the columns that bear one of these names, the most trusted first."""
    # `Sex (M/F)` is sex, but `Age (months)` is not an age in years.
    bare = {column: column if _ASIDE_MATTERS.search(column) else _ASIDE.sub("", column) for column in columns}
    found = [column for column in columns if plain(bare[column]) in names]
    return sorted(found, key=lambda column: names.index(plain(bare[column])))


def _image_columns(table: Table, free: Sequence[str], images: pd.Series | None) -> list[str]:
    named = _named(ROLE_NAMES["image"], free)
    if images is None:
        return (named or _named(("name",), free) or [c for c in free if _holds_file_names(table.cells[c])])[
            :1
        ]
    known = stems(images)

    @cache
    def reach(column: str) -> int:
        values = table.cells[column].dropna().drop_duplicates()
        return int(among(stems(values), known).sum())

    if named and (best := max(named, key=reach)) and reach(best):
        return [best]
    # Ages and grades also equal some stems when files are numbered; names hardly repeat.
    other_roles = {name for role in ROLES[1:] for name in ROLE_NAMES[role]}
    candidates = {
        column: reach(column)
        for column in free
        if _holds_file_names(values := table.cells[column])
        or (not named and plain(column) not in other_roles and _holds_ids(column, values))
    }
    best_reach = max(candidates.values(), default=0)
    if not best_reach:
        return named[:1]
    good = [column for column, count in candidates.items() if count >= best_reach / 2]
    per_eye = [column for column in good if split_side(column)]
    return per_eye if len(per_eye) == 2 else [max(good, key=candidates.__getitem__)]


def _holds_file_names(values: pd.Series) -> bool:
    sample = values.dropna().head(100).astype("str")
    return bool(len(sample) and sample.str.contains(IMAGE_SUFFIX).mean() > 0.5)


def _holds_ids(column: str, values: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(values) or values.nunique() < 0.9 * values.count():
        return False
    named_as_id = re.search(r"id$|name|number|^no$|code|image|file|^column1$", plain(column))
    return bool(named_as_id or not values.dropna().head(100).str.fullmatch(r"\d{1,3}").all())


def _numbers_the_eyes(table: Table, column: str, roles: Roles) -> bool:
    """Tell whether an `ID` column counts rows in a table whose file names pair the eyes."""
    images = columns_for(roles, "image")
    if len(images) != 1 or not table.cells[column].is_unique:
        return False
    return any(map(split_side, table.cells[images[0]].dropna().head(20)))
