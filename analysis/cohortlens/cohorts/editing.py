"""Change a saved cohort. Nothing here measures an image again, and every change is atomic."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from cohortlens.cohorts.importing.attaching import (
    Candidate,
    RoleOptions,
    attach,
    check_choices,
    describe_fitting,
    role_choices,
)
from cohortlens.cohorts.importing.claims import RACE_ORIGINAL, SPELLING_SEPARATOR, as_text
from cohortlens.cohorts.importing.inventory import read_inventory, save
from cohortlens.cohorts.importing.recipe import Band, Recipe, Relabel, read_recipe, replaced_by
from cohortlens.cohorts.importing.unfinished import explained_disk_errors
from cohortlens.cohorts.storage.columns import find_attribute, is_reserved
from cohortlens.cohorts.storage.manifest import commit
from cohortlens.cohorts.storage.places import checked_name, locked
from cohortlens.cohorts.store import Cohort, find_cohort, open_cohort, open_folder
from cohortlens.cohorts.tables.reading import read_table
from cohortlens.cohorts.tables.table import Table
from cohortlens.cohorts.tables.values import suggested_or_chosen
from cohortlens.errors import InputError
from cohortlens.wording import first_few


@contextmanager
def changing(name: str) -> Iterator[Cohort]:
    """Hold a cohort's lock, and give its latest revision."""
    folder = open_cohort(name).folder
    with explained_disk_errors(), locked(folder):
        yield open_folder(folder)


def rename_cohort(name: str, new_name: str) -> Cohort:
    """Give a cohort another name. Its key stays."""
    new_name = checked_name(new_name)
    with changing(name) as cohort:
        if (other := find_cohort(new_name)) and other.key != cohort.key:
            raise InputError(f"There is a cohort named {new_name!r} already.")
        commit(cohort.folder, replace(cohort.manifest, name=new_name))
        return open_folder(cohort.folder)


def attach_tables(
    name: str, tables: Sequence[str | Path | Table], *, roles: RoleOptions = (), replace_all: bool = False
) -> Cohort:
    """Join more tables. Each replaces the table of its own name, unless `replace_all` drops them all."""
    read = [each if isinstance(each, Table) else read_table(Path(each).expanduser()) for each in tables]
    names = {table.name for table in read}
    if len(names) < len(read):
        raise InputError("Two of these tables have the same file name. Rename one.")
    candidates, choices = [Candidate(table, required=True) for table in read], role_choices(roles)
    check_choices(choices, candidates)
    with changing(name) as cohort:
        recipe = read_recipe(cohort)
        earlier = {name: replaced_by(recipe, name) for name in names}
        new = [
            replace(each, root=old.root, folder=old.folder) if (old := earlier[each.table.name]) else each
            for each in attach(candidates, cohort.rows["image"], choices, root=-1)
        ]
        kept = [] if replace_all else [each for each in recipe.attachments if each not in earlier.values()]
        return _rebuild(cohort, replace(recipe, attachments=(*kept, *new)), required=names)


def detach_table(name: str, table: str) -> Cohort:
    """Take a table, and the attributes that only it gave, out of a cohort."""
    with changing(name) as cohort:
        recipe = read_recipe(cohort)
        kept = tuple(each for each in recipe.attachments if each.table.name != table)
        if len(kept) == len(recipe.attachments):
            names = ", ".join(each.table.name for each in kept) or "none"
            raise InputError(f"{cohort.name} has no table {table!r}. Its tables: {names}.")
        return _rebuild(cohort, replace(recipe, attachments=kept))


def relabel(
    name: str, attribute: str, values: Mapping[str, str | None], *, into: str | None = None
) -> Cohort:
    """Rename values: equal new names merge groups, and None or "" makes a value missing.

    With `into`, the result is a new attribute and the old one stays.
    """
    with changing(name) as cohort:
        attribute = find_attribute(attribute, cohort.attributes)
        _check_values(attribute, values, as_text(cohort.rows[attribute]).dropna().unique().tolist())
        target = _new_attribute(cohort, into) if into else attribute
        edit = Relabel(attribute=attribute, into=target, values=_trimmed(values))
        recipe = read_recipe(cohort)
        return _rebuild(cohort, replace(recipe, edits=(*recipe.edits, edit)))


def band_attribute(name: str, attribute: str, cuts: Sequence[float], *, into: str | None = None) -> Cohort:
    """Add an attribute that cuts a numeric one into bands. A value on a cut goes to the band above."""
    if not cuts or not all(map(math.isfinite, cuts)):
        raise InputError("Give the numbers at which to cut, such as 40 60.")
    with changing(name) as cohort:
        attribute = find_attribute(attribute, cohort.attributes)
        if not pd.api.types.is_numeric_dtype(cohort.rows[attribute]):
            raise InputError(f"{attribute} is not numeric. Merge its groups by relabelling them.")
        target = _new_attribute(cohort, into or f"{attribute}_band")
        edit = Band(attribute=attribute, into=target, cuts=tuple(sorted(set(map(float, cuts)))))
        recipe = read_recipe(cohort)
        return _rebuild(cohort, replace(recipe, edits=(*recipe.edits, edit)))


def undo_edit(name: str) -> Cohort:
    """Take back the latest relabelling or banding."""
    with changing(name) as cohort:
        recipe = read_recipe(cohort)
        if not recipe.edits:
            raise InputError(f"{cohort.name} has no relabelling or banding to undo.")
        return _rebuild(cohort, replace(recipe, edits=recipe.edits[:-1]))


def race_grouping(cohort: Cohort) -> dict[str, str | None]:
    """Return each spelling of race in a cohort with its group, or None if it is set aside."""
    if RACE_ORIGINAL not in cohort.attributes:
        return {}
    recorded = as_text(cohort.rows[RACE_ORIGINAL]).dropna().unique().tolist()
    spellings = sorted({spelling for each in recorded for spelling in each.split(SPELLING_SEPARATOR)})
    group_of = suggested_or_chosen(read_recipe(cohort, with_tables=False).race_groups)
    return {spelling: group_of(spelling) for spelling in spellings}


def regroup_race(name: str, groups: Mapping[str, str | None]) -> Cohort:
    """Move spellings of race to other groups. Patients whose rows disagreed are judged again."""
    with changing(name) as cohort:
        _check_values(RACE_ORIGINAL, groups, list(race_grouping(cohort)))
        recipe = read_recipe(cohort)
        return _rebuild(cohort, replace(recipe, race_groups={**recipe.race_groups, **_trimmed(groups)}))


def _rebuild(cohort: Cohort, recipe: Recipe, *, required: set[str] | None = None) -> Cohort:
    inventory = read_inventory(cohort)
    _, description, _ = describe_fitting(inventory.found, recipe, cohort.kind, required=required or set())
    return save(cohort.name, cohort.kind, inventory, recipe, description, simulated=cohort.simulated)


def _new_attribute(cohort: Cohort, name: str) -> str:
    name = " ".join(name.split())
    if not name or is_reserved(name) or name in cohort.attributes:
        raise InputError(f"The name {name!r} is taken. Give the new attribute another.")
    return name


def _check_values(attribute: str, changes: Mapping[str, str | None], known: Sequence[str]) -> None:
    if not changes:
        raise InputError("Change at least one value.")
    if unknown := set(changes) - set(known):
        raise InputError(
            f"{attribute} has no value {min(unknown)!r}. It has: {first_few(sorted(known), most=20)}."
        )


def _trimmed(changes: Mapping[str, str | None]) -> dict[str, str | None]:
    return {old: " ".join((new or "").split()) or None for old, new in changes.items()}
