"""Cross-fit any learner, and find the gray values that it leans on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cohortlens.errors import NotEstimable
from cohortlens.progress import Progress, silent
from cohortlens.stats.metrics import auroc
from cohortlens.xray.probes.task import Task

Features = NDArray[np.float32]
Scores = NDArray[np.float64]
"""(images, classes) probabilities."""

MOST_IMAGES_SCRAMBLED = 2000


@dataclass(frozen=True)
class Training:
    """What a learner is given."""

    features: Features
    labels: NDArray[np.int16]
    units: NDArray[np.intp]
    seed: int


@dataclass(frozen=True)
class Fitted:
    """A trained model, and any settings that it chose for itself."""

    predict: Callable[[Features], Scores]
    settings: str = ""


Learner = Callable[[Training], Fitted]


@dataclass(frozen=True)
class CrossFit:
    """Scores from models that never saw the image's patient."""

    scores: Scores
    auroc_drops: NDArray[np.float64]
    """(folds, bands): the AUROC lost on held-out images when a band's values are shuffled among them."""
    settings: tuple[str, ...] = ()


def cross_fit(
    learner: Learner,
    features: Features,
    task: Task,
    *,
    bands: Sequence[slice] = (),
    seed: int = 0,
    progress: Progress = silent,
) -> CrossFit:
    """Train on all folds but one, score that one, and repeat. `bands` are runs of feature columns."""
    scores = np.empty((len(features), len(task.classes)))
    folds, rng = np.unique(task.folds), np.random.default_rng(seed)
    drops, settings = [], []
    for done, fold in enumerate(folds):
        progress("Training", done, len(folds))
        inside, held_out = task.folds != fold, np.flatnonzero(task.folds == fold)
        if len(np.unique(task.labels[inside])) < len(task.classes):
            raise NotEstimable("One class lies wholly in one fold, so no model can learn it: add patients.")
        model = learner(Training(features[inside], task.labels[inside], task.units[inside], seed))
        scores[held_out] = model.predict(features[held_out])
        some = rng.permutation(held_out)[:MOST_IMAGES_SCRAMBLED]
        intact = mean_auroc(task.labels[some], scores[some])
        drops.append(
            [
                intact - mean_auroc(task.labels[some], model.predict(_scrambled(features[some], band)))
                for band in bands
            ]
        )
        settings += [model.settings] if model.settings else []
    return CrossFit(scores, np.array(drops, dtype=np.float64), tuple(settings))


def scored_classes(scores: Scores) -> range:
    """The classes whose AUROC against the rest is averaged. Of two, the first would repeat the second."""
    return range(1 if scores.shape[1] == 2 else 0, scores.shape[1])


def mean_auroc(labels: NDArray[np.int16], scores: Scores) -> float:
    """AUROC; with several classes, the mean of each against the rest."""
    return float(np.mean([auroc(labels == code, scores[:, code]) for code in scored_classes(scores)]))


def _scrambled(features: Features, band: slice) -> Features:
    """Give each image the band of its neighbour. The images are in random order already."""
    features[:, band] = np.roll(features[:, band], 1, axis=0)
    return features
