"""Where a model does worse: every metric in every group, with gaps to a reference group."""

import math
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.audit.groupings import audit_groupings
from cohortlens.audit.scores import USED, Scores
from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.selection import MISSING
from cohortlens.errors import InputError, NotEstimable
from cohortlens.progress import Progress, silent
from cohortlens.stats import bootstrap
from cohortlens.stats.bootstrap import NO_INTERVAL, Estimate, Interval
from cohortlens.stats.correction import holm
from cohortlens.stats.metrics import MEANS, METRICS, Metric, confusion, threshold_for_sensitivity
from cohortlens.transfer.labels import Label, label_choices, read_label

OVERALL = "all"
FEWEST_PATIENTS = 5
"""A gap is tested only where the metric rests on this many patients in both groups."""
FALLBACK_SENSITIVITY = 0.8


@dataclass(frozen=True)
class Audit:
    """`table` has a row for all images (attribute and group `all`) and then one for each group.

    For each metric it has the columns `m`, `m_gap` (to the attribute's reference group) and, when `compared`
    with a second model, `m_versus`, each with `_low` and `_high`; and `m_p_adjusted` for the gap.
    `positions`, `truth`, `scores` and `groups` describe the audited images. `fates` is that of `Scores`.
    """

    source: str
    model: str
    compared: str | None
    label: str
    threshold: float
    target_sensitivity: float | None
    cross_fitted: bool
    table: pd.DataFrame
    positions: NDArray[np.intp]
    truth: NDArray[np.bool_]
    scores: NDArray[np.float64]
    groups: pd.DataFrame
    fates: pd.DataFrame
    left_out: dict[str, NDArray[np.intp]]
    notes: tuple[str, ...]

    def members(self, attribute: str, group: str) -> NDArray[np.intp]:
        """Indices into `positions` of one row of the table."""
        if attribute not in self.groups or (attribute, group) == (OVERALL, OVERALL):
            return np.arange(len(self.positions))
        return np.flatnonzero(self.groups[attribute] == group)


@dataclass(frozen=True)
class _Judge:
    """One model's scores at its threshold, ready to be estimated in any group."""

    truth: NDArray[np.bool_]
    scores: NDArray[np.float64]
    threshold: float
    target: float | None
    resamples: bootstrap.Resamples
    widen: float

    def estimate(self, rows: NDArray[np.intp]) -> dict[Metric, Estimate]:
        found = bootstrap.bootstrap_metrics(
            self.truth, self.scores, self.resamples, rows=rows, threshold=self.threshold, widen=self.widen
        )
        if not _are_probabilities(self.scores):
            found |= {name: Estimate(NO_INTERVAL, found[name].draws * math.nan, 0) for name in MEANS}
        return found


