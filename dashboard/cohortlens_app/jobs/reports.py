"""The job that writes a report for the browser to fetch."""

import time
from pathlib import Path

from cohortlens.files import write_atomically
from cohortlens.paths import cache_folder
from cohortlens.progress import Progress
from cohortlens_app.jobs.control import KEPT_SECONDS
from cohortlens_app.report.bundle import report_file
from cohortlens_app.report.sections import pinned_report, standard_report

Parameters = dict[str, list[str]]


def reports_folder() -> Path:
    return cache_folder() / "reports"


def write_report(
    progress: Progress,
    name: str,
    query: Parameters,
    pins: list[tuple[str, Parameters]],
    images: bool,
    rows: bool,
) -> str:
    """Write the pinned views or, with none, the standard report of a selection. Returns the file's name."""
    if pins:
        report = pinned_report(pins, progress, images=images, rows=rows)
    else:
        report = standard_report(query, progress, images=images, rows=rows)
    for old in reports_folder().glob("*"):
        if time.time() - old.stat().st_mtime > KEPT_SECONDS:
            old.unlink(missing_ok=True)
    write_atomically(reports_folder() / name, [report_file(report, progress, bundle=name.endswith(".zip"))])
    return name
