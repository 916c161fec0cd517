"""Fine-tune an image classifier, with class-balanced sampling and augmentation."""

import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from cohortlens.models.classifier import Classifier, Images, predict, pretrained
from cohortlens.models.recipe import Recipe
from cohortlens.models.training import Batch, Epoch, train
from cohortlens.progress import Progress, silent

MOMENTUM = 0.9
JITTER = 0.2
"""Brightness and contrast each change by up to this share."""


def augment(images: Tensor, rng: np.random.Generator, recipe: Recipe) -> Tensor:
    """Turn, flip and re-tone each of a batch of square gray images at random. Values stay in 0-255."""
    count, side, _ = images.shape
    angles = np.radians(rng.uniform(-recipe.rotation, recipe.rotation, count))
    cos, sin, zero = np.cos(angles), np.sin(angles), np.zeros(count)
    mirror = rng.choice([-1, 1] if recipe.flips else [1], (count, 2, 1))
    turns = torch.tensor(mirror * np.array([[cos, -sin, zero], [sin, cos, zero]]).transpose(2, 0, 1)).float()
    brightness, contrast = (
        torch.tensor(rng.uniform(1 - JITTER, 1 + JITTER, (2, count, 1, 1))).float().to(images.device)
    )

    toned = images * brightness
    toned = torch.lerp(toned.mean(dim=(1, 2), keepdim=True), toned, contrast).clamp(0, 255)
    grid = functional.affine_grid(turns.to(images.device), [count, 1, side, side], align_corners=False)
    return functional.grid_sample(toned[:, None], grid, align_corners=False)[:, 0]


def balanced_draw(labels: NDArray[np.bool_], rng: np.random.Generator) -> NDArray[np.intp]:
    """As many positions as there are labels, drawn with replacement so that each class is as likely."""
    weights = 1 / np.bincount(labels)[labels.astype(int)]
    return rng.choice(len(labels), len(labels), p=weights / weights.sum())


def fine_tune(
    model: Classifier,
    images: Images,
    labels: NDArray[np.bool_],
    *,
    training: NDArray[np.intp],
    validation: NDArray[np.intp] | None = None,
    recipe: Recipe,
    checkpoint: Path | None = None,
    on_batch: Callable[[int], None] | None = None,
    on_epoch: Callable[[tuple[Epoch, ...]], None] | None = None,
    seed: int = 0,
) -> tuple[Epoch, ...]:
    """Train `model` in place on the images at `training`, stopping early on those at `validation`.

    `images` may be memory-mapped. `on_batch` is told how many images were just learned from.
    """
    device = model.head.weight.device

    def load(rows: NDArray[np.intp]) -> Iterator[Batch]:
        for batch in np.array_split(rows, math.ceil(len(rows) / recipe.batch_size)):
            yield torch.from_numpy(images[batch]).to(device), torch.from_numpy(labels[batch]).float()

    def batches(rng: np.random.Generator) -> Iterator[Batch]:
        for inputs, targets in load(training[balanced_draw(labels[training], rng)]):
            yield augment(inputs, rng, recipe), targets
            if on_batch:
                on_batch(len(inputs))

    return train(
        model,
        batches,
        loss=functional.binary_cross_entropy_with_logits,
        optimizer=torch.optim.SGD(model.parameters(), lr=recipe.learning_rate, momentum=MOMENTUM),
        epochs=recipe.epochs,
        validation=None if validation is None else lambda: load(validation),
        patience=recipe.patience,
        bfloat16=True,
        checkpoint=checkpoint,
        on_epoch=on_epoch,
        seed=seed,
    )


def cross_fit(
    images: Images,
    labels: NDArray[np.bool_],
    folds: NDArray[np.intp],
    *,
    recipe: Recipe,
    seed: int = 0,
    progress: Progress = silent,
) -> NDArray[np.float64]:
    """Score each image by a network fine-tuned on the other folds for exactly `recipe.epochs` epochs.

    Nothing stops early: choosing an epoch on the fold being scored would flatter the scores.
    """
    scores, numbers = np.empty(len(images)), np.unique(folds)
    done, total = 0, recipe.epochs * len(images) * (len(numbers) - 1)

    def count(learned: int) -> None:
        nonlocal done
        done += learned
        progress("Fine-tuning on the images", done, total)

    for fold in numbers:
        model, held_out = pretrained(recipe.backbone, recipe.weights), np.flatnonzero(folds == fold)
        fine_tune(
            model,
            images,
            labels,
            training=np.flatnonzero(folds != fold),
            recipe=recipe,
            on_batch=count,
            seed=seed,
        )
        scores[held_out] = predict(model, images, held_out)
    return scores


def measure_speed(recipe: Recipe, *, side: int) -> float:
    """Training images a second on this machine, from a short trial that needs no weights."""
    model = Classifier(recipe.backbone)
    count = 4 if model.head.weight.device.type == "cpu" else recipe.batch_size
    images = np.random.default_rng(0).integers(256, size=(count, side, side), dtype=np.uint8)
    ends: list[float] = []
    fine_tune(
        model,
        images,
        np.arange(count) % 2 == 0,
        training=np.arange(count),
        recipe=Recipe(backbone=recipe.backbone, epochs=3, batch_size=count),
        on_epoch=lambda _: ends.append(time.perf_counter()),
    )
    return float(count / np.diff(ends).min())  # the first epoch, which warms up, is not timed
