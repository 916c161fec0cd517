"""A job's request and state, as files that the dashboard and the worker share."""

import json
import os
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

import psutil

from cohortlens.files import write_atomically
from cohortlens.paths import data_folder

Lane = Literal["short", "long", "import", "background"]
SLOTS: dict[Lane, int] = {
    "short": max(2, (os.cpu_count() or 1) // 4),
    "long": 1,
    "import": 1,
    "background": 1,
}
"""How many jobs of each lane run at once. Lanes never wait for each other."""

Phase = Literal["queued", "running", "done", "failed", "cancelled", "interrupted"]


@dataclass(frozen=True)
class Request:
    """A call of `function(progress, **arguments)` from a module of this package.

    A job that is `for_a_page` gives way to waiting ones once no page asks about it.
    """

    module: str
    function: str
    arguments: dict[str, Any]
    title: str
    lane: Lane
    for_a_page: bool = False


@dataclass(frozen=True)
class State:
    phase: Phase
    pid: int
    pid_started: float
    stage: str = ""
    done: int = 0
    total: int = 0
    seconds_left: float | None = None
    message: str = ""
    """What the function returned, or why it failed."""

    @property
    def active(self) -> bool:
        return self.phase in ("queued", "running")

    def process(self) -> psutil.Process | None:
        """The worker, if it is alive. Its start time tells it from a later process with the same id."""
        try:
            process = psutil.Process(self.pid)
            same = abs(process.create_time() - self.pid_started) < 2
            return process if same and process.status() != psutil.STATUS_ZOMBIE else None
        except psutil.Error:
            return None


def jobs_folder() -> Path:
    return data_folder() / "jobs"


@dataclass(frozen=True)
class Job:
    id: str

    def __post_init__(self) -> None:
        if not self.id.isalnum():
            raise ValueError(f"{self.id!r} is not a job id.")

    @property
    def folder(self) -> Path:
        return jobs_folder() / self.id

    def request(self) -> Request:
        return Request(**json.loads((self.folder / "request.json").read_bytes()))

    def state(self) -> State | None:
        """The job's state, or None if it was never started."""
        state = self._read()
        if state and state.active and state.process() is None:
            # The worker may have written its last state and ended between the two looks.
            state = self._read() or state
            return replace(state, phase="interrupted") if state.active else state
        return state

    def write(self, content: Request | State) -> None:
        path = self.folder / ("request.json" if isinstance(content, Request) else "state.json")
        write_atomically(path, [json.dumps(asdict(content)).encode()])

    def watch(self) -> None:
        """Record that a page is waiting for this job."""
        (self.folder / "request.json").touch()

    def seconds_unwatched(self) -> float:
        return time.time() - (self.folder / "request.json").stat().st_mtime

    def seconds_unchanged(self) -> float:
        return time.time() - (self.folder / "state.json").stat().st_mtime

    def _read(self) -> State | None:
        try:
            return State(**json.loads((self.folder / "state.json").read_bytes()))
        except FileNotFoundError:
            return None


def started_jobs() -> list[Job]:
    """Every job that is on record, ended or not."""
    return [Job(path.parent.name) for path in sorted(jobs_folder().glob("*/state.json"))]


def active_jobs() -> list[tuple[Job, State]]:
    """The jobs that are queued or running."""
    return [(job, state) for job in started_jobs() if (state := job.state()) and state.active]
