"""What a cohort's attributes are made from: its tables, their roles and the user's edits.

The recipe is stored with the cohort and replayed after every change, so that no change needs the
images, and an edit survives a new table.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

import pandas as pd

from cohortlens.cohorts.store import Cohort
from cohortlens.cohorts.tables.roles import IGNORE, ROLES, Roles, columns_for
from cohortlens.cohorts.tables.table import Table


@dataclass(frozen=True, eq=False, kw_only=True)
class Attachment:
    """A table with its roles. One that came among images speaks of those images first."""

    table: Table
    roles: Roles
    root: int | None = None
    folder: str = ""


@dataclass(frozen=True, kw_only=True)
class Relabel:
    """Rename values. Equal new names merge groups, and None makes a value missing."""

    attribute: str
    into: str
    values: Mapping[str, str | None]


@dataclass(frozen=True, kw_only=True)
class Band:
    """Cut a numeric attribute into groups."""

    attribute: str
    into: str
    cuts: tuple[float, ...]


Edit = Relabel | Band


@dataclass(frozen=True, eq=False, kw_only=True)
class Recipe:
    """`race_groups` overrides the suggested group of a spelling; None sets the spelling aside."""

    attachments: tuple[Attachment, ...] = ()
    race_groups: Mapping[str, str | None] = field(default_factory=dict)
    edits: tuple[Edit, ...] = ()


def replaced_by(recipe: Recipe, name: str) -> Attachment | None:
    """Return the table that a new one of this name replaces, wherever it lay in its source."""
    exact = [each for each in recipe.attachments if each.table.name == name]
    alike = exact or [each for each in recipe.attachments if each.table.name.rpartition("/")[2] == name]
    return alike[0] if len(alike) == 1 else None


def recipe_parts(recipe: Recipe) -> dict[str, pd.DataFrame | bytes]:
    """Turn a recipe into parts to store. Ignored columns are not kept."""
    parts: dict[str, pd.DataFrame | bytes] = {}
    tables = []
    for position, attachment in enumerate(recipe.attachments):
        table, ignored = attachment.table, columns_for(attachment.roles, IGNORE)
        # No column has an empty name, so that is free for the row numbers.
        parts[f"table_{position}"] = table.cells.drop(columns=ignored).assign(**{"": table.cells.index})
        tables.append(
            {
                "name": table.name,
                "decimal": table.decimal,
                "notes": table.notes,
                "roles": {column: role for column, role in attachment.roles.items() if role != IGNORE},
                "root": attachment.root,
                "folder": attachment.folder,
            }
        )
    edits = [asdict(edit) for edit in recipe.edits]
    parts["recipe"] = json.dumps(
        {"tables": tables, "race_groups": recipe.race_groups, "edits": edits}
    ).encode()
    return parts


def read_recipe(cohort: Cohort, *, with_tables: bool = True) -> Recipe:
    """Load a cohort's recipe. A cohort saved from finished rows has those rows as its one table."""
    if "recipe" not in cohort.manifest.parts:
        cells = cohort.rows[["image", "patient", *cohort.attributes]]
        cells = cells.astype(dict.fromkeys(cells.select_dtypes("category"), "str"))
        roles = {name: name for name in cells.columns if name in ROLES}
        return Recipe(attachments=(Attachment(table=Table(name="rows", cells=cells), roles=roles),))
    stored = json.loads(cohort.part("recipe").read_bytes())
    attachments = []
    for position, about in enumerate(stored["tables"] if with_tables else ()):
        cells = cohort.read_table(f"table_{position}").set_index("").rename_axis(None)
        table = Table(name=about["name"], cells=cells, decimal=about["decimal"], notes=tuple(about["notes"]))
        attachments.append(
            Attachment(table=table, roles=about["roles"], root=about["root"], folder=about["folder"])
        )
    edits = [
        Band(**(edit | {"cuts": tuple(edit["cuts"])})) if "cuts" in edit else Relabel(**edit)
        for edit in stored["edits"]
    ]
    return Recipe(attachments=tuple(attachments), race_groups=stored["race_groups"], edits=tuple(edits))


def table_names(cohort: Cohort) -> list[str]:
    """Name a cohort's tables without loading them."""
    if "recipe" not in cohort.manifest.parts:
        return []
    return [about["name"] for about in json.loads(cohort.part("recipe").read_bytes())["tables"]]
