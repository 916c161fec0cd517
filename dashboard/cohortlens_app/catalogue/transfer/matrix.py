"""`transfer`: the train-by-test matrix, and `transfer-plan`: its splits and its cost."""

from collections.abc import Callable
from functools import lru_cache

from cohortlens.cohorts.sample import Sample, select
from cohortlens.cohorts.selection import Selection
from cohortlens.cohorts.store import KINDS
from cohortlens.models.recipe import BACKBONE_TITLES
from cohortlens.progress import Progress, silent
from cohortlens.transfer.evaluation import TransferResult, evaluate
from cohortlens.transfer.runs import Run
from cohortlens.transfer.study import Plan, Protocol, find_run, plan_study, transfer
from cohortlens_app.catalogue import cache
from cohortlens_app.catalogue.entry import Analysis, Pace, View
from cohortlens_app.catalogue.study import Study
from cohortlens_app.catalogue.transfer.options import ProtocolOptions, TransferOptions
from cohortlens_app.figures.drawing import Drawing
from cohortlens_app.figures.transfer import cell, matrix, training

_SHORT_JOB_IMAGES = 5000


@lru_cache(maxsize=8)
def _find_run(_content: str, selection: Selection, protocol: Protocol, seed: int) -> Run:
    return find_run(select(selection), protocol, seed=seed)


def run_of(sample: Sample, options: ProtocolOptions) -> Run | None:
    """The run behind a study in paper mode. Remembered, since a waiting page asks for it every second."""
    if options.mode != "paper":
        return None
    weights = options.weights.stat().st_mtime_ns if options.weights and options.weights.exists() else None
    return _find_run(f"{sample.pool.fingerprint} {weights}", sample.selection, options.protocol, options.seed)


def pace(sample: Sample, options: ProtocolOptions) -> Pace:
    run = run_of(sample, options)
    return "long" if len(sample) > _SHORT_JOB_IMAGES or (run and not run.finished) else "short"


def transfer_result(sample: Sample, options: object, progress: Progress = silent) -> TransferResult:
    """The matrix for the options that another analysis shares with it, from the cache if it is there."""
    result: TransferResult = Study(TRANSFER, sample, TransferOptions.of(options)).result(progress)
    return result


def _compute(sample: Sample, options: TransferOptions, progress: Progress) -> TransferResult:
    return transfer(
        sample,
        options.protocol,
        examination=options.examination,
        local_patients=options.local_patients,
        seed=options.seed,
        progress=progress,
    )


def _at_threshold(result: TransferResult, sample: Sample, options: TransferOptions) -> TransferResult:
    """The same scores judged at the slider's threshold. That needs no network, and so no job."""
    if options.threshold == result.threshold:
        return result
    moved: TransferResult = cache.remember(
        f"{Study(TRANSFER, sample, options).key}-{options.threshold}",
        lambda: evaluate(
            sample,
            result.predictions,
            threshold=options.threshold,
            examination=result.examination,
            local_patients=options.local_patients,
            seed=options.seed,
        ),
    )
    return moved


Draw = Callable[[TransferResult, Sample, TransferOptions], Drawing]


def _moved(draw: Draw) -> Draw:
    return lambda result, sample, options: draw(_at_threshold(result, sample, options), sample, options)


def _ask_first(sample: Sample, options: TransferOptions) -> str | None:
    run = run_of(sample, options)
    if run is None or run.finished:
        return None
    fits = run.fits()
    if any(fit.training_loss for fit in fits):
        return (
            f"{sum(bool(fit.scores) for fit in fits)} of {len(fits)} networks are trained. The run carries "
            "on from its last finished epoch."
        )
    return f"This fine-tunes {len(fits)} networks. You can close the page, or cancel and resume later."


def _live(sample: Sample, options: TransferOptions) -> Drawing | None:
    run = run_of(sample, options)
    return training.losses(run.fits()) if run and not run.finished else None


def _methods(result: TransferResult, sample: Sample, options: TransferOptions) -> str:
    design, backbone = result.predictions.design, BACKBONE_TITLES[options.backbone]
    start = "locally supplied weights" if options.weights else "ImageNet weights"
    inputs = (
        "X-rays were resized to 224 × 224 pixels."
        if all(cohort.kind == "xray" for cohort in sample.cohorts)
        else (
            "Photographs were enhanced by CLAHE (clip limit 2, 8 × 8 tiles), reduced to the green channel, "
            "Wiener-filtered (3 × 3) and resized to 224 × 224 pixels."
        )
    )
    learning = (
        "A tenth of the patients was held out, stratified by population and label. On the rest, a "
        f"{backbone} with {start} was fine-tuned in five-fold cross-validation with random rotation, flips, "
        "brightness and contrast, class-balanced sampling and SGD (learning rate "
        f"{options.learning_rate:g}, momentum 0.9, batches of up to {options.batch_size}) for up to "
        f"{options.epochs} epochs, with a patience of {options.patience} on validation loss. The fold with "
        "the best validation AUPRC was tested."
        if design.held_out
        else f"Class-balanced logistic regression on the frozen features of a {backbone} with {start} "
        "was cross-fitted over five patient-level folds."
    )
    splits = (
        "Identical images never crossed a split, but a patient could, since patient ids were missing."
        if sample.rows["patient"].take(design.positions).isna().any()
        else "Patients and identical images never crossed a split."
    )
    return (
        f"Following Chen et al. (2021), classifiers for {design.label} were trained on each {design.by} and "
        f"on their union, and tested on each. {inputs} {learning} {splits} "
        f"Sensitivity and specificity are at a threshold of {options.threshold:g}. "
        "Intervals (95%) and paired differences from the home-trained model are from 1,000 bootstrap "
        f"resamples of patients (seed {options.seed})"
        + ("." if design.held_out else ", widened by √2 for cross-fitted scores.")
    )


