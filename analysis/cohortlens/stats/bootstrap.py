"""95% intervals from resampling whole patients."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cohortlens.stats.metrics import MEANS, METRICS, Metric, point_metrics, weighted_metrics

RESAMPLES = 1000
Z_95 = 1.959963984540054
# Cross-fitted scores share their training data, which resampling the test images does not see.
# Under shuffled labels that doubles the variance of an AUROC.
CROSS_FIT_WIDENING = math.sqrt(2)
FEWEST_PAIRED = 10
"""With fewer patients behind a metric, two models often agree or differ in every resample by chance."""
_BLOCK = 200_000  # weights handled at once: few enough to stay in the processor's cache


@dataclass(frozen=True)
class Interval:
    """An estimate with its 95% limits; NaN where there is none."""

    value: float
    low: float
    high: float

    def columns(self, name: str) -> dict[str, float]:
        """As the three columns of a table: `name`, `name_low` and `name_high`."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


NO_INTERVAL = Interval(math.nan, math.nan, math.nan)


@dataclass(frozen=True)
class Resamples:
    """One set of draws. Statistics computed from the same set are paired."""

    counts: NDArray[np.uint8]  # (resamples, patients): how often each patient was drawn
    patient_of: NDArray[np.intp]  # (images,): the column of `counts` that each image follows


@dataclass(frozen=True)
class Estimate:
    """A metric's interval, its value in each resample, and how many patients it rests on."""

    interval: Interval
    draws: NDArray[np.float64]
    patients: int


def resample_patients(patients: ArrayLike, *, resamples: int = RESAMPLES, seed: int = 0) -> Resamples:
    """Draw patients with replacement, given one patient code per image."""
    distinct, patient_of = np.unique(np.asarray(patients), return_inverse=True)
    size, rng = len(distinct), np.random.default_rng(seed)
    counts = np.empty((resamples, size), dtype=np.uint8)
    for row in counts:
        row[:] = np.bincount(rng.integers(size, size=size), minlength=size)
    return Resamples(counts, patient_of)


