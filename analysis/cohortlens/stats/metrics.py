"""How well scores separate a binary label. A score at or above the threshold calls the image positive."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

Metric = Literal[
    "auroc",
    "auprc",
    "sensitivity",
    "specificity",
    "ppv",
    "underdiagnosis",
    "calibration",
    "brier",
    "prevalence",
]
METRICS: tuple[Metric, ...] = get_args(Metric)
MEANS: tuple[Metric, ...] = ("calibration", "brier")
"""The metrics that average the scores themselves. All others are shares, and need no probabilities."""
METRIC_NAMES: dict[Metric, str] = {
    "auroc": "AUROC",
    "auprc": "AUPRC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "underdiagnosis": "Underdiagnosis rate",
    "calibration": "Calibration (mean score minus prevalence)",
    "brier": "Brier score",
    "prevalence": "Prevalence",
}


@dataclass(frozen=True)
class Confusion:
    """Counts of true and false positives and negatives."""

    tp: int
    fp: int
    tn: int
    fn: int


@dataclass(frozen=True)
class Curve:
    """Points of a curve, in drawing order."""

    x: NDArray[np.float64]
    y: NDArray[np.float64]


def weighted_metrics(
    labels: ArrayLike, scores: ArrayLike, weights: NDArray[np.integer], *, threshold: float = 0.5
) -> dict[Metric, NDArray[np.float64]]:
    """Compute every metric once per row of `weights` (weightings, images); NaN where undefined.

    The scores are sorted once. A weighting then costs two running sums, which is what makes the
    bootstrap fast. AUPRC is average precision, and tied scores count half in AUROC.
    """
    truth, values = np.asarray(labels, dtype=bool), np.asarray(scores, dtype=np.float64)
    order = np.argsort(values)
    positives, negatives = order[truth[order]], order[~truth[order]]
    positive_scores, negative_scores = values[positives], values[negatives]
    positive_weights, negative_weights = weights.take(positives, axis=1), weights.take(negatives, axis=1)
    positives_below, negatives_below = _running_sum(positive_weights), _running_sum(negative_weights)
    n_positive, n_negative = positives_below[:, -1].astype(float), negatives_below[:, -1].astype(float)

    beaten = negatives_below.take(np.searchsorted(negative_scores, positive_scores, "left"), axis=1)
    beaten_or_tied = negatives_below.take(np.searchsorted(negative_scores, positive_scores, "right"), axis=1)
    found = n_positive[:, None] - positives_below.take(
        np.searchsorted(positive_scores, positive_scores), axis=1
    )
    precision = found / np.maximum(found + n_negative[:, None] - beaten, 1)

    fn = positives_below[:, np.searchsorted(positive_scores, threshold)]
    tn = negatives_below[:, np.searchsorted(negative_scores, threshold)]
    tp, fp, total = n_positive - fn, n_negative - tn, n_positive + n_negative
    residual = values - truth
    residual_sums = weights.astype(float) @ np.column_stack([residual, residual**2])
    with np.errstate(invalid="ignore", divide="ignore"):
        return {
            "auroc": np.vecdot(positive_weights, (beaten + beaten_or_tied) / 2) / (n_positive * n_negative),
            "auprc": np.where(n_negative > 0, np.vecdot(positive_weights, precision) / n_positive, np.nan),
            "sensitivity": tp / n_positive,
            "specificity": tn / n_negative,
            "ppv": tp / (tp + fp),
            "underdiagnosis": fn / n_positive,
            "calibration": residual_sums[:, 0] / total,
            "brier": residual_sums[:, 1] / total,
            "prevalence": n_positive / total,
        }


def _running_sum(weights: NDArray[np.integer]) -> NDArray[np.int32]:
    """Column k holds the weight of the first k images."""
    sums = np.zeros((len(weights), weights.shape[1] + 1), dtype=np.int32)
    np.cumsum(weights, axis=1, dtype=np.int32, out=sums[:, 1:])
    return sums


def point_metrics(labels: ArrayLike, scores: ArrayLike, *, threshold: float = 0.5) -> dict[Metric, float]:
    """Compute every metric on the images as they are; NaN where undefined."""
    once = np.ones((1, np.size(labels)), dtype=np.uint8)
    return {
        name: float(row[0])
        for name, row in weighted_metrics(labels, scores, once, threshold=threshold).items()
    }


def auroc(labels: ArrayLike, scores: ArrayLike) -> float:
    """Area under the ROC curve; NaN without both classes."""
    return point_metrics(labels, scores)["auroc"]


def auprc(labels: ArrayLike, scores: ArrayLike) -> float:
    """Average precision; NaN without both classes."""
    return point_metrics(labels, scores)["auprc"]


def confusion(labels: ArrayLike, scores: ArrayLike, *, threshold: float = 0.5) -> Confusion:
    """Count the four outcomes at a threshold."""
    outcome = 2 * np.asarray(labels, dtype=bool) + (np.asarray(scores, dtype=np.float64) >= threshold)
    tn, fp, fn, tp = np.bincount(outcome, minlength=4).tolist()
    return Confusion(tp=tp, fp=fp, tn=tn, fn=fn)


def _calls_by_threshold(labels: ArrayLike, scores: ArrayLike) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """True and false positives at each distinct score, from the highest down."""
    truth = np.asarray(labels, dtype=bool)
    distinct, rank = np.unique(-np.asarray(scores, dtype=np.float64), return_inverse=True)
    true, false = (np.bincount(rank[part], minlength=len(distinct)).cumsum() for part in (truth, ~truth))
    return true, false


def roc_curve(labels: ArrayLike, scores: ArrayLike) -> Curve:
    """False positive rate (x) and sensitivity (y), from (0, 0) to (1, 1). Needs both classes."""
    true, false = _calls_by_threshold(labels, scores)
    return Curve(x=np.r_[0, false / false[-1]], y=np.r_[0, true / true[-1]])


def precision_recall_curve(labels: ArrayLike, scores: ArrayLike) -> Curve:
    """Recall (x) and precision (y), starting at (0, 1). Needs a positive."""
    true, false = _calls_by_threshold(labels, scores)
    return Curve(x=np.r_[0, true / true[-1]], y=np.r_[1, true / (true + false)])


def calibration_curve(labels: ArrayLike, scores: ArrayLike, *, bins: int = 10) -> Curve:
    """Mean score (x) and share of positives (y) in bins of about equally many images."""
    values = np.asarray(scores, dtype=np.float64)
    which = np.searchsorted(np.quantile(values, np.linspace(0, 1, bins + 1)[1:-1]), values)
    sizes = np.bincount(which)
    used = sizes > 0
    return Curve(
        x=np.bincount(which, values)[used] / sizes[used],
        y=np.bincount(which, np.asarray(labels, dtype=float))[used] / sizes[used],
    )


def threshold_for_sensitivity(labels: ArrayLike, scores: ArrayLike, target: float) -> float:
    """The highest threshold that finds at least `target` (0-1) of the positives. Needs a positive."""
    descending = np.sort(np.asarray(scores, dtype=np.float64)[np.asarray(labels, dtype=bool)])[::-1]
    reached = np.arange(1, len(descending) + 1) / len(descending)
    return float(descending[np.searchsorted(reached, target)])
