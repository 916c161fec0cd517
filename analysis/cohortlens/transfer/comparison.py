"""Set kept runs side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from cohortlens.stats.bootstrap import bootstrap_metrics, resample_patients
from cohortlens.transfer.runs import Run


@dataclass(frozen=True)
class RunComparison:
    """`cells` has a row for each finished run and cell: run, train, test, n and the metrics."""

    runs: tuple[Run, ...]
    cells: pd.DataFrame


def compare_runs(runs: Sequence[Run]) -> RunComparison:
    """Score each finished run on its own test images, at a threshold of 0.5."""
    records = []
    for run in runs:
        for (train, test), cell in (
            run.scores().groupby(["train", "test"], sort=False) if run.finished else ()
        ):
            record = {"run": run.id, "train": train, "test": test, "n": len(cell)}
            resamples = resample_patients(cell["unit"], seed=run.seed)
            for name, estimate in bootstrap_metrics(cell["truth"], cell["score"], resamples).items():
                record |= estimate.interval.columns(name)
            records.append(record)
    return RunComparison(tuple(runs), pd.DataFrame(records))