def bootstrap_metrics(
    labels: ArrayLike,
    scores: ArrayLike,
    resamples: Resamples,
    *,
    rows: NDArray[np.intp] | None = None,
    threshold: float = 0.5,
    widen: float = 1.0,
) -> dict[Metric, Estimate]:
    """Estimate every metric on `rows` (default: all) of arrays that are aligned with `resamples`.

    `widen` multiplies the standard error: pass CROSS_FIT_WIDENING for out-of-fold scores.
    """
    rows = np.arange(len(resamples.patient_of)) if rows is None else rows
    values = np.asarray(scores, dtype=np.float64)
    rows = rows[np.argsort(values[rows])]  # sorted here, every block finds its order at once
    truth, values, patients = np.asarray(labels, dtype=bool)[rows], values[rows], resamples.patient_of[rows]
    step = max(16, _BLOCK // max(len(rows), 1))
    blocks = [
        weighted_metrics(
            truth, values, resamples.counts[at : at + step].take(patients, axis=1), threshold=threshold
        )
        for at in range(0, len(resamples.counts), step)
    ]
    points = point_metrics(truth, values, threshold=threshold)
    behind = _patients_behind(truth, values >= threshold, patients)
    estimates = {}
    for name in METRICS:
        draws = np.concatenate([block[name] for block in blocks])
        if name not in MEANS:
            # No model has a part in prevalence, so cross-fitting does not either.
            stretch = 1.0 if name == "prevalence" else widen
            interval = _share_interval(points[name], draws, patients=behind[name], widen=stretch)
        else:
            interval = percentile_interval(
                points[name], draws, widen=widen * _small_sample_factor(behind[name])
            )
        estimates[name] = Estimate(interval, draws, behind[name])
    return estimates


def _patients_behind(
    truth: NDArray[np.bool_], called: NDArray[np.bool_], patients: NDArray[np.intp]
) -> dict[Metric, int]:
    """How many patients each metric rests on."""
    positive, negative, flagged, everyone = (
        int(np.count_nonzero(np.bincount(part)))
        for part in (patients[truth], patients[~truth], patients[called], patients)
    )
    return {
        "auroc": min(positive, negative),
        "auprc": min(positive, negative),
        "sensitivity": positive,
        "underdiagnosis": positive,
        "specificity": negative,
        "ppv": flagged,
        "calibration": everyone,
        "brier": everyone,
        "prevalence": everyone,
    }


def _share_interval(value: float, draws: NDArray[np.float64], *, patients: int, widen: float) -> Interval:
    """Wilson's interval at the sample size that the bootstrap variance implies.

    Percentiles of the draws are too narrow in small groups and shrink to a point at 0% and 100%.
    Where the draws do not vary, the sample size is the number of patients.
    """
    defined = draws[np.isfinite(draws)]
    if math.isnan(value) or len(defined) < 2:
        return Interval(value, math.nan, math.nan)
    variance = float(defined.var(ddof=1))
    size = value * (1 - value) / variance if variance > 1e-20 and 0 < value < 1 else patients
    # Wilson's interval already holds at one trial a patient; only what goes beyond that is in doubt.
    size = max(size / _small_sample_factor(patients) ** 2, min(size, patients))
    return wilson_interval(value, size, widen=widen)


def _small_sample_factor(patients: int) -> float:
    """How much too narrow a bootstrap of few patients is: it divides by n, and takes z for Student's t."""
    freedom = max(patients - 1, 1)
    return math.sqrt(1 + 1 / freedom) * (1 + (Z_95**2 + 1) / (4 * freedom))  # t / z, to first order


def wilson_interval(value: float, size: float, *, widen: float = 1.0) -> Interval:
    """Wilson's score interval for a share `value` (0-1) of `size` independent trials."""
    pull = (Z_95 * widen) ** 2 / size
    centre = (value + pull / 2) / (1 + pull)
    half = math.sqrt(max(pull * value * (1 - value), 0) + pull**2 / 4) / (1 + pull)
    return Interval(value, min(max(centre - half, 0.0), value), max(min(centre + half, 1.0), value))


def percentile_interval(value: float, draws: NDArray[np.float64], *, widen: float = 1.0) -> Interval:
    """The middle 95% of the defined draws, stretched about `value` by `widen`."""
    defined = draws[np.isfinite(draws)]
    if math.isnan(value) or len(defined) < 2:
        return Interval(value, math.nan, math.nan)
    low, high = value + widen * (np.quantile(defined, [0.025, 0.975]) - value)
    return Interval(value, float(low), float(high))


def paired_difference(first: Estimate, second: Estimate, *, widen: float = 1.0) -> Interval:
    """`first` minus `second`, for two models on the same images and resamples; no limits if too few."""
    difference = first.interval.value - second.interval.value
    if (patients := min(first.patients, second.patients)) < FEWEST_PAIRED:
        return Interval(difference, math.nan, math.nan)
    return percentile_interval(
        difference, first.draws - second.draws, widen=widen * _small_sample_factor(patients)
    )


def group_gap(first: Estimate, second: Estimate) -> Interval:
    """`first` minus `second`, for two groups from the same resamples.

    The groups' own limits are combined (Newcombe's square-and-add method), so that three out of three
    is not taken for certainty. The draws give the correlation that shared patients cause.
    """
    a, b = first.interval, second.interval
    both = np.isfinite(first.draws) & np.isfinite(second.draws)
    x, y = first.draws[both], second.draws[both]
    varies = both.any() and min(np.ptp(x), np.ptp(y)) > 1e-12
    correlation = float(np.corrcoef(x, y)[0, 1]) if varies else 0.0

    def margin(one: float, other: float) -> float:
        return math.sqrt(abs(one**2 + other**2 - 2 * correlation * one * other))

    gap = a.value - b.value
    return Interval(
        gap, gap - margin(a.value - a.low, b.high - b.value), gap + margin(a.high - a.value, b.value - b.low)
    )


def auroc_interval(
    labels: ArrayLike, scores: ArrayLike, patients: ArrayLike, *, cross_fitted: bool = False, seed: int = 0
) -> Interval:
    """AUROC with its patient-bootstrap interval, widened if the scores are out of fold."""
    widen = CROSS_FIT_WIDENING if cross_fitted else 1.0
    return bootstrap_metrics(labels, scores, resample_patients(patients, seed=seed), widen=widen)[
        "auroc"
    ].interval
