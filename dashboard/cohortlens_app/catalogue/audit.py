"""`audit`: a model's results in every group."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cohortlens.audit.model import Audit, audit
from cohortlens.audit.scores import Scores, model_name, read_scores, scores_of_run, scores_of_study
from cohortlens.cohorts.demo.places import demo_predictions
from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.store import KINDS
from cohortlens.errors import InputError, NotEstimable
from cohortlens.progress import Progress, silent
from cohortlens.transfer.labels import read_label
from cohortlens.transfer.runs import open_run
from cohortlens_app.catalogue.entry import Analysis, Pace, View
from cohortlens_app.catalogue.options import Option, Reference, Seed, gray_range, other_attributes
from cohortlens_app.catalogue.transfer.matrix import transfer_result
from cohortlens_app.catalogue.transfer.options import (
    BlankIsNegative,
    LabelName,
    Positive,
    ProtocolOptions,
    ShownMetric,
)
from cohortlens_app.figures.audit import groups

QUICK_RUN = "quick"
_INSTANT_WORK = 20_000
"""Images times attributes that can be resampled while the page waits."""


@dataclass(frozen=True)
class AuditOptions:
    predictions: Annotated[
        Path | None,
        Option(
            "Table of scores",
            "A column of images, and a column of scores for each model or label.",
            unset="None",
            control="hidden",
        ),
    ] = None
    run: Annotated[
        str | None,
        Option(
            "Cross-population run",
            f"The id of a paper-mode run, or '{QUICK_RUN}', in place of a table.",
            control="hidden",
        ),
    ] = None
    model: Annotated[str | None, Option("Model", "The column of scores to audit.", control="hidden")] = None
    compare: Annotated[str | None, Option("Compare with", "A second column of scores.", control="hidden")] = (
        None
    )
    label: LabelName = None
    positive: Positive = ()
    blank_is_negative: BlankIsNegative = False
    threshold: Annotated[float | None, Option("Threshold", "One for all groups.", unset="0.5")] = None
    target_sensitivity: Annotated[
        float | None,
        Option(
            "Or target sensitivity",
            "Sets the threshold on all images together.",
            low=0.01,
            high=1,
            unset="–",
        ),
    ] = None
    reference: Reference = None
    pair: Annotated[
        str | None,
        Option(
            "Cross with",
            "A second attribute, crossed with the one compared by.",
            other_attributes,
            unset="Nothing",
        ),
    ] = None
    gray: Annotated[
        str | None,
        Option(
            "Gray range", "X-rays: also audit by the share of pixels in LOW..HIGH.", unset="such as 70..100"
        ),
    ] = None
    seed: Seed = 0
    metric: ShownMetric = "auroc"
    attribute: Annotated[
        tuple[str, ...],
        Option("Attributes", "Those to draw.", Sample.comparable, unset="Main", display=True),
    ] = ()
    margin: Annotated[
        float,
        Option(
            "Precision (±)", "The half-width of the interval to plan for.", low=0.005, high=0.5, display=True
        ),
    ] = 0.05


def _table(sample: Sample, options: AuditOptions) -> Path | None:
    """The chosen table, or the one that comes with a demo cohort."""
    return options.predictions or (None if options.run else demo_predictions(sample.cohorts[0]))


def _scores(sample: Sample, options: AuditOptions, progress: Progress = silent) -> Scores:
    if options.predictions and options.run:
        raise InputError("Choose either a table of scores or a cross-population run, not both.")
    if table := _table(sample, options):
        return read_scores(sample, table)
    if options.run == QUICK_RUN:
        study = ProtocolOptions.of(options)
        return scores_of_study(
            sample, transfer_result(sample, study, progress).predictions, study.protocol.read_label(sample)
        )
    if options.run:
        return scores_of_run(sample, open_run(options.run))
    raise NotEstimable(
        "Give a table with a column of image names and a column of your model's scores (--predictions FILE), "
        "or choose a cross-population run (--run ID)."
    )


def model_choices(sample: Sample, options: AuditOptions) -> list[str]:
    """The models that can be audited, found without training any."""
    if options.run == QUICK_RUN:
        design = ProtocolOptions.of(options).protocol.design(sample, seed=options.seed)
        return [model_name(row) for row in design.rows]
    return list(_scores(sample, options).models)


def _compute(sample: Sample, options: AuditOptions, progress: Progress) -> Audit:
    label = None
    if options.label:
        label = read_label(
            sample,
            options.label,
            positive=options.positive,
            blank_is_negative=options.blank_is_negative,
            either_way=bool(options.run),
        )
    elif options.positive or options.blank_is_negative:
        raise InputError("Choose the label too, so that it is clear which attribute these values belong to.")
    return audit(
        sample,
        _scores(sample, options, progress),
        model=options.model,
        compare=options.compare,
        label=label,
        threshold=options.threshold,
        target_sensitivity=options.target_sensitivity,
        reference=options.reference,
        pair=options.pair,
        gray=gray_range(options.gray),
        seed=options.seed,
        progress=progress,
    )


def _pace(sample: Sample, options: AuditOptions) -> Pace:
    small = len(sample) * len(sample.attributes) <= _INSTANT_WORK and options.run != QUICK_RUN
    return "instant" if small or not (options.run or _table(sample, options)) else "short"


def _depends_on(sample: Sample, options: AuditOptions) -> str:
    if options.run in (None, QUICK_RUN):
        return ""
    return open_run(options.run).deleted_at


def _methods(result: Audit, _: Sample, options: AuditOptions) -> str:
    return (
        f"The scores of {result.model!r} for {result.label} were evaluated in each group at "
        f"{groups.threshold_phrase(result)}. Patients were resampled 1,000 times (seed {options.seed}). For "
        "AUROC, AUPRC and proportions, 95% intervals are Wilson intervals at the effective sample size "
        "given by the bootstrap variance; for calibration and paired differences between models they are "
        "percentile intervals. Gaps to each attribute's reference group combine the two groups' limits by "
        "Newcombe's method, and their p-values were Holm-corrected over all groups and attributes within "
        "each metric. The underdiagnosis rate is the share of positive images called negative."
    )


AUDIT: Analysis[Audit, AuditOptions] = Analysis(
    name="audit",
    summary="Where a model does worse: every metric in every group.",
    kinds=KINDS,
    options=AuditOptions,
    compute=_compute,
    views=(
        View(
            "audit-gaps",
            "Results by group",
            lambda result, sample, options: groups.gaps(result, sample, options.metric, options.attribute),
            "Each dot is a group, with its patients in brackets; the dashed line is all images. A gap is "
            "the group minus its reference, and * marks those that stay clear after correcting for every "
            "group tested. Hollow dots rest on fewer than five patients of a class. A gap does not show "
            "its cause. Click a dot for its images.",
        ),
        View(
            "audit-confusions",
            "Confusion matrices",
            lambda result, sample, _: groups.confusions(result, sample),
            "The upper row holds the positive images and the lower row the negative ones; shares are of "
            "the row. All groups share one threshold. Click a box for its images.",
        ),
        View(
            "audit-metrics",
            "Every metric",
            lambda result, *_: groups.all_metrics(result),
            "The underdiagnosis rate is the share of positive images called negative. Calibration is the "
            "mean score minus the prevalence: above zero, the model overstates the risk. AUPRC and PPV "
            "rise with prevalence, so their gaps need not be the model's doing.",
        ),
        View(
            "audit-versus",
            "Two models on the same images",
            lambda result, sample, options: groups.versus(result, sample, options.metric, options.attribute),
            "Each dot is the first model minus the second, resampled in pairs. A line wholly on one side "
            "of zero is a clear difference. With a target sensitivity, each model gets its own threshold.",
        ),
        View(
            "audit-precision",
            "Patients still needed",
            lambda result, _, options: groups.sample_size(result, options.metric, options.margin),
            "A rough plan that assumes more patients like those at hand, with the same prevalence and "
            "number of images each.",
        ),
        View(
            "audit-rows",
            "What was matched",
            lambda result, *_: groups.accounting(result),
            "Every row of scores and every selected image is counted once. Row numbers are those that a "
            "spreadsheet shows.",
        ),
    ),
    methods=_methods,
    table=lambda result, *_: result.table,
    pace=_pace,
    standard=True,
    depends_on=_depends_on,
)

ANALYSES = (AUDIT,)
