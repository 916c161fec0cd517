"""Measure a list of files, here or on a cluster, and gather the results."""

from collections.abc import Sequence
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from cohortlens.cohorts.importing import ledger
from cohortlens.cohorts.importing.cluster import on_cluster
from cohortlens.cohorts.importing.inventory import Inventory
from cohortlens.cohorts.importing.journal import open_journal
from cohortlens.cohorts.importing.workers import Task, on_this_computer
from cohortlens.cohorts.store import THUMBNAIL_SHAPE, Kind
from cohortlens.imaging.fundus.supplied import MaskFiles
from cohortlens.imaging.measure import Measurement
from cohortlens.progress import Progress


def measure_files(
    found: pd.DataFrame,
    roots: Sequence[Path],
    kind: Kind,
    *,
    scratch: Path,
    masks: Sequence[MaskFiles] | None = None,
    scheduler: str | None = None,
    progress: Progress,
) -> Inventory:
    """Measure the files in `found` (image, root, file), skipping those in the journal in `scratch`."""
    paths = [roots[root] / file for root, file in zip(found["root"], found["file"].tolist(), strict=True)]
    supplied = masks or [MaskFiles()] * len(paths)
    method = f"{kind} {version('cohortlens')}"
    stamps = [
        _stamp(method, path, each.vessels, each.disc) for path, each in zip(paths, supplied, strict=True)
    ]
    waiting = {stamp: row for row, stamp in enumerate(stamps)}
    results = _Results(len(paths), kind)
    with open_journal(scratch) as journal:
        for stamp, measured in journal.entries():
            if stamp in waiting:
                results.put(waiting.pop(stamp), measured)
        rows, resumed = list(waiting.values()), len(paths) - len(waiting)
        progress("Measuring images", resumed, len(paths))
        tasks = [Task(paths[row], kind, supplied[row]) for row in rows]
        with closing(on_cluster(tasks, scheduler) if scheduler else on_this_computer(tasks)) as measurements:
            for done, (row, measured) in enumerate(zip(rows, measurements, strict=True), start=resumed + 1):
                results.put(row, measured)
                if not measured.reason:  # A failure may be the network drive's, so it is tried again.
                    journal.add(stamps[row], measured)
                progress("Measuring images", done, len(paths))
    return results.inventory(found, roots)


class _Results:
    """Measurements gathered into the arrays that a cohort stores."""

    def __init__(self, size: int, kind: Kind) -> None:
        self.counts = np.zeros((size, 256), np.uint32) if kind == "xray" else None
        self.thumbnails = np.zeros((size, *THUMBNAIL_SHAPE), np.uint8)
        self.masks = [b""] * size if kind == "fundus" else None
        self.texts: list[dict[str, str]] = [{}] * size
        self.values: list[dict[str, float]] = [{}] * size

    def put(self, row: int, measured: Measurement) -> None:
        self.texts[row] = {"reason": measured.reason, **measured.header}
        if measured.reason:
            return
        self.texts[row]["digest"] = measured.digest
        self.thumbnails[row].flat = np.frombuffer(measured.thumbnail, np.uint8)
        if self.counts is not None:
            self.counts[row] = np.frombuffer(measured.counts, np.uint32)
        if self.masks is not None:
            self.masks[row], self.values[row] = measured.masks, dict(measured.values)

    def inventory(self, found: pd.DataFrame, roots: Sequence[Path]) -> Inventory:
        texts = pd.DataFrame(self.texts)
        texts = texts.reindex(columns=sorted({*texts.columns, "reason", "digest"})).astype("str")
        return Inventory(
            found=found.join(texts),
            roots=tuple(roots),
            counts=self.counts,
            thumbnails=self.thumbnails,
            measurements=None if self.masks is None else pd.DataFrame(self.values, dtype="float64"),
            masks=self.masks,
            notes=ledger.joined([]),
        )


def _stamp(method: str, *paths: Path | None) -> str:
    """Change whenever a file, or the way it is measured, does."""
    states = []
    for path in filter(None, paths):
        try:
            status = path.stat()
            states.append(f"{str(path)!a} {status.st_size} {status.st_mtime_ns}")
        except OSError:
            states.append(ascii(str(path)))
    return " ".join([method, *states])