def audit(
    sample: Sample,
    scores: Scores,
    *,
    model: str | None = None,
    compare: str | None = None,
    label: Label | None = None,
    threshold: float | None = None,
    target_sensitivity: float | None = None,
    reference: str | None = None,
    pair: str | None = None,
    gray: tuple[int, int] | None = None,
    resamples: int = bootstrap.RESAMPLES,
    seed: int = 0,
    progress: Progress = silent,
) -> Audit:
    """Audit one of the models in `scores` by every attribute, at one threshold for all groups.

    The threshold is `threshold`, or the one that reaches `target_sensitivity` overall, or 0.5. `reference`
    is a group of `sample.by`; other attributes take their largest. `pair` and `gray` add groupings.
    """
    if threshold is not None and target_sensitivity is not None:
        raise InputError("Set either a threshold or a target sensitivity, not both.")
    model = _model_for(scores, model, label)
    label = label or scores.labels.get(model) or _only_label(sample)
    names = [model, _model_for(scores, compare, None)] if compare else [model]
    scored = ~np.isnan([scores.models[name] for name in names]).any(axis=0)
    positions = np.flatnonzero(scored & label.known)
    truth, units = label.truth[positions], sample.units[positions]
    if truth.all() or not truth.any():
        raise NotEstimable(
            f"Of the {len(truth):,} selected images with a score and a label, {truth.sum():,} are positive "
            f"for {label.title}. An audit needs both classes: check the label and the filters."
        )

    draws = bootstrap.resample_patients(units, resamples=resamples, seed=seed)
    widen = bootstrap.CROSS_FIT_WIDENING if scores.cross_fitted else 1.0
    judges = [
        _Judge(truth, values, *_threshold(truth, values, threshold, target_sensitivity), draws, widen)
        for values in (scores.models[name][positions] for name in names)
    ]
    groups = pd.DataFrame(
        audit_groupings(sample, label.attribute, pair=pair, gray=gray), index=range(len(sample))
    )
    groups = groups.take(positions).reset_index(drop=True)
    if reference and (sample.by not in groups or not (groups[sample.by] == reference).any()):
        raise InputError(f"No audited image has {sample.by} {reference!r}. Choose another reference group.")

    everyone = pd.Series(pd.Categorical.from_codes(np.zeros(len(truth), int), [OVERALL]))
    records = _records(OVERALL, everyone, None, judges, units)
    for done, name in enumerate(groups):
        progress("Resampling patients", done, groups.shape[1])
        records += _records(name, groups[name], reference if name == sample.by else None, judges, units)
    table = pd.DataFrame(records)
    for metric in METRICS:
        table[f"{metric}_p_adjusted"] = holm(table[f"{metric}_p_adjusted"])

    left_out = {
        "no score": np.flatnonzero(~scored),
        "uncertain label": np.flatnonzero(scored & label.uncertain),
        "no usable label": np.flatnonzero(scored & ~label.known & ~label.uncertain),
    }
    judge = judges[0]
    notes = (*scores.notes, *_notes(scores, left_out, judge, table))
    return Audit(
        scores.source,
        model,
        names[1] if compare else None,
        label.title,
        judge.threshold,
        judge.target,
        scores.cross_fitted,
        table,
        positions,
        truth,
        judge.scores,
        groups,
        scores.fates,
        left_out,
        notes,
    )


def _model_for(scores: Scores, name: str | None, label: Label | None) -> str:
    """The named model, or the first that scores `label`, or the first that is not made for another label."""
    if name:
        for model in scores.models:
            if name.casefold() == model.casefold():
                return model
        raise InputError(
            f"{scores.source} has no scores called {name!r}. Choose from: {', '.join(scores.models)}."
        )
    made_for = {model: known.attribute for model, known in scores.labels.items()}
    if label is None:
        return next(iter(scores.models))
    fitting = [model for model in scores.models if made_for.get(model) == label.attribute]
    fitting += [model for model in scores.models if model not in made_for]
    if not fitting:
        raise InputError(
            f"No scores in {scores.source} are named after {label.attribute!r}. Choose the model too."
        )
    return fitting[0]


def _only_label(sample: Sample) -> Label:
    """Scores are never matched to one of several labels by guesswork: the numbers would look real."""
    if len(choices := label_choices(sample)) > 1:
        raise NotEstimable(f"Choose the label that these scores predict: {', '.join(choices)}.")
    return read_label(sample)


def _are_probabilities(scores: NDArray[np.float64]) -> bool:
    return bool(scores.min() >= 0 and scores.max() <= 1)


def _threshold(
    truth: NDArray[np.bool_], scores: NDArray[np.float64], threshold: float | None, target: float | None
) -> tuple[float, float | None]:
    """The threshold, and the sensitivity that it was set for, if any."""
    if threshold is not None:
        return threshold, None
    if target is None and _are_probabilities(scores):
        return 0.5, None
    target = FALLBACK_SENSITIVITY if target is None else target
    if not 0 < target <= 1:
        raise InputError(f"The target sensitivity must be above 0 and at most 1, not {target:g}.")
    return threshold_for_sensitivity(truth, scores, target), target


