"""Import a cohort, or add images to one. The command line, the dashboard and the demo all use this."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from cohortlens.cohorts.importing import ledger
from cohortlens.cohorts.importing.attaching import (
    Candidate,
    RoleOptions,
    attach,
    check_choices,
    check_early,
    describe_fitting,
    gather_tables,
    role_choices,
)
from cohortlens.cohorts.importing.inventory import Inventory, combine, read_inventory, save
from cohortlens.cohorts.importing.keeping import PENDING, place_images, tidy_up
from cohortlens.cohorts.importing.measured_tables import measured_kind, read_measured
from cohortlens.cohorts.importing.recipe import Attachment, Recipe, read_recipe
from cohortlens.cohorts.importing.source import LooseFiles, Source, no_images, open_source
from cohortlens.cohorts.importing.unfinished import writing
from cohortlens.cohorts.storage.places import checked_name
from cohortlens.cohorts.store import KINDS, Cohort, Kind, find_cohort, folder_for, open_cohort, open_folder
from cohortlens.cohorts.tables.roles import RoleChoice
from cohortlens.errors import InputError
from cohortlens.progress import Progress, silent
from cohortlens.wording import unused_name

Origin = str | Path | LooseFiles


@dataclass(frozen=True)
class _Options:
    """How to read a source, as `import_cohort` describes."""

    tables: Sequence[str | Path] | None
    roles: RoleOptions
    leave_out: Sequence[str]
    masks: str | Path | None
    scheduler: str | None
    progress: Progress


@dataclass(frozen=True)
class _Job:
    """One source on its way into one cohort."""

    source: Source
    candidates: list[Candidate]
    choices: list[RoleChoice]
    kind: Kind
    folder: Path
    masks: Path | None
    scheduler: str | None
    progress: Progress


def import_cohort(
    source: Origin,
    *,
    name: str,
    kind: Kind,
    tables: Sequence[str | Path] | None = None,
    roles: RoleOptions = (),
    leave_out: Sequence[str] = (),
    masks: str | Path | None = None,
    scheduler: str | None = None,
    replace: bool = False,
    simulated: bool = False,
    progress: Progress = silent,
) -> Cohort:
    """Measure a folder or a zip of images, or read a table of histograms or colours, and save a cohort.

    `tables` defaults to those in the source, less the ones named in `leave_out`; pass `[]` for none.
    `roles` corrects the guessed roles, as in `{"patient": "MRN"}`. `masks` is a folder of the user's
    own vessel and disc masks, and `scheduler` the address of a Dask cluster to measure on. Files that
    cannot be used become excluded rows. If the import is stopped, nothing changes, and the same call
    carries on where it was.
    """
    name = checked_name(name)
    if kind not in KINDS:
        raise InputError(f"There is no kind {kind!r}. Choose from: {', '.join(KINDS)}.")
    folder, options = folder_for(name), _Options(tables, roles, leave_out, masks, scheduler, progress)
    with writing(folder, name):
        if find_cohort(name) and not replace:
            raise InputError(
                f"There is a cohort named {name!r} already. Choose another name, or replace it (--replace)."
            )
        with _start(source, kind, folder, options) as job:
            inventory, attachments = _read_images(job) if job.source.images else _read_tables(job)
        return _finish(job, name, inventory, Recipe(attachments=tuple(attachments)), simulated=simulated)


def add_images(
    name: str,
    source: Origin,
    *,
    tables: Sequence[str | Path] | None = None,
    roles: RoleOptions = (),
    leave_out: Sequence[str] = (),
    masks: str | Path | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Cohort:
    """Measure only the files that a cohort does not have yet. Options are those of `import_cohort`."""
    cohort, options = open_cohort(name), _Options(tables, roles, leave_out, masks, scheduler, progress)
    if not cohort.has_images:
        raise InputError(
            f"{cohort.name} is a table of measurements. Import the images as a cohort of their own."
        )
    with writing(cohort.folder, cohort.name):
        cohort = open_folder(cohort.folder)
        old, recipe = read_inventory(cohort), read_recipe(cohort)
        with _start(source, cohort.kind, cohort.folder, options) as job:
            if not job.source.images:
                raise no_images(job.source)
            inventory, attachments = _read_images(job, old)
        # A table that is read again from the same place replaces its earlier self.
        again = {(each.table.name, each.root) for each in attachments}
        kept = [each for each in recipe.attachments if (each.table.name, each.root) not in again]
        taken = {each.table.name for each in attachments}
        kept = [
            replace(each, table=replace(each.table, name=unused_name(each.table.name, taken)))
            for each in kept
        ]
        recipe = replace(recipe, attachments=(*kept, *attachments))
        return _finish(job, cohort.name, inventory, recipe, simulated=cohort.simulated)


@contextmanager
def _start(origin: Origin, kind: Kind, folder: Path, options: _Options) -> Iterator[_Job]:
    masks, skip = None, []
    if options.masks is not None:
        from cohortlens.imaging.fundus.supplied import mask_folders

        if kind != "fundus":
            raise InputError("Vessel and disc masks are for fundus cohorts only.")
        masks = Path(options.masks).expanduser()
        skip = [each for each in mask_folders(masks) if each]
    options.progress("Looking for files", 0, 0)
    origin = origin if isinstance(origin, LooseFiles) else Path(origin).expanduser()
    with open_source(origin, skip=skip) as source:
        options.progress("Reading tables", 0, 0)
        given = None if options.tables is None else [Path(table).expanduser() for table in options.tables]
        candidates = gather_tables(source, given, leave_out=options.leave_out, scratch=folder / PENDING)
        choices = role_choices(options.roles)
        check_choices(choices, candidates)
        yield _Job(source, candidates, choices, kind, folder, masks, options.scheduler, options.progress)


def _read_tables(job: _Job) -> tuple[Inventory, list[Attachment]]:
    """Take the measurements from the one table that has them; the others describe its rows."""
    inside = [each for each in job.candidates if each.folder is not None]
    measured = [each for each in inside if measured_kind(each.table) == job.kind] or inside
    if not measured or (job.source.folder and measured_kind(measured[0].table) is None):
        raise no_images(job.source)
    if len(measured) > 1:
        names = ", ".join(each.table.name for each in measured)
        raise InputError(f"There are several tables ({names}) and no images. Import one of the tables.")
    inventory, own = read_measured(measured[0].table, job.kind, job.choices)
    others = [each for each in job.candidates if each is not measured[0]]
    return inventory, [own, *attach(others, inventory.found["image"], job.choices, root=-1)]


def _read_images(job: _Job, old: Inventory | None = None) -> tuple[Inventory, list[Attachment]]:
    # The decoders load here, so that a table of histograms does not wait for them.
    from cohortlens.cohorts.importing.adding import name_apart, without_copies
    from cohortlens.cohorts.importing.measuring import measure_files
    from cohortlens.imaging.fundus.supplied import MaskFiles, match_masks

    source, notes = job.source, []
    root, files = place_images(source, source.images, job.folder, job.progress)
    roots = tuple(dict.fromkeys((*(old.roots if old else ()), root)))
    found = pd.DataFrame(
        {"image": [file.name for file in source.images], "root": roots.index(root), "file": files}
    )
    prefix = ""
    if old:
        old, found, prefix = name_apart(old, found, source.label)
    listed = pd.concat([old.found[found.columns], found], ignore_index=True) if old else found
    attachments = attach(job.candidates, listed["image"], job.choices, root=roots.index(root), prefix=prefix)
    check_early(listed, attachments, {each.table.name for each in job.candidates if each.required}, job.kind)

    masks = match_masks(job.masks, found["image"].tolist()) if job.masks and len(found) else None
    if masks:
        if not all(source.allows(path) for each in masks for path in (each.vessels, each.disc) if path):
            raise InputError("Some of these masks are links that lead outside the folders open to import.")
        without = sum(each == MaskFiles() for each in masks)
        text = (
            f"{len(masks) - without:,} images use the masks given. The networks mask the other {without:,}."
        )
        notes.append(ledger.note(source.label, text))
    new = measure_files(
        found,
        roots,
        job.kind,
        scratch=job.folder / PENDING,
        masks=masks,
        scheduler=job.scheduler,
        progress=job.progress,
    )
    new = replace(new, notes=ledger.joined(notes))
    return (combine(old, without_copies(old, new, prefix, source.label)) if old else new), attachments


def _finish(job: _Job, name: str, inventory: Inventory, recipe: Recipe, *, simulated: bool) -> Cohort:
    reasons = inventory.found["reason"]
    if not np.any(reasons == ""):
        (commonest, count), *_ = Counter(reasons.tolist()).most_common(1)
        first = inventory.found.loc[reasons == commonest, "image"].iloc[0]
        raise InputError(
            f"None of the {len(reasons):,} images in {job.source.label} can be used as kind {job.kind}. "
            f"{count:,} of them, such as {first}, for this reason: {commonest}."
        )
    job.progress("Joining tables", 0, 0)
    names = {each.table.name: each.required for each in job.candidates}
    required = {name for name, needed in names.items() if needed}
    recipe, description, dropped = describe_fitting(
        inventory.found, recipe, job.kind, required=required, optional=list(names)
    )
    passed = dict(job.source.passed_over)
    passed_over = ledger.entries(ledger.PASSED_OVER, job.source.label, passed, passed.values())
    notes = ledger.joined([inventory.notes, dropped, passed_over]).drop_duplicates()
    job.progress("Saving", 0, 0)
    cohort = save(name, job.kind, replace(inventory, notes=notes), recipe, description, simulated=simulated)
    tidy_up(cohort)
    return cohort
