"""The job that imports a cohort, or adds images or tables to one."""

import tempfile
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from cohortlens.cohorts.editing import attach_tables
from cohortlens.cohorts.importer import add_images, import_cohort
from cohortlens.cohorts.importing.attaching import gather_tables
from cohortlens.cohorts.importing.source import LooseFiles, open_source
from cohortlens.cohorts.importing.uploads import discard_upload, uploaded_files
from cohortlens.cohorts.store import Cohort, Kind
from cohortlens.cohorts.tables.roles import RoleChoice
from cohortlens.progress import Progress
from cohortlens_app.jobs.analyses import queue_precompute
from cohortlens_app.jobs.control import request_for
from cohortlens_app.jobs.state import Job, Request, started_jobs


@dataclass(frozen=True, kw_only=True)
class Order:
    """Everything that the user chose. The page has checked that `folder` and `masks` may be read.

    `roles` are (role, column, table). `extend` adds to the cohort of this name.
    """

    name: str
    kind: Kind
    folder: str = ""
    within: list[str] = field(default_factory=list)
    uploads: list[str] = field(default_factory=list)
    roles: list[list[str]] = field(default_factory=list)
    leave_out: list[str] = field(default_factory=list)
    masks: str = ""
    replace: bool = False
    extend: bool = False
    tables_only: bool = False


def origin_of(folder: str, uploads: list[str], within: list[str]) -> LooseFiles:
    """The files of a path on this computer, of some uploads, or of both."""
    beside = Path(folder) if folder else None
    return replace(uploaded_files(uploads), beside=beside, within=[Path(root) for root in within])


def import_request(order: Order) -> Request:
    title = f"Adding to {order.name}" if order.extend else f"Importing {order.name}"
    return request_for(run_import, asdict(order), title=title, lane="import")


def order_of(job: Job) -> Order | None:
    """What a job imports, if it is an import."""
    request = job.request() if job.state() else None
    return Order(**request.arguments) if request and request.function == run_import.__name__ else None


def latest_import(name: str) -> Job | None:
    """The most recent job that imported under this name."""
    jobs = [job for job in started_jobs() if (order := order_of(job)) and order.name == name]
    return min(jobs, key=Job.seconds_unchanged, default=None)


def run_import(progress: Progress, **arguments: Any) -> str:
    """Carry out an `Order`. Returns the cohort's key."""
    order = Order(**arguments)
    cohort = _carry_out(order, progress)
    for upload in order.uploads:
        discard_upload(upload)
    queue_precompute(cohort.name)
    return cohort.key


def _carry_out(order: Order, progress: Progress) -> Cohort:
    origin = origin_of(order.folder, order.uploads, order.within)
    roles = [RoleChoice(*choice) for choice in order.roles if choice[2] not in order.leave_out]
    masks = order.masks or None
    if order.tables_only:
        progress("Joining tables", 0, 0)
        with open_source(origin) as source, tempfile.TemporaryDirectory() as scratch:
            candidates = gather_tables(source, None, leave_out=order.leave_out, scratch=Path(scratch))
        return attach_tables(
            order.name, [each.table for each in candidates], roles=roles, replace_all=order.replace
        )
    if order.extend:
        return add_images(
            order.name, origin, roles=roles, leave_out=order.leave_out, masks=masks, progress=progress
        )
    return import_cohort(
        origin,
        name=order.name,
        kind=order.kind,
        roles=roles,
        leave_out=order.leave_out,
        masks=masks,
        replace=order.replace,
        progress=progress,
    )
