"""Jobs that compute results: one that a page waits for, a cohort's standard ones, and the demo's."""

from cohortlens.progress import Progress
from cohortlens_app.catalogue.index import find_analysis
from cohortlens_app.catalogue.standard import standard_results
from cohortlens_app.catalogue.study import Study
from cohortlens_app.jobs.control import request_for, start
from cohortlens_app.jobs.state import Job, Request


def study_request(study: Study) -> Request:
    return request_for(
        compute_study,
        {
            "analysis": study.analysis.name,
            "query": study.query(display=False),
            "key": study.key,
            "content": study.sample.pool.fingerprint,
        },
        title=study.analysis.summary.rstrip("."),
        lane="long" if study.pace == "long" else "short",
        for_a_page=study.question is None,
    )


def compute_study(
    progress: Progress, analysis: str, query: dict[str, list[str]], key: str, content: str
) -> None:
    study = Study.from_query(find_analysis(analysis), query)
    # A cohort may be edited while its job waits, and `key` is valid again once that edit is undone.
    study.result(progress, key=key if study.sample.pool.fingerprint == content else None)


def queue_precompute(name: str) -> Job:
    """Compute a cohort's standard results in the background."""
    return start(
        request_for(precompute, {"name": name}, title=f"Preparing results for {name}", lane="background")
    )


def precompute(progress: Progress, name: str) -> str:
    """Compute a cohort's standard results. Returns a line on each."""
    return "\n".join(
        f"{analysis.name}: {f'skipped. {outcome}' if isinstance(outcome, str) else 'ready'}"
        for analysis, outcome in standard_results({"cohort": [name]}, progress)
    )


def demo_request() -> Request:
    return request_for(build_demo, {}, title="Building the demo", lane="import")


def build_demo(progress: Progress) -> None:
    from cohortlens.cohorts.demo.build import build_demo as build

    build(progress)
