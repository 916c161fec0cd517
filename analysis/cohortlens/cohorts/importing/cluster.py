"""Measure files on a Dask cluster whose workers see the same paths as this computer."""

from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError
from importlib.metadata import version
from typing import Any

from cohortlens.cohorts.importing.workers import Task, one_thread_each
from cohortlens.errors import InputError
from cohortlens.imaging.measure import Measurement

# Enough files that the scheduler's millisecond for each task does not count.
_FILES_PER_BATCH = 16
_BATCHES_AHEAD = 2048
_CONNECT_SECONDS = 15


def on_cluster(tasks: Sequence[Task], scheduler: str) -> Generator[Measurement, None, None]:
    """Yield the measurements in order. The scheduler runs again whatever a lost worker held."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError('A cluster needs Dask. Install it with: pip install "cohortlens[cluster]"') from None
    try:
        client = Client(  # type: ignore[no-untyped-call]
            scheduler, timeout=_CONNECT_SECONDS, set_as_default=False
        )
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {scheduler}. Check the address (tcp://HOST:PORT)."
        ) from None

    release = version("cohortlens")
    batches = deque(
        tasks[start : start + _FILES_PER_BATCH] for start in range(0, len(tasks), _FILES_PER_BATCH)
    )
    running: deque[tuple[Sequence[Task], Any]] = deque()
    with client:
        while batches or running:
            while batches and len(running) < _BATCHES_AHEAD:
                batch = batches.popleft()
                running.append((batch, client.submit(_Batch(batch, release), pure=False)))
            batch, future = running.popleft()
            try:
                results = future.result()
            except KilledWorker:  # One of these files may exhaust a worker's memory.
                results = [task.run() for task in batch]
            except CancelledError:
                raise InputError(
                    f"The scheduler at {scheduler} was lost. Run the same command to carry on."
                ) from None
            yield from map(_checked, batch, results)


class _Batch:
    """A callable, so that Dask does not search its files for other tasks."""

    def __init__(self, tasks: Sequence[Task], release: str) -> None:
        self.tasks, self.release = tasks, release

    def __call__(self) -> list[Measurement]:
        if (theirs := version("cohortlens")) != self.release:
            raise InputError(
                f"A worker has CohortLens {theirs}, and this computer {self.release}. Install the same."
            )
        with one_thread_each(self.tasks[0].kind):
            return [task.run() for task in self.tasks]


def _checked(task: Task, measured: Measurement) -> Measurement:
    """A file that a worker cannot open must not be excluded if it is there."""
    if measured.reason.startswith(("File not found", "Unreadable")) and not task.run().reason:
        raise InputError(f"A worker cannot read {task.path}. Every worker needs the images at the same path.")
    return measured