def _records(
    attribute: str, groups: pd.Series, reference: str | None, judges: list[_Judge], units: NDArray[np.intp]
) -> list[dict[str, object]]:
    """The rows of one attribute, with p-values that are not yet corrected."""
    judge = judges[0]
    members = {
        group: np.flatnonzero(groups.cat.codes == code) for code, group in enumerate(groups.cat.categories)
    }
    sizes = {group: _patients(judge.truth[rows], units[rows]) for group, rows in members.items()}
    estimates = {group: judge.estimate(rows) for group, rows in members.items()}
    reference = reference or max(members, key=lambda group: (group != MISSING, sizes[group][0]))

    records = []
    for group, rows in members.items():
        patients, positive, negative = sizes[group]
        record: dict[str, object] = {
            "attribute": attribute,
            "group": group,
            "n": len(rows),
            "n_patients": patients,
        }
        record["n_positive_patients"] = positive
        for metric in METRICS:
            record |= estimates[group][metric].interval.columns(metric)
        record |= asdict(confusion(judge.truth[rows], judge.scores[rows], threshold=judge.threshold))
        record |= {"threshold": judge.threshold, "reference": reference}
        for metric in METRICS:
            gap = (
                NO_INTERVAL
                if group == reference
                else bootstrap.group_gap(estimates[group][metric], estimates[reference][metric])
            )
            testable = all(estimates[side][metric].patients >= FEWEST_PATIENTS for side in (group, reference))
            record |= gap.columns(f"{metric}_gap") | {
                f"{metric}_p_adjusted": _p_value(gap) if testable else math.nan
            }
        for other in judges[1:]:
            for metric, second in other.estimate(rows).items():
                difference = bootstrap.paired_difference(estimates[group][metric], second, widen=judge.widen)
                record |= difference.columns(f"{metric}_versus")
        records.append(record | {"reason": _reason(patients, positive, negative)})
    return records


def _patients(truth: NDArray[np.bool_], units: NDArray[np.intp]) -> tuple[int, int, int]:
    """Patients in all, with a positive image, and with a negative image."""
    return len(pd.unique(units)), len(pd.unique(units[truth])), len(pd.unique(units[~truth]))


def _reason(patients: int, positive: int, negative: int) -> str:
    if not patients:
        return "no images"
    if not positive or not negative:
        return f"no {'negative' if positive else 'positive'} patients"
    if min(positive, negative) < FEWEST_PATIENTS:
        return f"too few patients to tell ({positive} positive, {negative} negative)"
    return ""


def _p_value(gap: Interval) -> float:
    """The two-sided p-value that the interval's limit on the side of zero implies."""
    margin = gap.value - gap.low if gap.value > 0 else gap.high - gap.value
    return math.erfc(abs(gap.value) / margin * bootstrap.Z_95 / math.sqrt(2)) if margin > 0 else math.nan


def _notes(
    scores: Scores, left_out: dict[str, NDArray[np.intp]], judge: _Judge, table: pd.DataFrame
) -> list[str]:
    notes = []
    lost = scores.fates["fate"].value_counts().drop([USED, "image outside the filters"], errors="ignore")
    if len(lost):
        notes.append(
            "Rows not used: " + "; ".join(f"{count:,} ({fate})" for fate, count in lost.items()) + "."
        )
    if missing := [f"{len(rows):,} ({why})" for why, rows in left_out.items() if len(rows)]:
        notes.append(f"Images left out: {'; '.join(missing)}.")
    if not _are_probabilities(judge.scores):
        notes.append(
            "The scores do not lie between 0 and 1, so calibration is not reported and 0.5 is no default "
            "threshold."
        )
    if table["auroc_high"].iat[0] < 0.5:
        notes.append(
            "Higher scores go with negative labels. Check the label, and which class the scores are for."
        )
    return notes
