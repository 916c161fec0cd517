"""The train-by-test matrix: metrics with intervals, and why a model does worse away from home."""

from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import InputError
from cohortlens.progress import Progress, silent
from cohortlens.stats.bootstrap import (
    CROSS_FIT_WIDENING,
    Estimate,
    Interval,
    bootstrap_metrics,
    paired_difference,
    resample_patients,
)
from cohortlens.stats.metrics import METRICS, Confusion, Metric, confusion
from cohortlens.transfer.design import COMBINED, SAME_SIZE
from cohortlens.transfer.predictions import Predictions
from cohortlens.transfer.threshold import Reset, reset_threshold

Loss = Literal["ranking", "threshold", "unclear", "none"]
"""`unclear`: no loss is shown, but the intervals leave room for one of `NOTABLE_LOSS`."""

NOTABLE_LOSS = 0.05


@dataclass(frozen=True)
class Cell:
    """One model on one population's test images.

    `entries` index the design's arrays, and `truth` and `scores` go with them. `difference` is this model
    minus the home-trained one, where there is one. `loss` and `reset` are for models trained elsewhere.
    """

    train: str
    test: str
    entries: NDArray[np.intp]
    truth: NDArray[np.bool_]
    scores: NDArray[np.float64]
    n_patients: int
    counts: Confusion
    metrics: dict[Metric, Interval]
    difference: dict[Metric, Interval]
    loss: Loss | None
    reset: Reset | None


@dataclass(frozen=True)
class TransferResult:
    """`more_data` holds, by population, the full combined model minus the same-size one."""

    predictions: Predictions
    threshold: float
    examination: str | None
    cells: tuple[Cell, ...]
    more_data: dict[str, dict[Metric, Interval]]

    def cell(self, train: str | None = None, test: str | None = None) -> Cell:
        """The named cell or, of those that fit, the one that loses most sensitivity plus specificity."""
        fitting = [cell for cell in self.cells if train in (None, cell.train) and test in (None, cell.test)]
        if not fitting:
            design = self.predictions.design
            raise InputError(
                f"There is no such cell. Models were trained on: {'; '.join(design.rows)}. "
                f"They were tested on: {'; '.join(dict.fromkeys(cell.test for cell in self.cells))}."
            )
        return min(fitting, key=lambda cell: (cell.loss is None, _change_in_accuracy(cell)))

    def table(self) -> pd.DataFrame:
        """One row per cell. A population that trains no model has its rows too, with the reason."""
        design = self.predictions.design
        records = {
            (cell.train, cell.test): _record(cell) | {"threshold": self.threshold} for cell in self.cells
        }
        obstacles = dict(zip(design.populations, design.obstacles, strict=True))
        table = pd.DataFrame(
            {"train": train, "test": test, **records.get((train, test), {})}
            | {"reason": obstacles.get(train) or obstacles[test]}
            for train in dict.fromkeys((*design.populations, *design.rows))
            for test in design.populations
        )
        counts = ["n", "n_patients", "tp", "fp", "tn", "fn"]
        return table[[*table.columns.drop("reason"), "reason"]].astype(dict.fromkeys(counts, "Int64"))


def _change_in_accuracy(cell: Cell) -> float:
    names: tuple[Metric, ...] = ("sensitivity", "specificity")
    return sum(cell.difference[name].value for name in names) if cell.difference else 0.0


def _record(cell: Cell) -> dict[str, object]:
    record: dict[str, object] = {"n": len(cell.truth), "n_patients": cell.n_patients}
    for name, found in cell.metrics.items():
        record |= found.columns(name)
    record |= asdict(cell.counts)
    for name, found in cell.difference.items():
        if name != "prevalence":
            record |= found.columns(f"{name}_difference")
    record["loss"] = cell.loss
    if cell.reset:
        record |= cell.reset.sensitivity.columns("reset_sensitivity") | cell.reset.specificity.columns(
            "reset_specificity"
        )
    return record


