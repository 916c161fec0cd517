"""Measure files on all cores of this computer.

Threads are enough, because the decoders and the networks release the interpreter. They also work
in a script without a `__main__` guard, start at once, and die with their process.
"""

import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import joblib

from cohortlens.cohorts.store import Kind
from cohortlens.imaging.fundus.supplied import MaskFiles
from cohortlens.imaging.measure import Measurement, measure_file
from cohortlens.stats.batches import requested_device

_QUEUED_PER_THREAD = 8
# Below this, loading torch to look for a GPU takes longer than all of the counting.
_FILES_WORTH_A_GPU = 20_000
_FILES_TIMED = 16


class Task(NamedTuple):
    """One file to measure."""

    path: Path
    kind: Kind
    masks: MaskFiles

    def run(self, device: str | None = None) -> Measurement:
        """Measure it, counting an x-ray's pixels on `device` if there is one."""
        return measure_file(self.path, self.kind, self.masks, device=device)


def on_this_computer(tasks: Sequence[Task]) -> Generator[Measurement, None, None]:
    """Yield the measurements in order, holding only a few at a time."""
    if not tasks:
        return
    threads = joblib.cpu_count()  # Respects the limits of containers and cluster jobs.
    running: deque[Future[Measurement]] = deque()
    with one_thread_each(tasks[0].kind):
        device = counting_device(tasks)
        pool = ThreadPoolExecutor(threads)
        try:
            for task in tasks:
                running.append(pool.submit(task.run, device))
                if len(running) > _QUEUED_PER_THREAD * threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def counting_device(tasks: Sequence[Task]) -> str | None:
    """Choose the GPU that counts pixels: the one asked for or, unasked, one that proves no slower."""
    asked = requested_device()
    if tasks[0].kind != "xray" or asked == "cpu" or (not asked and len(tasks) < _FILES_WORTH_A_GPU):
        return None
    from cohortlens.models.device import choose_device

    device = str(choose_device())
    if device == "cpu":
        return None
    if asked:
        return device
    _seconds(tasks, device)  # Wakes the GPU, and brings the files into memory.
    return min((device, None), key=lambda candidate: _seconds(tasks, candidate))


def _seconds(tasks: Sequence[Task], device: str | None) -> float:
    start = time.perf_counter()
    for task in tasks[:_FILES_TIMED]:
        task.run(device)
    return time.perf_counter() - start


@contextmanager
def one_thread_each(kind: Kind) -> Iterator[None]:
    """Keep the libraries from starting threads of their own under each of ours."""
    with ExitStack() as restore:
        restore.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(1)
        if kind == "fundus":
            import torch

            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield
