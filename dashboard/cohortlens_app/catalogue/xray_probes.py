"""Probes: models that try to tell the groups apart from the histogram alone."""

from dataclasses import dataclass
from typing import Annotated

from cohortlens.cohorts.sample import Sample
from cohortlens.models.recipe import BACKBONE_TITLES, Backbone
from cohortlens.progress import Progress
from cohortlens.xray.probes.probe import (
    MODEL_TITLES,
    MOST_TRIALS,
    PAPER_MODELS,
    Model,
    ProbeResult,
    default_epochs,
    probe,
)
from cohortlens_app.catalogue.entry import Analysis, View
from cohortlens_app.catalogue.options import Gray, Option, Seed, gray_range
from cohortlens_app.catalogue.xray_tests import PPI_METHOD
from cohortlens_app.figures.text import listed
from cohortlens_app.figures.xray import probes as figures


@dataclass(frozen=True)
class ProbeOptions:
    model: Annotated[
        tuple[Model, ...],
        Option(
            "Models",
            "By default, three kinds of tree and two networks. The search and the CNN take minutes without "
            "a GPU.",
            names={str(model): title for model, title in MODEL_TITLES.items()},
            unset="Trees and networks",
        ),
    ] = ()
    target: Annotated[
        str | None, Option("Tell this group", "The group to recognise.", Sample.levels, unset="All groups")
    ] = None
    versus: Annotated[
        str | None, Option("From", "The group to tell it from.", Sample.levels, unset="The rest")
    ] = None
    gray_range: Annotated[
        str | None,
        Option("Gray range", "Give the probes only these gray values, as LOW..HIGH.", unset="1..255"),
    ] = None
    trials: Annotated[
        int, Option("Search budget", "Networks that the search tries in each fold.", low=1, high=MOST_TRIALS)
    ] = 8
    backbone: Annotated[
        Backbone, Option("CNN backbone", names={str(name): title for name, title in BACKBONE_TITLES.items()})
    ] = "resnet18"
    epochs: Annotated[
        int | None, Option("CNN epochs", "By default 3, or more on a small cohort.", low=1, high=100)
    ] = None
    seed: Seed = 0
    gray: Gray = None


def _compute(sample: Sample, options: ProbeOptions, progress: Progress) -> ProbeResult:
    return probe(
        sample,
        models=options.model or PAPER_MODELS,
        target=options.target,
        versus=options.versus,
        gray=gray_range(options.gray_range) or (1, 255),
        trials=options.trials,
        backbone=options.backbone,
        epochs=options.epochs,
        seed=options.seed,
        progress=progress,
    )


def _methods(result: ProbeResult, _sample: Sample, options: ProbeOptions) -> str:
    extras = {
        "search": f" In each fold, the search tried {options.trials} random networks and kept the one with "
        "the lowest validation loss.",
        "cnn": f" The CNN was an ImageNet {BACKBONE_TITLES[options.backbone]}, fine-tuned for "
        f"{options.epochs or default_epochs(result.basis.n_images)} epochs on 224-pixel images.",
    }
    return (
        f"{PPI_METHOD} Models ({listed(list(result.table['model'].unique()))}) were trained to tell "
        f"{figures.task_words(result)} from gray values {result.gray[0]} to {result.gray[1]}, in five folds "
        f"that kept each patient's images together (seed {options.seed}). All scores are out of fold. Their "
        "95% intervals come from resampling patients, widened by √2 to allow for the folds' shared "
        "training data." + "".join(text for model, text in extras.items() if model in options.model)
    )


ANALYSES = (
    Analysis[ProbeResult, ProbeOptions](
        name="probe",
        summary="Train models to tell groups apart from x-ray histograms alone.",
        kinds=("xray",),
        options=ProbeOptions,
        compute=_compute,
        views=(
            View(
                "probe",
                "Can the histogram give it away?",
                figures.draw_probes,
                "Each model is tested on patients that it never saw. AUROC is the chance that it ranks a "
                "random pair of images, one from each side, the right way round: 0.5 is a coin toss and 1 "
                "is perfect. If pooled cohorts score higher than each does by itself, the model has partly "
                "learned the cohort.",
            ),
            View(
                "probe-roc",
                "ROC curves",
                figures.draw_roc,
                "Each curve shows how many of a group a model recognises as it is allowed more false "
                "alarms. The dotted diagonal is chance.",
            ),
            View(
                "probe-importance",
                "Which gray values carry the signal?",
                lambda result, _sample, options: figures.draw_importance(result, gray_range(options.gray)),
                "One band of gray values at a time is swapped between images. The more AUROC a model "
                "loses, the more it leans on that band. Bands that say the same thing cover for each "
                "other, so a low point does not mean that a band holds nothing. Drag across the plot to "
                "highlight a range.",
            ),
        ),
        methods=_methods,
        pace="long",
    ),
)
