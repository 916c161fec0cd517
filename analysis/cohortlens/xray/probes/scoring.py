"""How well out-of-fold scores tell the classes apart, with patient-bootstrap intervals."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cohortlens.stats.bootstrap import (
    CROSS_FIT_WIDENING,
    NO_INTERVAL,
    RESAMPLES,
    Interval,
    Resamples,
    bootstrap_metrics,
    percentile_interval,
    resample_patients,
)
from cohortlens.stats.metrics import Curve, roc_curve
from cohortlens.xray.probes.learning import Scores, scored_classes
from cohortlens.xray.probes.task import Task

FEWEST_PATIENTS = 5
"""In each class, for a score within a cohort or stratum."""
CURVE_POINTS = 400


@dataclass(frozen=True)
class Performance:
    """NaN throughout where a class has too few patients."""

    n_patients: int
    n_images: int
    auroc: Interval
    accuracy: Interval
    macro_f1: Interval
    largest_share: float
    """The accuracy of always naming the largest class."""


def draw_resamples(task: Task, seed: int) -> Resamples:
    """One set of draws for all models. Past 50,000 images the intervals are so narrow that 200 do."""
    return resample_patients(task.units, resamples=RESAMPLES if len(task.units) < 50_000 else 200, seed=seed)


def performance(
    task: Task, scores: Scores, resamples: Resamples, rows: NDArray[np.intp] | None = None
) -> Performance:
    """Score all images of a task, or those at `rows`."""
    rows = np.arange(len(scores)) if rows is None else rows
    labels, units = task.labels[rows], task.units[rows]
    sizes = len(np.unique(units)), len(rows)
    if min(len(np.unique(units[labels == code])) for code in range(len(task.classes))) < FEWEST_PATIENTS:
        return Performance(*sizes, NO_INTERVAL, NO_INTERVAL, NO_INTERVAL, np.nan)
    each = [
        bootstrap_metrics(
            task.labels == code, scores[:, code], resamples, rows=rows, widen=CROSS_FIT_WIDENING
        )["auroc"]
        for code in scored_classes(scores)
    ]
    auroc = each[0].interval
    if len(each) > 1:
        values = [[estimate.interval.value, *estimate.draws] for estimate in each]
        auroc = _widened(np.mean(values, axis=0))
    accuracy, macro_f1 = _decisions(labels, scores[rows], resamples, rows)
    return Performance(
        *sizes, auroc, _widened(accuracy), _widened(macro_f1), np.bincount(labels).max() / len(rows)
    )


def roc(task: Task, scores: Scores) -> Curve:
    """The ROC curve on an even grid; with several classes, the mean of each against the rest."""
    grid = np.linspace(0, 1, CURVE_POINTS + 1)
    curves = [roc_curve(task.labels == code, scores[:, code]) for code in scored_classes(scores)]
    heights = np.mean([np.interp(grid, curve.x, curve.y) for curve in curves], axis=0)
    return Curve(np.r_[0, grid], np.r_[0, heights])


def _decisions(
    labels: NDArray[np.int16], scores: Scores, resamples: Resamples, rows: NDArray[np.intp]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Accuracy and macro F1 of naming the likeliest class: first as observed, then in each resample."""
    classes = np.arange(scores.shape[1])
    actual, named = labels[:, None] == classes, scores.argmax(axis=1)[:, None] == classes
    tallies = np.zeros((resamples.counts.shape[1], 3 * len(classes)))
    np.add.at(tallies, resamples.patient_of[rows], np.hstack([actual & named, actual, named]))
    totals = np.array([tallies.sum(axis=0), *(drawn @ tallies for drawn in resamples.counts)])
    right, present, called = np.split(totals, 3, axis=1)
    with np.errstate(invalid="ignore"):
        return right.sum(axis=1) / present.sum(axis=1), (2 * right / (present + called)).mean(axis=1)


def _widened(values: NDArray[np.float64]) -> Interval:
    """The interval of a share whose observed value comes first and whose draws follow."""
    interval = percentile_interval(float(values[0]), values[1:], widen=CROSS_FIT_WIDENING)
    return Interval(interval.value, max(interval.low, 0.0), min(interval.high, 1.0))
