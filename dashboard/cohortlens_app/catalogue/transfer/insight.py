"""Analyses that look inside the models: errors, the embedding, preprocessing and kept runs."""

from contextlib import suppress

from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.store import KINDS
from cohortlens.errors import NotEstimable
from cohortlens.progress import Progress
from cohortlens.transfer.comparison import RunComparison, compare_runs
from cohortlens.transfer.embedding import embedding
from cohortlens.transfer.mistakes import Mistakes, explain_errors
from cohortlens.transfer.preprocessing import Preprocessing, find_image, preprocessing_steps
from cohortlens.transfer.runs import Run, list_runs
from cohortlens_app.catalogue.entry import Analysis, View
from cohortlens_app.catalogue.transfer.matrix import pace, run_of, transfer_result
from cohortlens_app.catalogue.transfer.options import (
    EmbeddingOptions,
    ErrorOptions,
    PreprocessingOptions,
    ProtocolOptions,
    RunsOptions,
)
from cohortlens_app.figures.transfer import cell, training
from cohortlens_app.figures.transfer.embedding import FeatureMap, feature_map, origin


def _trained_run(sample: Sample, options: ProtocolOptions) -> str:
    """Identifies the run that a result rests on. Hours of training are never started as a side effect."""
    run = run_of(sample, options)
    if run and not run.finished:
        raise NotEstimable(
            "This needs the finished paper-mode run. Start it on the Training tab or with `analyze transfer`."
        )
    return run.deleted_at if run else ""


def _errors(sample: Sample, options: ErrorOptions, progress: Progress) -> Mistakes:
    result = transfer_result(sample, options, progress)
    return explain_errors(sample, result, train=options.train, test=options.test, progress=progress)


def _feature_map(sample: Sample, options: EmbeddingOptions, progress: Progress) -> FeatureMap:
    label = study = None
    # The map is worth having without a label, or with a single population.
    with suppress(NotEstimable):
        label = options.protocol.read_label(sample)
        study = transfer_result(sample, options, progress)
    trained = study.predictions if study else None
    found = embedding(
        sample, recipe=options.protocol.recipe, trained=trained, seed=options.seed, progress=progress
    )
    return FeatureMap(found, label, study)


def _preprocessing(sample: Sample, options: PreprocessingOptions, _: Progress) -> Preprocessing:
    start = find_image(sample, options.image) if options.image else 0
    return preprocessing_steps(sample, (start + options.example) % len(sample))


def runs_on(sample: Sample) -> list[Run]:
    """The runs that involve any of the sample's cohorts."""
    keys = {cohort.key for cohort in sample.cohorts}
    return [run for run in list_runs() if keys.intersection(run.selection.cohorts)]


ERRORS: Analysis[Mistakes, ErrorOptions] = Analysis(
    name="transfer-errors",
    summary="A cell's most confident errors, with class-activation maps.",
    kinds=KINDS,
    options=ErrorOptions,
    compute=_errors,
    views=(
        View(
            "transfer-errors",
            "The most confident errors",
            lambda found, sample, _: cell.errors(found, sample),
            "Under each error, the tint marks the regions that pushed the score the wrong way. A tint on "
            "the border, a marker or a reflection hints at a shortcut. The maps are coarse and prove no "
            "cause.",
        ),
    ),
    methods=lambda *_: (
        "Errors were ranked by their distance from a threshold of 0.5 and mapped with Grad-CAM on the last "
        "convolution."
    ),
    pace=pace,
    depends_on=_trained_run,
)

EMBEDDING: Analysis[FeatureMap, EmbeddingOptions] = Analysis(
    name="embedding",
    summary="A map of the images' features, and how well they predict the origin.",
    kinds=KINDS,
    options=EmbeddingOptions,
    compute=_feature_map,
    views=(
        View(
            "embedding-map",
            "Map of the images",
            lambda result, sample, options: feature_map(result, sample, options.colour, options.train),
            "Each point is an image: hover to see it, or draw a loop around some to open them with their "
            "make-up. Clusters by themselves prove nothing; the AUROC says whether the origin can be read "
            "from the features.",
        ),
        View(
            "embedding-origin",
            "Can the features tell the origin?",
            lambda result, sample, _: origin(result, sample),
            "Near 1, a network can tell where an image is from, and may use that in place of the disease "
            "wherever prevalence differs.",
        ),
    ),
    methods=lambda result, sample, options: (
        f"Pooled features of a {result.embedding.features} were reduced to at most 50 principal components "
        f"and laid out by {result.embedding.method} (seed {options.seed}). A logistic head, cross-fitted "
        f"over five patient-level folds, predicted each image's {sample.by} from the features."
    ),
    table=lambda result, *_: result.embedding.origin,
    pace=pace,
    standard=True,
    needs_populations=True,
    depends_on=_trained_run,
)

PREPROCESSING: Analysis[Preprocessing, PreprocessingOptions] = Analysis(
    name="preprocessing",
    summary="What the networks see of one image, step by step.",
    kinds=KINDS,
    options=PreprocessingOptions,
    compute=_preprocessing,
    views=(
        View(
            "preprocessing",
            "From file to network input",
            lambda shown, sample, _: training.preprocessing(shown, sample),
            "The last picture is all that a network gets. A sign that cannot be seen there cannot be "
            "learned.",
        ),
    ),
    methods=lambda shown, *_: (
        f"Preprocessing followed Chen et al. (2021): {', '.join(step.name for step in shown.steps[1:])}."
    ),
)

RUNS: Analysis[RunComparison, RunsOptions] = Analysis(
    name="transfer-runs",
    summary="Kept paper-mode runs, side by side.",
    kinds=KINDS,
    options=RunsOptions,
    compute=lambda sample, *_: compare_runs(runs_on(sample)),
    views=(
        View(
            "transfer-runs",
            "Runs compared",
            lambda comparison, _, options: training.runs(comparison, options.metric),
            "Runs with the same cohorts, filters, label and seed share their test images. Picking the best "
            "of many runs by these numbers flatters it.",
        ),
    ),
    methods=lambda *_: (
        "Each run was scored on its own held-out patients, with 95% patient-bootstrap intervals."
    ),
    pace=lambda sample, _: "instant" if len(sample) <= 5000 else "short",
    depends_on=lambda sample, _: repr([(run.id, run.finished, run.deleted_at) for run in runs_on(sample)]),
)

ANALYSES = (ERRORS, EMBEDDING, PREPROCESSING, RUNS)
