"""The process that runs one job. It imports the job's code only once the job's turn has come."""

import importlib
import sys
import time
import traceback
from dataclasses import replace

import psutil
from filelock import BaseFileLock, FileLock, Timeout

from cohortlens.errors import InputError
from cohortlens_app.jobs.state import SLOTS, Job, Request, State, active_jobs, jobs_folder

PATIENCE_SECONDS = 10


class _Abandoned(BaseException):
    """No page waits for this job any longer."""


class _Reporter:
    """Writes progress a few times a second, with the time left at the current stage's pace."""

    def __init__(self, job: Job, request: Request, state: State) -> None:
        self.job, self.request, self.state = job, request, state
        self.first_seen = (0.0, 0)
        self.written = 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if stage != self.state.stage:
            self.first_seen = (now, done)
        elif now - self.written < 0.25:
            return
        since, steps = now - self.first_seen[0], done - self.first_seen[1]
        left = since / steps * (total - done) if steps > 0 else None
        self.state = replace(self.state, stage=stage, done=int(done), total=int(total), seconds_left=left)
        self.job.write(self.state)
        self.written = now
        if _unwanted(self.job, self.request) and any(
            state.phase == "queued" and job.request().lane == self.request.lane
            for job, state in active_jobs()
        ):
            raise _Abandoned


def _unwanted(job: Job, request: Request) -> bool:
    return request.for_a_page and job.seconds_unwatched() > PATIENCE_SECONDS


def _wait_for_slot(job: Job, request: Request) -> BaseFileLock:
    while not _unwanted(job, request):
        for slot in range(SLOTS[request.lane]):
            lock = FileLock(jobs_folder() / f"{request.lane}-{slot}.lock")
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            return lock
        time.sleep(0.2)
    raise _Abandoned


def run(job: Job) -> None:
    with FileLock(jobs_folder() / "start.lock"):
        request, state = job.request(), job.state()
    assert state is not None
    try:
        slot = _wait_for_slot(job, request)
        state = replace(state, phase="running")
        job.write(state)
        function = getattr(importlib.import_module(request.module), request.function)
        message = function(_Reporter(job, request, state), **request.arguments)
        job.write(replace(state, phase="done", message=message or ""))
        slot.release()
    except (_Abandoned, KeyboardInterrupt):
        job.write(replace(state, phase="interrupted"))
    except (InputError, OSError) as error:
        job.write(replace(state, phase="failed", message=str(error)))
    except Exception as error:
        traceback.print_exc()
        message = (
            f"CohortLens failed unexpectedly ({type(error).__name__}). See jobs/{job.id}/log.txt in its data"
            " folder."
        )
        job.write(replace(state, phase="failed", message=message))


if __name__ == "__main__":
    # Pages come first when the cores are all busy.
    psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", max(10, psutil.Process().nice())))
    run(Job(sys.argv[1]))
