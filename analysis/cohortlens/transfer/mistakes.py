"""A cell's most confident errors, with the regions that drove each score."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.progress import Progress, silent
from cohortlens.transfer.evaluation import Cell, TransferResult
from cohortlens.transfer.preprocessing import network_inputs
from cohortlens.transfer.runs import WEIGHTS, open_run


@dataclass(frozen=True)
class Mistake:
    """`activation` is a coarse grid over the whole image: above zero where it raises the score."""

    position: int
    truth: bool
    score: float
    activation: NDArray[np.float32]


@dataclass(frozen=True)
class Mistakes:
    """The most confident of a cell's `missed` positives and of its `false_alarms`."""

    train: str
    test: str
    threshold: float
    missed: int
    false_alarms: int
    n_patients: int
    n_images: int
    shown: tuple[Mistake, ...]


def ranked_outcome(
    truth: NDArray[np.bool_], scores: NDArray[np.float64], threshold: float, *, label: bool, called: bool
) -> NDArray[np.intp]:
    """The indices in one box of the confusion matrix, furthest from the threshold first."""
    inside = np.flatnonzero((truth == label) & ((scores >= threshold) == called))
    return inside[np.argsort(-np.abs(scores[inside] - threshold), kind="stable")]


def explain_errors(
    sample: Sample,
    result: TransferResult,
    *,
    train: str | None = None,
    test: str | None = None,
    each: int = 8,
    progress: Progress = silent,
) -> Mistakes:
    """Class-activation maps for up to `each` missed positives and `each` false alarms of one cell."""
    cell, design = result.cell(train, test), result.predictions.design
    missed, alarms = (
        ranked_outcome(cell.truth, cell.scores, result.threshold, label=label, called=not label)
        for label in (True, False)
    )
    chosen = np.concatenate([missed[:each], alarms[:each]])
    progress("Mapping what the model looked at", 0, 1)
    maps = _activation_maps(sample, result, cell, cell.entries[chosen]) if len(chosen) else []
    shown = tuple(
        Mistake(
            int(design.positions[cell.entries[index]]),
            bool(cell.truth[index]),
            float(cell.scores[index]),
            activation,
        )
        for index, activation in zip(chosen, maps, strict=True)
    )
    return Mistakes(
        cell.train,
        cell.test,
        result.threshold,
        len(missed),
        len(alarms),
        cell.n_patients,
        len(cell.truth),
        shown,
    )


def _activation_maps(
    sample: Sample, result: TransferResult, cell: Cell, entries: NDArray[np.intp]
) -> list[NDArray[np.float32]]:
    """Maps from the very model that scored each image."""
    from cohortlens.models.classifier import activation_maps, load_classifier, pretrained

    predictions, design, recipe = result.predictions, result.predictions.design, result.predictions.recipe
    index, model = next(
        (index, model)
        for index, model in enumerate(design.models)
        if model.row == cell.train and model.tested[entries[0]]
    )
    images = network_inputs(sample, design.positions[entries])
    if predictions.run:
        path = open_run(predictions.run).fit_file(model.name, predictions.chosen[index], WEIGHTS)
        return list(activation_maps(load_classifier(recipe.backbone, path), images))
    assert predictions.heads is not None
    heads = predictions.heads[index, design.fold[entries]]
    return list(activation_maps(pretrained(recipe.backbone, recipe.weights), images, heads))
