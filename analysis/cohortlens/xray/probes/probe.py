"""Run the probes and gather how well they did. No guess about any one patient is kept."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import InputError, NotEstimable
from cohortlens.models.recipe import BACKBONE_TITLES, Backbone
from cohortlens.progress import Progress, silent
from cohortlens.stats.metrics import Curve
from cohortlens.xray.comparison import Basis, with_tie_notes
from cohortlens.xray.ppi import GRAYS, gray_columns, sample_ppi
from cohortlens.xray.probes.learning import CrossFit, Features, Learner, cross_fit
from cohortlens.xray.probes.scoring import Performance, draw_resamples, performance, roc
from cohortlens.xray.probes.task import Task, make_task

Model = Literal["cart", "forest", "boosted", "network-pair", "network-rest", "search", "cnn"]
MODEL_TITLES: dict[Model, str] = {
    "cart": "CART",
    "forest": "Random forest",
    "boosted": "Boosted trees",
    "network-pair": "Network, 3 layers",
    "network-rest": "Network, 5 layers",
    "search": "Searched network",
    "cnn": "CNN on the full image",
}
PAPER_MODELS: tuple[Model, ...] = ("cart", "forest", "boosted", "network-pair", "network-rest")
MOST_BANDS = 17
MOST_TRIALS = 500
FEWEST_EPOCHS, FEWEST_IMAGES_SEEN = 3, 2500


@dataclass(frozen=True)
class ProbeResult:
    """`table` has a row per model, then, for pooled cohorts, a row per model and cohort (`within`)."""

    table: pd.DataFrame
    curves: tuple[Curve, ...]
    """The ROC curve of each model, in the order of the table."""
    importance: pd.DataFrame
    """model, gray_low, gray_high, and auroc_drop with its lowest and highest fold (drop_min, drop_max)."""
    classes: tuple[str, ...]
    gray: tuple[int, int]
    basis: Basis


def probe(
    sample: Sample,
    *,
    models: Sequence[Model] = PAPER_MODELS,
    target: str | None = None,
    versus: str | None = None,
    gray: tuple[int, int] = (1, 255),
    trials: int = 8,
    backbone: Backbone = "resnet18",
    epochs: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> ProbeResult:
    """Predict the groups from the PPI of a gray range, out of fold.

    `trials` is the budget of the "search" model in each fold. `backbone` and `epochs` are for "cnn".
    """
    if not models or not set(models) <= set(MODEL_TITLES):
        raise InputError(f"Choose one or more probes from: {', '.join(MODEL_TITLES)}.")
    if not 1 <= trials <= MOST_TRIALS:
        raise InputError(f"A search takes between 1 and {MOST_TRIALS} trials, not {trials:,}.")
    task, columns = make_task(sample, target=target, versus=versus, seed=seed), gray_columns(*gray)
    features, grays = histogram_features(sample, task, columns), GRAYS[columns]
    runs = np.array_split(np.arange(len(grays)), min(MOST_BANDS, len(grays)))
    bands = [slice(run[0], run[-1] + 1) for run in runs]

    fits: dict[str, CrossFit] = {}
    # The CNN goes first: if its images or weights are missing, that is known at once.
    for model in sorted(dict.fromkeys(models), key=lambda model: model != "cnn"):
        if model == "cnn":
            from cohortlens.xray.probes.full_image import cnn_scores

            epochs = epochs or default_epochs(len(task.labels))
            scores = cnn_scores(sample, task, backbone=backbone, epochs=epochs, seed=seed, progress=progress)
            fits[model] = CrossFit(
                scores, np.zeros((1, 0)), (f"{BACKBONE_TITLES[backbone]}, {epochs} epochs",)
            )
        else:
            report = partial(
                _renamed, progress, f"Training {len(fits) + 1} of {len(set(models))}: {MODEL_TITLES[model]}"
            )
            fits[model] = cross_fit(
                _learner(model, trials), features, task, bands=bands, seed=seed, progress=report
            )
    titled = {title: fits[model] for model, title in MODEL_TITLES.items() if model in fits}

    basis = with_tie_notes(task.basis, sample.subset(task.positions), seed=seed)
    if "cnn" in fits and len(grays) < len(GRAYS):
        basis = replace(basis, notes=(*basis.notes, "The CNN sees every gray value, whatever the range."))
    return ProbeResult(
        table=_table(sample, task, titled, seed),
        curves=tuple(roc(task, fit.scores) for fit in titled.values()),
        importance=_importance(titled, [(int(grays[run[0]]), int(grays[run[-1]])) for run in runs]),
        classes=task.classes,
        gray=(int(grays[0]), int(grays[-1])),
        basis=basis,
    )


def default_epochs(images: int) -> int:
    """Three, or more on a small cohort: after only a dozen steps the CNN misses even a plain difference."""
    return max(FEWEST_EPOCHS, math.ceil(FEWEST_IMAGES_SEEN / images))


def histogram_features(sample: Sample, task: Task, columns: slice = slice(None)) -> Features:
    """The PPI of a task's images, as percentages of the whole image also when only some columns are kept."""
    features = sample_ppi(sample, task.positions)[:, columns].astype(np.float32)
    if not np.ptp(features, axis=0).any():
        raise NotEstimable(
            "These gray values are the same in every image, so there is nothing to learn from."
        )
    return features


def _renamed(progress: Progress, stage: str, _: str, done: int, total: int) -> None:
    progress(stage, done, total)


def _learner(model: Model, trials: int) -> Learner:
    if model in ("cart", "forest", "boosted"):
        from cohortlens.xray.probes import trees

        return {"cart": trees.cart, "forest": trees.random_forest, "boosted": trees.boosted_trees}[model]
    from cohortlens.xray.probes import networks

    if model == "search":
        return partial(networks.searched_network, trials=trials)
    architecture = networks.PAIR_NETWORK if model == "network-pair" else networks.REST_NETWORK
    return partial(networks.network, architecture=architecture)


def _table(sample: Sample, task: Task, fits: dict[str, CrossFit], seed: int) -> pd.DataFrame:
    resamples = draw_resamples(task, seed)
    cohorts = sample.groups("cohort").iloc[task.positions].cat.remove_unused_categories()
    scopes = {"": np.arange(len(cohorts))}
    if len(cohorts.cat.categories) > 1 and sample.by != "cohort":
        scopes |= {name: np.flatnonzero(cohorts == name) for name in cohorts.cat.categories}
    return pd.DataFrame(
        {
            "model": title,
            "within": scope,
            **_columns(performance(task, fit.scores, resamples, rows)),
            "settings": " | ".join(dict.fromkeys(fit.settings)),
        }
        for scope, rows in scopes.items()
        for title, fit in fits.items()
    )


def _columns(found: Performance) -> dict[str, float]:
    return {
        "n_patients": found.n_patients,
        "n_images": found.n_images,
        **found.auroc.columns("auroc"),
        **found.accuracy.columns("accuracy"),
        **found.macro_f1.columns("macro_f1"),
        "largest_share": found.largest_share,
    }


def _importance(fits: dict[str, CrossFit], bands: list[tuple[int, int]]) -> pd.DataFrame:
    rows = [
        (title, *band, *pd.Series(drops).agg(["mean", "min", "max"]))
        for title, fit in fits.items()
        for band, drops in zip(bands, fit.auroc_drops.T, strict=False)  # the CNN has no bands
    ]
    return pd.DataFrame(
        rows, columns=["model", "gray_low", "gray_high", "auroc_drop", "drop_min", "drop_max"]
    )
