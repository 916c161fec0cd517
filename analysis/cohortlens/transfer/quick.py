"""Quick mode: logistic heads on frozen features, cross-fitted."""

import numpy as np
from numpy.typing import NDArray

from cohortlens.models.recipe import Recipe
from cohortlens.progress import Progress, silent
from cohortlens.transfer.design import FOLDS, Design
from cohortlens.transfer.predictions import Predictions

# With more features than images, a weaker penalty drives scores to 0 and 1 and ruins their calibration.
INVERSE_PENALTY = 0.01


def fit_head(features: NDArray[np.float32], truth: NDArray[np.bool_]) -> NDArray[np.float32]:
    """A class-balanced logistic head on standardised features: weights for the raw ones, then the bias."""
    from sklearn.linear_model import LogisticRegression

    mean, spread = features.mean(axis=0), features.std(axis=0)
    # A feature that is all but constant here would otherwise be magnified without limit elsewhere.
    spread = np.maximum(spread, max(0.1 * float(spread.mean()), 1e-6))
    head = LogisticRegression(C=INVERSE_PENALTY, class_weight="balanced", max_iter=1000)
    head.fit((features - mean) / spread, truth)
    weights = head.coef_[0] / spread
    return np.append(weights, head.intercept_[0] - weights @ mean).astype(np.float32)


def apply_head(head: NDArray[np.float32], features: NDArray[np.float32]) -> NDArray[np.float64]:
    """Scores between 0 and 1."""
    logits = (features @ head[:-1] + head[-1]).astype(np.float64)
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


def cross_fit_heads(
    design: Design, features: NDArray[np.float32], *, recipe: Recipe, progress: Progress = silent
) -> Predictions:
    """Score every image, for every model, by the head that was fitted without its fold."""
    scores = np.full((len(design.rows), len(features)), np.nan)
    heads = np.empty((len(design.models), FOLDS, features.shape[1]), np.float32)
    for index, model in enumerate(design.models):
        for fold in range(FOLDS):
            progress("Fitting the models", index * FOLDS + fold, len(design.models) * FOLDS)
            training, tested = design.training(model, fold), model.tested & (design.fold == fold)
            head = fit_head(features[training], design.truth[training])
            scores[design.rows.index(model.row), tested] = apply_head(head, features[tested])
            heads[index, fold] = head[:-1]
    return Predictions(design, recipe, scores, heads=heads)
