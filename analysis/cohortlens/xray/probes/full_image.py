"""The paper's comparator: a CNN that sees the whole image, trained as on the cross-population page."""

from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryFile

import cv2
import numpy as np

from cohortlens.cohorts.pixels import read_pixels, require_images
from cohortlens.cohorts.sample import Sample
from cohortlens.models.fine_tuning import cross_fit
from cohortlens.models.recipe import Backbone, Recipe
from cohortlens.paths import cache_folder
from cohortlens.progress import Progress
from cohortlens.xray.probes.learning import Scores, scored_classes
from cohortlens.xray.probes.task import Task

SIDE = 224


def cnn_scores(
    sample: Sample, task: Task, *, backbone: Backbone, epochs: int, seed: int, progress: Progress
) -> Scores:
    """Out-of-fold scores on the probes' own folds. Several classes take one network each."""
    require_images(sample)
    # A chest has a left and a right, and stands upright: no flips, small turns.
    recipe = Recipe(backbone=backbone, epochs=epochs, learning_rate=0.01, rotation=10, flips=False)
    scores = np.zeros((len(task.labels), len(task.classes)))
    cache_folder().mkdir(parents=True, exist_ok=True)
    with TemporaryFile(dir=cache_folder()) as file, ThreadPoolExecutor(cv2.getNumberOfCPUs()) as threads:
        images = np.memmap(file, np.uint8, "w+", shape=(len(scores), SIDE, SIDE))

        def load(index: int) -> None:
            pixels = read_pixels(sample, int(task.positions[index]))
            images[index] = cv2.resize(pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA)

        for done, _ in enumerate(threads.map(load, range(len(images))), start=1):
            progress("Reading the images", done, len(images))
        for code in scored_classes(scores):
            scores[:, code] = cross_fit(
                images, task.labels == code, task.folds, recipe=recipe, seed=seed, progress=progress
            )
    if len(task.classes) == 2:
        scores[:, 0] = 1 - scores[:, 1]
    return np.asarray(scores / scores.sum(axis=1, keepdims=True).clip(1e-12))
