import time

import pytest
from filelock import FileLock

from cohortlens.progress import silent
from cohortlens_app.catalogue.cache import cached
from cohortlens_app.catalogue.index import find_analysis
from cohortlens_app.catalogue.study import Study
from cohortlens_app.jobs.analyses import compute_study, queue_precompute, study_request
from cohortlens_app.jobs.control import cancel, start
from cohortlens_app.jobs.state import jobs_folder


def ended(job):
    deadline = time.monotonic() + 240
    while job.state().active and time.monotonic() < deadline:
        time.sleep(0.1)
    return job.state()


@pytest.fixture
def background_busy():
    with FileLock(jobs_folder() / "background-0.lock"):
        yield


def test_a_short_job_does_not_wait_for_another_lane(make_cohort, background_busy):
    make_cohort("a", arm=list("xyxy"))
    waiting = queue_precompute("a")
    study = Study.from_query(find_analysis("curves"), {"cohort": ["a"]})
    job = start(study_request(study))
    assert ended(job).phase == "done"
    assert cached(study.key).n_patients == 4
    assert waiting.state().phase == "queued"
    cancel(waiting)


def test_equal_requests_share_a_job_until_it_is_cancelled(background_busy):
    job = queue_precompute("a")
    first = job.state()
    assert queue_precompute("a").state().pid == first.pid
    cancel(job)
    assert job.state().phase == "cancelled" and first.process() is None


def test_a_killed_job_reads_as_interrupted(background_busy):
    job = queue_precompute("a")
    job.state().process().kill()
    assert ended(job).phase == "interrupted"


def test_bad_input_fails_a_job_with_its_message():
    state = ended(queue_precompute("absent"))
    assert state.phase == "failed" and "no cohort named 'absent'" in state.message


def test_a_job_does_not_file_a_changed_cohorts_result_under_the_old_one(make_cohort):
    make_cohort("a", arm=list("xyxy"))
    study = Study.from_query(find_analysis("curves"), {"cohort": ["a"]})
    request = study_request(study)
    make_cohort("a", arm=list("xyxyxy"))
    compute_study(silent, **request.arguments)
    make_cohort("a", arm=list("xyxy"))
    assert Study.from_query(study.analysis, study.query()).result().n_patients == 4
