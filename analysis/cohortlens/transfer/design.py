"""Who trains and who tests: the populations, splits and models of a cross-population study."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import NotEstimable
from cohortlens.stats.splits import every_fold_has_both_classes, grouped_folds
from cohortlens.transfer.labels import Label

FOLDS = 5
TEST_PARTS = 10
"""Paper mode holds out one part in this many."""
MOST_POPULATIONS = 12
COMBINED = "combined"
SAME_SIZE = "combined, same size"
_SPLIT_ATTEMPTS = 10


@dataclass(frozen=True)
class Model:
    """One model to train: its row of the matrix, the images it may learn from, and those it is tested on."""

    name: str
    row: str
    learns: NDArray[np.bool_]
    tested: NDArray[np.bool_]


@dataclass(frozen=True)
class Design:
    """Arrays have one entry for each image in `positions`: those with a label and a population.

    `fold` is -1 for images that are only tested. `obstacles` says for each population why no model can be
    trained on it, or is empty. When `held_out`, tested images are in no fold; otherwise every image is
    tested by the model that was trained without its fold.
    """

    label: str
    by: str
    populations: tuple[str, ...]
    obstacles: tuple[str, ...]
    positions: NDArray[np.intp]
    population: NDArray[np.intp]
    truth: NDArray[np.bool_]
    units: NDArray[np.intp]
    fold: NDArray[np.intp]
    held_out: bool
    models: tuple[Model, ...]
    notes: tuple[str, ...]

    @property
    def rows(self) -> tuple[str, ...]:
        """The rows of the matrix that have a model."""
        return tuple(dict.fromkeys(model.row for model in self.models))

    def training(self, model: Model, fold: int) -> NDArray[np.intp]:
        return np.flatnonzero(model.learns & (self.fold != fold))

    def validation(self, model: Model, fold: int) -> NDArray[np.intp]:
        return np.flatnonzero(model.learns & (self.fold == fold))


def design_study(sample: Sample, label: Label, *, held_out: bool, seed: int = 0) -> Design:
    """Split the sample once for all models, so that no model ever meets a patient it is tested on.

    The populations are the groups of `sample.by`. A patient may belong to several.
    """
    if label.attribute == sample.by:
        raise NotEstimable(
            f"{sample.by!r} is both the label and what tells the populations apart. Change one."
        )
    groups = sample.groups()
    names = tuple(
        f"{name} ({sample.by})" if name in (COMBINED, SAME_SIZE) else name for name in groups.cat.categories
    )
    if not 2 <= len(names) <= MOST_POPULATIONS:
        raise NotEstimable(
            f"A cross-population study compares 2 to {MOST_POPULATIONS} populations, and {sample.by!r} gives "
            f"{len(names)}. Choose several cohorts, or compare by an attribute such as the camera or site."
        )
    positions = np.flatnonzero(label.known & groups.notna().to_numpy())
    population = groups.cat.codes.to_numpy(np.intp)[positions]
    truth, units = label.truth[positions], sample.units[positions]

    needed = TEST_PARTS if held_out else FOLDS
    obstacles = tuple(
        _obstacle(name, label.title, truth[population == index], units[population == index], needed)
        for index, name in enumerate(names)
    )
    trainable = [index for index, obstacle in enumerate(obstacles) if not obstacle]
    if not trainable:
        raise NotEstimable(" ".join(obstacles))
    fold, tested = _split(population, truth, units, trainable, held_out=held_out, seed=seed)

    models = [
        Model(names[index], names[index], (population == index) & (fold >= 0), tested) for index in trainable
    ]
    if len(trainable) > 1:
        everyone = np.isin(population, trainable) & (fold >= 0)
        models.append(Model(COMBINED, COMBINED, everyone, tested))
        for index in trainable:
            home = population == index
            mixed = _same_size(everyone, home, population, 2 * fold + truth, units, seed=seed)
            models.append(Model(f"combined, size of {names[index]}", SAME_SIZE, mixed, tested & home))

    notes = [*label.notes, *filter(None, obstacles)]
    if unplaced := int((label.known & groups.isna().to_numpy()).sum()):
        notes.append(f"{unplaced:,} images have no {sample.by} and are left out.")
    if sample.rows["patient"].take(positions).isna().any():
        notes.append(
            "Without patient ids one patient may be on both sides of a split: home scores may be inflated."
        )
    return Design(
        label.title,
        sample.by,
        names,
        obstacles,
        positions,
        population,
        truth,
        units,
        fold,
        held_out,
        tuple(models),
        tuple(notes),
    )


def _obstacle(name: str, label: str, truth: NDArray[np.bool_], units: NDArray[np.intp], needed: int) -> str:
    positive, negative = len(np.unique(units[truth])), len(np.unique(units[~truth]))
    if not len(truth):
        return f"No image of {name} is labelled for {label}, so no model is trained or tested on it."
    if not positive or not negative:
        return (
            f"All images of {name} are {'positive' if positive else 'negative'} for {label}, so no model "
            "can be trained on it."
        )
    if min(positive, negative) < needed:
        purpose = "five folds" if needed == FOLDS else "a 10% test set and five folds"
        return (
            f"{name} has {positive:,} positive and {negative:,} negative patients: too few to train on, "
            f"since {purpose} need {needed} of each."
        )
    return ""


def _split(
    population: NDArray[np.intp],
    truth: NDArray[np.bool_],
    units: NDArray[np.intp],
    trainable: list[int],
    *,
    held_out: bool,
    seed: int,
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Each image's fold, and whether it is tested."""
    strata = 2 * population + truth
    # Patients with both classes, or in several populations, can leave a fold short: deal again.
    for deal in np.random.default_rng(seed).integers(2**31, size=_SPLIT_ATTEMPTS).tolist():
        in_folds = tested = np.ones(len(truth), bool)
        if held_out:
            in_folds = np.isin(population, trainable) & (
                grouped_folds(strata, units, folds=TEST_PARTS, seed=deal) > 0
            )
            tested = ~np.isin(units, units[in_folds])
        fold = np.full(len(truth), -1, dtype=np.intp)
        fold[in_folds] = grouped_folds(strata[in_folds], units[in_folds], folds=FOLDS, seed=deal)
        homes = [population == index for index in trainable]
        if all(
            every_fold_has_both_classes(truth[home & in_folds], fold[home & in_folds], folds=FOLDS)
            and len(np.unique(truth[home & tested])) == 2
            for home in homes
        ):
            return fold, tested
    raise NotEstimable(
        "There are too few patients to give each of five folds both classes in every population. "
        "Widen the filters, or merge small populations."
    )


