"""The analyses that every cohort gets unasked."""

from collections.abc import Iterator
from typing import Any

from cohortlens.cohorts.sample import select
from cohortlens.errors import InputError, NotEstimable
from cohortlens.progress import Progress
from cohortlens_app.catalogue.entry import AnyAnalysis
from cohortlens_app.catalogue.index import analyses
from cohortlens_app.catalogue.options import Query
from cohortlens_app.catalogue.query import read_selection
from cohortlens_app.catalogue.study import Study
from cohortlens_app.figures.cohorts import without_flags

POPULATIONS = ("cohort", "site", "device", "camera")


def standard_results(
    query: Query, progress: Progress, *, for_report: bool = False
) -> Iterator[tuple[AnyAnalysis, tuple[Study, Any] | str]]:
    """Each standard analysis for these kinds of cohort, with its study and result or the reason for none."""
    sample = select(read_selection(query))
    kinds = {cohort.kind for cohort in sample.cohorts}
    populations = sample.by in POPULATIONS and len(sample.levels()) > 1
    fitting = [analysis for analysis in analyses() if analysis.standard and kinds <= set(analysis.kinds)]
    # What pages open on comes first.
    for analysis in sorted(fitting, key=lambda analysis: analysis.pace != "instant"):
        if for_report and analysis.needs_populations and not populations:
            yield analysis, "It is included when several cohorts, sites or devices are compared."
            continue
        progress(analysis.summary.rstrip("."), 0, 0)
        try:
            study = Study.from_query(analysis, query)
            yield analysis, (study, study.result(progress))
        except InputError as error:
            yield analysis, reason_for_readers(error) if for_report else str(error)


def reason_for_readers(error: InputError) -> str:
    """Why a report lacks a result. Complaints about input can name files, patients and other cohorts."""
    if isinstance(error, NotEstimable):
        return without_flags(str(error))
    return "A cohort, attribute or file that it needs is missing or cannot be used."