TRANSFER: Analysis[TransferResult, TransferOptions] = Analysis(
    name="transfer",
    summary="Train on each population and test on all of them.",
    kinds=KINDS,
    options=TransferOptions,
    compute=_compute,
    views=(
        View(
            "transfer-matrix",
            "Train on one, test on all",
            _moved(lambda result, _, options: matrix.matrix(result, options.metric)),
            "Each row is a model and each column a set of test images, the same for every row. Outlined "
            "cells are models at home. 'combined' learns from all populations; 'combined, same size' does "
            "too, but from only as many images as that column's home model. Click a cell for its images.",
        ),
        View(
            "transfer-differences",
            "Against the home-trained model",
            _moved(
                lambda result, sample, options: matrix.differences(
                    result, sample, options.metric, options.test
                )
            ),
            "Each dot is a model minus the one trained on that population, on the same images. A line that "
            "lies wholly on one side of zero is a clear difference. Intervals are not corrected for the "
            "number of cells.",
        ),
        View(
            "transfer-causes",
            "Ranking or threshold?",
            _moved(lambda result, _, __: matrix.causes(result)),
            "A loss in ranking (AUROC falls) needs new training. A loss at the threshold (AUROC holds) may "
            "need only a new threshold. 'Re-set' sets it on a few local patients, half of them positive, "
            "and scores the others; brackets hold 95% of 200 such draws.",
        ),
        View(
            "transfer-confusions",
            "Confusion matrices",
            lambda result, _, options: cell.confusions(
                result, *matrix.cells_on_show(result, options.test), threshold=options.threshold
            ),
            "One matrix for each cell, as trained on → tested on. The upper row holds the positive images "
            "and the lower row the negative ones; shares are of the row. Click a box for its images.",
        ),
        View(
            "transfer-cell",
            "Confusion matrix",
            lambda result, _, options: cell.confusions(
                result, [result.cell(options.train, options.test)], threshold=options.threshold
            ),
            "The upper row holds the positive images and the lower row the negative ones. A threshold "
            "picked by looking at these images flatters the model. Click a box for its images.",
        ),
        View(
            "transfer-curves",
            "Curves",
            _moved(
                lambda result, sample, options: cell.curves(
                    result, sample, result.cell(options.train, options.test)
                )
            ),
            "Large dots mark the threshold, and dotted lines chance or perfect calibration. The same curve "
            "with its dot elsewhere is a loss at the threshold; a lower curve is a loss in ranking. "
            "Training is class-balanced, so scores overstate the risk where positives are rare.",
        ),
        View(
            "transfer-losses",
            "Loss curves",
            lambda result, _, __: training.losses(result.predictions.fits),
            "Each network keeps the weights of its lowest validation loss. Training loss that falls while "
            "validation loss rises is overfitting.",
        ),
        View(
            "transfer-folds",
            "Precision-recall curves of the folds",
            lambda result, _, __: training.folds(result),
            "Each curve is one fold's model on the patients that it did not learn from. Their spread shows "
            "how much the result depends on the split.",
        ),
        View(
            "transfer-table",
            "Test results",
            _moved(lambda result, _, __: matrix.results_table(result)),
            "AUPRC depends on prevalence, so compare it within a test set only.",
        ),
    ),
    methods=_methods,
    table=lambda result, sample, options: _at_threshold(result, sample, options).table(),
    pace=pace,
    standard=True,
    needs_populations=True,
    ask_first=_ask_first,
    live=_live,
    depends_on=lambda sample, options: run.deleted_at if (run := run_of(sample, options)) else "",
)

PLAN: Analysis[Plan, ProtocolOptions] = Analysis(
    name="transfer-plan",
    summary="The splits of a cross-population study, and how long paper mode will take.",
    kinds=KINDS,
    options=ProtocolOptions,
    compute=lambda sample, options, progress: plan_study(
        sample, options.protocol, seed=options.seed, progress=progress
    ),
    views=(
        View(
            "transfer-splits",
            "Splits and time",
            lambda plan, _, options: training.splits(plan, options.protocol.recipe),
            "Patients and identical images stay on one side of every split. The combined models use the "
            "same folds. The time comes from a few trial steps on this machine.",
        ),
    ),
    methods=lambda plan, _, __: (
        f"Patients were split into five folds, stratified by population and {plan.label}."
    ),
    pace=lambda sample, options: (
        "instant" if options.mode == "quick" and len(sample) <= _SHORT_JOB_IMAGES else "short"
    ),
)

ANALYSES = (TRANSFER, PLAN)
