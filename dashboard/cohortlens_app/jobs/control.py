"""Start and cancel jobs."""

import contextlib
import hashlib
import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace

import psutil
from filelock import FileLock

from cohortlens_app.jobs.state import Job, Lane, Request, State, jobs_folder, started_jobs

KEPT_SECONDS = 24 * 3600


def request_for(
    function: Callable[..., str | None],
    arguments: Mapping[str, object],
    *,
    title: str,
    lane: Lane,
    for_a_page: bool = False,
) -> Request:
    """Describe the call `function(progress, **arguments)`. The arguments must be JSON."""
    return Request(function.__module__, function.__name__, dict(arguments), title, lane, for_a_page)


def job_for(request: Request) -> Job:
    """The job of a request, started or not. Equal requests share one."""
    call = json.dumps([request.module, request.function, request.arguments], sort_keys=True)
    return Job(hashlib.sha256(call.encode()).hexdigest()[:24])


def start(request: Request) -> Job:
    """Run a request in a process of its own, unless its job is queued or running already."""
    job = job_for(request)
    with FileLock(jobs_folder() / "start.lock"):
        if (state := job.state()) and state.active:
            return job
        _forget_old_jobs()
        job.folder.mkdir(exist_ok=True)
        job.write(request)
        with (job.folder / "log.txt").open("wb") as log:
            # -P keeps the user's own modules in the working folder from shadowing ours.
            command = [sys.executable, "-P", "-m", "cohortlens_app.jobs.worker", job.id]
            worker = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        job.write(State("queued", worker.pid, psutil.Process(worker.pid).create_time()))
    return job


def cancel(job: Job) -> None:
    """End a job at once. Jobs write atomically, so nothing is left half done."""
    with FileLock(jobs_folder() / "start.lock"):
        state = job.state()
        if state and state.active and (worker := state.process()):
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [worker, *worker.children(recursive=True)]
                for process in family:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        process.kill()
                psutil.wait_procs([worker], timeout=5)
            job.write(replace(state, phase="cancelled"))


def _forget_old_jobs() -> None:
    for job in started_jobs():
        if (state := job.state()) and not state.active and job.seconds_unchanged() > KEPT_SECONDS:
            shutil.rmtree(job.folder, ignore_errors=True)