def _same_size(
    everyone: NDArray[np.bool_],
    home: NDArray[np.bool_],
    population: NDArray[np.intp],
    cell: NDArray[np.intp],
    units: NDArray[np.intp],
    *,
    seed: int,
) -> NDArray[np.bool_]:
    """Draw from `everyone` as many images of each fold and class (`cell`) as `home` has there.

    Populations contribute in proportion to their size, patient by patient, so the number of patients is
    about the same too.
    """
    candidates = np.flatnonzero(everyone)
    lottery = pd.Series(np.random.default_rng(seed).random(units.max() + 1)[units[candidates]])
    queues = lottery.groupby([cell[candidates], population[candidates]])
    turn = (queues.rank(method="first") - 0.5) / queues.transform("size")
    place = turn.groupby(cell[candidates]).rank(method="first").to_numpy()
    quota = np.bincount(cell[everyone & home], minlength=2 * FOLDS)
    chosen = np.zeros(len(everyone), bool)
    chosen[candidates[place <= quota[cell[candidates]]]] = True
    return chosen


def split_table(design: Design) -> pd.DataFrame:
    """Images, patients and classes in each part of each fold, by population (Chen et al., Table 1)."""
    parts = [("test", "test", design.models[0].tested)] if design.held_out else []
    for fold in range(FOLDS):
        parts.append((f"fold {fold + 1}", "training", (design.fold >= 0) & (design.fold != fold)))
        parts.append((f"fold {fold + 1}", "validation" if design.held_out else "test", design.fold == fold))
    records = []
    for split, part, inside in parts:
        for index, name in enumerate(design.populations):
            if (chosen := inside & (design.population == index)).any() and (
                part == "test" or not design.obstacles[index]
            ):
                truth = design.truth[chosen]
                records.append(
                    (
                        split,
                        part,
                        name,
                        len(truth),
                        len(np.unique(design.units[chosen])),
                        (~truth).sum(),
                        truth.sum(),
                    )
                )
    return pd.DataFrame(
        records, columns=["split", "part", "population", "images", "patients", "negative", "positive"]
    )