def evaluate(
    sample: Sample,
    predictions: Predictions,
    *,
    threshold: float = 0.5,
    examination: str | None = None,
    local_patients: int = 20,
    seed: int = 0,
    progress: Progress = silent,
) -> TransferResult:
    """Score every model on every population. A column's models share their images and their resamples."""
    design = predictions.design
    exams = _examinations(sample, examination)[design.positions]
    fitted_widening = 1.0 if design.held_out else CROSS_FIT_WIDENING
    cells, more_data = [], {}
    for index, test in enumerate(design.populations):
        progress("Resampling patients", index, len(design.populations))
        tested = np.flatnonzero(design.models[0].tested & (design.population == index))
        if not len(tested):
            continue
        truth = pd.Series(design.truth[tested]).groupby(exams[tested]).any().to_numpy()
        units = pd.Series(design.units[tested]).groupby(exams[tested]).first().to_numpy()
        resamples = resample_patients(units, seed=seed)

        scored, estimates = {}, {}
        for train, scores in zip(design.rows, predictions.scores, strict=True):
            if not np.isnan(scores[tested]).any():
                entries = pd.Series(scores[tested], tested).groupby(exams[tested]).idxmax().to_numpy()
                scored[train] = entries, scores[entries]
                widen = fitted_widening if train in (test, COMBINED, SAME_SIZE) else 1.0
                estimates[train] = bootstrap_metrics(
                    truth, scores[entries], resamples, threshold=threshold, widen=widen
                )

        for train, (entries, scores) in scored.items():
            compared = test in estimates and train != test
            difference = _differences(estimates[train], estimates[test], fitted_widening) if compared else {}
            away = train != test and train in design.populations
            cells.append(
                Cell(
                    train,
                    test,
                    entries,
                    truth,
                    scores,
                    n_patients=len(np.unique(units)),
                    counts=confusion(truth, scores, threshold=threshold),
                    metrics={name: estimate.interval for name, estimate in estimates[train].items()},
                    difference=difference,
                    loss=diagnose(difference, estimates[train]["auroc"].patients)
                    if away and compared
                    else None,
                    reset=reset_threshold(truth, scores, units, patients=local_patients, seed=seed)
                    if away
                    else None,
                )
            )
        if SAME_SIZE in estimates:
            more_data[test] = _differences(estimates[COMBINED], estimates[SAME_SIZE], fitted_widening)
    cells.sort(key=lambda cell: design.rows.index(cell.train))
    return TransferResult(predictions, threshold, examination, tuple(cells), more_data)


def _examinations(sample: Sample, attribute: str | None) -> NDArray[np.intp]:
    """Number what is scored: images, patients, or a patient's images with one value of `attribute`."""
    alone = np.arange(len(sample))
    if attribute is None:
        return alone
    people = sample.rows["person"].to_numpy(np.intp)
    if attribute == "patient":
        return np.asarray(people)
    codes = pd.factorize(sample.values(attribute))[0]
    return np.where(codes < 0, -1 - alone, people * len(sample) + codes)


def _differences(
    first: dict[Metric, Estimate], second: dict[Metric, Estimate], widen: float
) -> dict[Metric, Interval]:
    return {name: paired_difference(first[name], second[name], widen=widen) for name in METRICS}


def diagnose(difference: dict[Metric, Interval], patients: int) -> Loss:
    """Name the kind of loss from a model's paired differences to the home-trained one.

    If AUROC falls, the model orders the images worse, and no threshold can mend that. If it does not while
    sensitivity or specificity does, the scores have shifted against the threshold. `patients` counts the
    rarer class.
    """
    auroc, *at_threshold = difference["auroc"], difference["sensitivity"], difference["specificity"]
    if auroc.high < 0:
        return "ranking"
    if any(change.high < 0 for change in at_threshold):
        return "threshold"
    # Even where two models agree on every patient, they may differ on up to 3 / patients of new ones.
    ruled_out = 3 / patients <= NOTABLE_LOSS and all(
        change.low > -NOTABLE_LOSS for change in (auroc, *at_threshold)
    )
    return "none" if ruled_out else "unclear"
