"""A map of the images' features, and how well the features alone tell where an image is from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import NotEstimable
from cohortlens.models.embedding import embed
from cohortlens.models.recipe import BACKBONE_TITLES, Recipe
from cohortlens.progress import Progress, silent
from cohortlens.stats.bootstrap import auroc_interval
from cohortlens.stats.splits import every_fold_has_both_classes, grouped_folds
from cohortlens.transfer.design import COMBINED, FOLDS
from cohortlens.transfer.features import frozen_features
from cohortlens.transfer.predictions import Predictions
from cohortlens.transfer.preprocessing import network_inputs
from cohortlens.transfer.quick import apply_head, fit_head
from cohortlens.transfer.runs import WEIGHTS, open_run

_CHUNK = 256


@dataclass(frozen=True)
class Embedding:
    """`points` has a row for every image of the sample.

    `origin` has, for each group of `sample.by` against the rest: group, n_patients, auroc, auroc_low,
    auroc_high, reason. Two groups need only one row.
    """

    points: NDArray[np.float32]
    method: str
    features: str
    origin: pd.DataFrame


def embedding(
    sample: Sample,
    *,
    recipe: Recipe | None = None,
    trained: Predictions | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Embedding:
    """Embed the features of `recipe`'s frozen backbone, or of a `trained` run's combined model."""
    if not len(sample):
        raise NotEstimable("No image passes these filters. Widen or remove one of them.")
    if trained and trained.run:
        features, source = _fine_tuned_features(sample, trained, trained.run, progress)
    else:
        recipe = recipe or Recipe()
        features = frozen_features(
            sample, backbone=recipe.backbone, weights=recipe.weights, progress=progress
        )
        source = f"frozen {BACKBONE_TITLES[recipe.backbone]}"
    origin = predict_origin(features, sample.groups(), sample.units, seed=seed, progress=progress)
    progress("Laying out the map (the first one also compiles UMAP)", 0, 0)
    return Embedding(*embed(features, seed=seed), source, origin)


def _fine_tuned_features(
    sample: Sample, trained: Predictions, run: str, progress: Progress
) -> tuple[NDArray[np.float32], str]:
    from cohortlens.models.classifier import extract_features, load_classifier

    names = [model.name for model in trained.design.models]
    name = COMBINED if COMBINED in names else names[0]
    backbone = trained.recipe.backbone
    network = load_classifier(
        backbone, open_run(run).fit_file(name, trained.chosen[names.index(name)], WEIGHTS)
    )
    parts = []
    for start in range(0, len(sample), _CHUNK):
        progress("Extracting image features", start, len(sample))
        parts.append(
            extract_features(network, network_inputs(sample, range(start, min(start + _CHUNK, len(sample)))))
        )
    return np.concatenate(parts), f"fine-tuned {BACKBONE_TITLES[backbone]} ({name} model)"


def predict_origin(
    features: NDArray[np.float32],
    groups: pd.Series,
    units: NDArray[np.intp],
    *,
    seed: int = 0,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Out-of-fold AUROC of a logistic head that tells each group from the rest."""
    known = groups.notna().to_numpy()
    features, units, codes = features[known], units[known], groups.cat.codes.to_numpy()[known]
    names = list(groups.cat.categories)
    records = []
    for index, name in enumerate(names if len(names) > 2 else names[:-1]):
        progress("Predicting the origin from the features", index, len(names))
        member = codes == index
        record: dict[str, object] = {"group": name, "n_patients": len(np.unique(units[member]))}
        folds = grouped_folds(member, units, folds=FOLDS, seed=seed)
        if every_fold_has_both_classes(member, folds, folds=FOLDS):
            scores = np.empty(len(member))
            for fold in range(FOLDS):
                head = fit_head(features[folds != fold], member[folds != fold])
                scores[folds == fold] = apply_head(head, features[folds == fold])
            record |= auroc_interval(member, scores, units, cross_fitted=True, seed=seed).columns("auroc")
        records.append(record | {"reason": "" if "auroc" in record else "Too few patients for five folds."})
    return pd.DataFrame(
        records, columns=["group", "n_patients", "auroc", "auroc_low", "auroc_high", "reason"]
    )
