"""The tree probes: CART, a random forest and gradient-boosted trees."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from cohortlens.xray.probes.learning import Fitted, Training

LARGE = 20_000
"""From this many training images, the learners trade passes over the data for larger steps."""


def cart(training: Training) -> Fitted:
    """One tree, with leaves large enough to give probabilities. It gains little past 50,000 images."""
    chosen = np.random.default_rng(training.seed).permutation(len(training.labels))
    # The first image of each class goes in front, so that a rare class is never drawn away.
    chosen = np.union1d(chosen[:50_000], np.unique(training.labels, return_index=True)[1])
    model = DecisionTreeClassifier(
        max_depth=10,
        min_samples_leaf=max(len(chosen) // 50 if len(chosen) < 5000 else 100, 3),
        random_state=training.seed,
    )
    return Fitted(model.fit(training.features[chosen], training.labels[chosen]).predict_proba)


def random_forest(training: Training) -> Fitted:
    """100 trees, each grown on a bootstrap sample of at most 20,000 images."""
    size = len(training.labels)
    model = RandomForestClassifier(
        100,
        min_samples_leaf=2 if size < LARGE else 10,
        max_samples=None if size < LARGE else LARGE,
        n_jobs=-1,
        random_state=training.seed,
    )
    model.fit(training.features, training.labels)
    # Threads would add the trees' votes in a different order each time.
    return Fitted(model.set_params(n_jobs=1).predict_proba)


def boosted_trees(training: Training) -> Fitted:
    """Histogram gradient boosting. Neighbouring gray values say much the same, so a split tries a fifth."""
    size = len(training.labels)
    large = size >= LARGE
    model = HistGradientBoostingClassifier(
        learning_rate=0.3 if large else 0.1,
        max_iter=30 if large else 150,
        max_leaf_nodes=31 if large else 15,
        min_samples_leaf=100 if large else int(np.clip(size // 10, 2, 20)),
        max_features=1.0 if large else 0.2,
        max_bins=31,
        # Stopping early would need a validation split, and scikit-learn's ignores patients.
        early_stopping=False,
        random_state=training.seed,
    )
    return Fitted(model.fit(training.features, training.labels).predict_proba)


def small_boosted_trees(training: Training) -> Fitted:
    """Shallow boosted trees for a handful of covariates. Missing values are a value of their own."""
    model = HistGradientBoostingClassifier(
        max_iter=60,
        max_depth=3,
        min_samples_leaf=int(np.clip(len(training.labels) // 10, 2, 20)),
        early_stopping=False,
        random_state=training.seed,
    )
    return Fitted(model.fit(training.features, training.labels).predict_proba)
