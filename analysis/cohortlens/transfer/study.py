"""The cross-population study from start to end."""

from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from cohortlens.cohorts.pixels import require_images
from cohortlens.cohorts.sample import Sample
from cohortlens.models.recipe import Recipe
from cohortlens.progress import Progress, silent
from cohortlens.transfer.design import FOLDS, Design, design_study, split_table
from cohortlens.transfer.evaluation import TransferResult, evaluate
from cohortlens.transfer.features import frozen_features
from cohortlens.transfer.labels import Label, read_label
from cohortlens.transfer.predictions import Predictions
from cohortlens.transfer.preprocessing import SIDE
from cohortlens.transfer.quick import cross_fit_heads
from cohortlens.transfer.runs import Run, describe_run

Mode = Literal["quick", "paper"]

_VALIDATION_COST = 1 / 3
"""A forward pass, as a share of a training step."""


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """What to learn and how. Quick mode uses only the backbone and weights of the recipe.

    `label`, `positive` and `blank_is_negative` are those of `read_label`.
    """

    label: str | None = None
    positive: tuple[str, ...] = ()
    blank_is_negative: bool = False
    mode: Mode = "quick"
    recipe: Recipe = field(default_factory=Recipe)

    def read_label(self, sample: Sample) -> Label:
        """The label of each image."""
        return read_label(
            sample,
            self.label,
            positive=self.positive,
            blank_is_negative=self.blank_is_negative,
            either_way=True,
        )

    def design(self, sample: Sample, *, seed: int = 0) -> Design:
        """The populations, splits and models that this protocol gives."""
        require_images(sample)
        return design_study(sample, self.read_label(sample), held_out=self.mode == "paper", seed=seed)


QUICK = Protocol()


@dataclass(frozen=True)
class Plan:
    """The splits of a study and, in paper mode, how long training will take on this machine."""

    label: str
    splits: pd.DataFrame
    networks: int
    notes: tuple[str, ...]
    device: str | None = None
    images_per_second: float | None = None
    least_seconds: float | None = None
    most_seconds: float | None = None


def find_run(sample: Sample, protocol: Protocol, *, seed: int = 0) -> Run:
    """The paper-mode run that this study starts, resumes or reads."""
    return describe_run(
        sample, protocol.read_label(sample), protocol.design(sample, seed=seed), protocol.recipe, seed
    )


def predict_across(
    sample: Sample, protocol: Protocol = QUICK, *, seed: int = 0, progress: Progress = silent
) -> Predictions:
    """Train a model on each group of `sample.by` and on their union, and score all groups with each."""
    design = protocol.design(sample, seed=seed)
    recipe = protocol.recipe
    if protocol.mode == "paper":
        from cohortlens.transfer.paper import train_run

        return train_run(sample, design, find_run(sample, protocol, seed=seed), progress=progress)
    features = frozen_features(
        sample, design.positions, backbone=recipe.backbone, weights=recipe.weights, progress=progress
    )
    return cross_fit_heads(design, features, recipe=recipe, progress=progress)


def transfer(
    sample: Sample,
    protocol: Protocol = QUICK,
    *,
    threshold: float = 0.5,
    examination: str | None = None,
    local_patients: int = 20,
    seed: int = 0,
    progress: Progress = silent,
) -> TransferResult:
    """The train-by-test matrix for the groups of `sample.by`.

    Where labels describe an examination, name the attribute that identifies it within a patient (or
    "patient") as `examination`: each is then scored by its highest image.
    """
    if examination not in (None, "patient"):
        examination = sample.pool.attribute(examination)  # a misspelling must not cost a training run
    predictions = predict_across(sample, protocol, seed=seed, progress=progress)
    return evaluate(
        sample,
        predictions,
        threshold=threshold,
        examination=examination,
        local_patients=local_patients,
        seed=seed,
        progress=progress,
    )


def plan_study(
    sample: Sample, protocol: Protocol = QUICK, *, seed: int = 0, progress: Progress = silent
) -> Plan:
    """Lay out the splits and, in paper mode, time a few training steps. Nothing is downloaded."""
    design = protocol.design(sample, seed=seed)
    layout = design.label, split_table(design), FOLDS * len(design.models), design.notes
    if protocol.mode == "quick":
        return Plan(*layout)
    from cohortlens.models.device import choose_device
    from cohortlens.models.fine_tuning import measure_speed

    progress("Timing this machine", 0, 1)
    recipe, speed = protocol.recipe, measure_speed(protocol.recipe, side=SIDE)
    epoch = sum(int(model.learns.sum()) for model in design.models) * (FOLDS - 1 + _VALIDATION_COST) / speed
    return Plan(
        *layout,
        choose_device().type,
        speed,
        epoch * min(recipe.patience + 1, recipe.epochs),
        epoch * recipe.epochs,
    )
