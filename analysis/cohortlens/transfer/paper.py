"""Paper mode: fine-tune five folds of each model, and test the fold with the best validation AUPRC."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.files import write_atomically
from cohortlens.models.classifier import Images, load_classifier, predict, pretrained, save_classifier
from cohortlens.models.fine_tuning import fine_tune
from cohortlens.models.training import Epoch
from cohortlens.models.weights import weights_file
from cohortlens.progress import Progress, silent
from cohortlens.stats.metrics import auprc
from cohortlens.transfer.design import FOLDS, Design, Model
from cohortlens.transfer.predictions import Predictions
from cohortlens.transfer.preprocessing import SIDE, network_inputs
from cohortlens.transfer.runs import SCORES, TABLE, WEIGHTS, Run

_CHECKPOINT = ".checkpoint"
_INPUTS = "inputs.npy"
_CHUNK = 256


def train_run(sample: Sample, design: Design, run: Run, *, progress: Progress = silent) -> Predictions:
    """Carry a run to its end from wherever it stopped. A finished run is only read."""
    if not run.finished:
        weights_file(run.recipe.backbone, run.recipe.weights)  # fail before leaving an empty run behind
    run.save()
    with run.lock():
        if not run.finished:
            np.save(run.folder / SCORES, _train_all(sample, design, run, progress))
            (run.folder / _INPUTS).unlink()
        scores = np.load(run.folder / SCORES)
        # Written each time, so that it follows cohorts and groups that have been renamed.
        write_atomically(run.folder / TABLE, [_score_table(sample, design, scores).to_parquet()])
    chosen = tuple(_best_fold(design, run, model) for model in design.models)
    return Predictions(design, run.recipe, scores, run=run.id, fits=run.fits(), chosen=chosen)


def _train_all(sample: Sample, design: Design, run: Run, progress: Progress) -> NDArray[np.float64]:
    images = _preprocess_once(sample, design, run, progress)
    for model in design.models:
        for fold in range(FOLDS):
            if not run.fit(model.name, fold).scores:
                _train_fold(images, design, run, model, fold, progress)
        best = _best_fold(design, run, model)
        for fold in set(range(FOLDS)) - {best}:
            run.fit_file(model.name, fold, WEIGHTS).unlink(missing_ok=True)

    scores = np.full((len(design.rows), len(images)), np.nan)
    for index, model in enumerate(design.models):
        progress("Testing the best folds", index, len(design.models))
        path = run.fit_file(model.name, _best_fold(design, run, model), WEIGHTS)
        network = load_classifier(run.recipe.backbone, path)
        scores[design.rows.index(model.row), model.tested] = predict(
            network, images, np.flatnonzero(model.tested)
        )
    return scores


def _score_table(sample: Sample, design: Design, scores: NDArray[np.float64]) -> pd.DataFrame:
    rows, entries = np.nonzero(~np.isnan(scores))
    images = sample.rows.take(design.positions[entries])
    return pd.DataFrame(
        {
            "cohort": np.array([cohort.key for cohort in sample.cohorts])[images["cohort"].cat.codes],
            "image": images["image"].to_numpy(),
            "train": np.array(design.rows)[rows],
            "test": np.array(design.populations)[design.population[entries]],
            "truth": design.truth[entries],
            "unit": design.units[entries],
            "score": scores[rows, entries],
        }
    )


def _preprocess_once(sample: Sample, design: Design, run: Run, progress: Progress) -> Images:
    """All inputs, in a file that is mapped into memory: 100,000 images take 5 GB."""
    path, count = run.folder / _INPUTS, len(design.positions)
    if not path.exists():
        partial = path.with_suffix(".partial")
        images = np.lib.format.open_memmap(partial, "w+", np.uint8, (count, SIDE, SIDE))
        for start in range(0, count, _CHUNK):
            progress("Preprocessing the images", start, count)
            images[start : start + _CHUNK] = network_inputs(sample, design.positions[start : start + _CHUNK])
        images.flush()
        del images  # Windows cannot rename a mapped file
        partial.replace(path)
    return np.asarray(np.load(path, mmap_mode="r"))


def _train_fold(
    images: Images, design: Design, run: Run, model: Model, fold: int, progress: Progress
) -> None:
    fit, validation = run.fit(model.name, fold), design.validation(model, fold)
    done, total = _images_learned(design, run)

    def count(learned: int) -> None:
        nonlocal done
        done += learned
        progress("Fine-tuning", min(done, total), total)

    def record(history: tuple[Epoch, ...], scores: tuple[float, ...] = ()) -> None:
        training_loss = tuple(epoch.training_loss for epoch in history)
        validation_loss = tuple(
            math.nan if epoch.validation_loss is None else epoch.validation_loss for epoch in history
        )
        run.record(replace(fit, training_loss=training_loss, validation_loss=validation_loss, scores=scores))

    count(0)
    network, checkpoint = (
        pretrained(run.recipe.backbone, run.recipe.weights),
        run.fit_file(model.name, fold, _CHECKPOINT),
    )
    history = fine_tune(
        network,
        images,
        design.truth,
        training=design.training(model, fold),
        validation=validation,
        recipe=run.recipe,
        checkpoint=checkpoint,
        on_batch=count,
        on_epoch=record,
        seed=run.seed * FOLDS + fold,
    )
    save_classifier(network, run.fit_file(model.name, fold, WEIGHTS))
    record(history, tuple(predict(network, images, validation).tolist()))
    checkpoint.unlink()


def _images_learned(design: Design, run: Run) -> tuple[int, int]:
    """Images learned from so far, and at most in all. An early stop lowers the second."""
    done = total = 0
    for model in design.models:
        for fold in range(FOLDS):
            fit, size = run.fit(model.name, fold), len(design.training(model, fold))
            done += size * len(fit.training_loss)
            total += size * (len(fit.training_loss) if fit.scores else run.recipe.epochs)
    return done, total


def _best_fold(design: Design, run: Run, model: Model) -> int:
    """The fold with the highest validation AUPRC. Small folds often tie at 1: the lower loss then wins."""

    def merit(fold: int) -> tuple[float, float]:
        fit = run.fit(model.name, fold)
        return auprc(design.truth[design.validation(model, fold)], fit.scores), -min(fit.validation_loss)

    return max(range(FOLDS), key=merit)
