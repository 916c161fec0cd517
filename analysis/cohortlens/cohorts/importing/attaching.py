"""Choose the tables of an import, and check that each of them fits the images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from cohortlens.cohorts.importing import ledger
from cohortlens.cohorts.importing.describing import Description, describe
from cohortlens.cohorts.importing.keeping import load_table
from cohortlens.cohorts.importing.linking import key_of
from cohortlens.cohorts.importing.measured_tables import measured_kind, without_measurements
from cohortlens.cohorts.importing.recipe import Attachment, Recipe
from cohortlens.cohorts.importing.source import Source
from cohortlens.cohorts.store import Kind
from cohortlens.cohorts.tables.matching import IMAGE_SUFFIX
from cohortlens.cohorts.tables.reading import read_table
from cohortlens.cohorts.tables.roles import RoleChoice, assign_roles
from cohortlens.cohorts.tables.table import Table
from cohortlens.errors import InputError
from cohortlens.wording import unused_name

RoleOptions = Mapping[str, str] | Sequence[RoleChoice]
"""The user's corrections: {role: column}, or choices that can also name a table."""

MOST_TABLES_FOUND = 50


@dataclass(frozen=True, eq=False)
class Candidate:
    """A table on offer. `folder` is where it lay among the images, if it did."""

    table: Table
    required: bool
    folder: str | None = None


def role_choices(roles: RoleOptions) -> list[RoleChoice]:
    """Bring either form of corrections to one."""
    if isinstance(roles, Mapping):
        return [RoleChoice(role, column) for role, column in roles.items()]
    return list(roles)


def gather_tables(
    source: Source,
    given: Sequence[Path] | None,
    *,
    leave_out: Sequence[str] = (),
    insist: bool = True,
    scratch: Path,
) -> list[Candidate]:
    """Read the tables that were given or, if that is None, those in the source.

    With `insist`, a lone table in a source has to fit. Other tables that do not are passed over.
    """
    candidates, names = [], set[str]()
    inside = [file for file in source.tables if file.name not in leave_out]
    if given is not None and source.images:
        inside = []
    if len(inside) > MOST_TABLES_FOUND:
        raise InputError(
            f"{source.label} holds {len(inside):,} tables. Name those to use (--table), or none (--no-table)."
        )
    chosen = {Path(path).resolve() for path in given or ()}
    source.passed_over += [
        (file.name, "A table that was not chosen")
        for file in source.tables
        if file not in inside and file.path.resolve() not in chosen
    ]
    required = insist and len(inside) == 1
    for file in inside:
        try:
            table = load_table(source, file, scratch)
        except InputError as error:
            if required:
                raise
            source.passed_over.append((file.name, str(error)))
        else:
            names.add(file.name)
            candidates.append(Candidate(table, required, _folder_of(file.name, source)))
    for path in given or ():
        candidates.append(Candidate(read_table(path, name=unused_name(Path(path).name, names)), True))
    return candidates


def _folder_of(table: str, source: Source) -> str:
    """The folder that a table lies in. Where file names repeat, train.csv speaks of train/ beside it."""
    namesake = f"{table.partition('.')[0]}/"
    if any(file.name.startswith(namesake) for file in source.images):
        names = [file.name.rpartition("/")[2] for file in source.images]
        if len(set(names)) < len(names):
            return namesake
    return table[: table.rfind("/") + 1]


def attach(
    candidates: Sequence[Candidate],
    images: pd.Series,
    choices: Sequence[RoleChoice],
    *,
    root: int,
    prefix: str = "",
) -> list[Attachment]:
    """Give each table its roles. `root` and `prefix` say which images came with it."""
    attachments = []
    for candidate in candidates:
        table = candidate.table
        if measured_kind(table) == "xray":  # The images are counted afresh.
            table = without_measurements(table)
        if any(IMAGE_SUFFIX.search(column) for column in table.columns):
            if candidate.required:
                raise InputError(f"{table.name} starts with data. Add a first row that names its columns.")
            roles = {}
        else:
            roles = assign_roles(table, images, choices)
        own = candidate.folder is not None
        folder = prefix + (candidate.folder or "")
        attachments.append(Attachment(table=table, roles=roles, root=root if own else None, folder=folder))
    return attachments


def check_choices(choices: Sequence[RoleChoice], candidates: Sequence[Candidate]) -> None:
    """Refuse a role for a column that no table has."""
    for choice in choices:
        if not any(choice.column_in(candidate.table) for candidate in candidates):
            where = "; ".join(f"{each.table.name} has {each.table.column_list()}" for each in candidates)
            raise InputError(
                f"No table has a column {choice.column!r} to use as {choice.role}. "
                f"{where or 'There is no table'}."
            )


def check_early(
    found: pd.DataFrame, attachments: Sequence[Attachment], required: set[str], kind: Kind
) -> None:
    """Fail before hours of measuring where that is possible: ids may yet turn up in DICOM headers."""
    decidable = [
        each for each in attachments if each.table.name in required and key_of(each) in ("image", None)
    ]
    if decidable:
        keys_only = [
            replace(each, table=replace(each.table, cells=each.table.cells[list(each.roles)]))
            if each.roles
            else each
            for each in decidable
        ]
        describe_fitting(
            found.assign(reason=""), Recipe(attachments=tuple(keys_only)), kind, required=required
        )


def describe_fitting(
    found: pd.DataFrame, recipe: Recipe, kind: Kind, *, required: set[str], optional: Sequence[str] = ()
) -> tuple[Recipe, Description, pd.DataFrame]:
    """Describe the files. A table that fits none is an error if `required`, and dropped if `optional`.

    Returns the recipe that was used, the description, and the ledger entries of dropped tables.
    """
    description = describe(found, recipe, kind)
    problems = {report.name: report.problem for report in description.reports if report.problem}
    for name, problem in problems.items():
        if name in required:
            raise InputError(problem)
    dropped = {name: problem for name, problem in problems.items() if name in optional}
    if dropped:
        recipe = replace(
            recipe, attachments=tuple(each for each in recipe.attachments if each.table.name not in dropped)
        )
        description = describe(found, recipe, kind)
    notes = [ledger.note(name, f"Not used. {problem}") for name, problem in dropped.items()]
    return recipe, description, ledger.joined(notes)
