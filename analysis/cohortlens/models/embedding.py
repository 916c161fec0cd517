"""Lay out feature vectors in two dimensions."""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import NDArray

NEIGHBOURS = 15
FEWEST_FOR_UMAP = 2 * NEIGHBOURS
"""With fewer images nearly all are each other's neighbours, and UMAP would draw noise."""

_COMPONENTS = 50
_MOST_EXACT_ON_CPU = 100_000
"""Exact search spares UMAP the long compilation of its approximate one, but its time grows as the square."""


def embed(features: NDArray[np.float32], *, seed: int = 0) -> tuple[NDArray[np.float32], str]:
    """(images, 2) coordinates, and the method that gave them: UMAP, or PCA for a handful of images."""
    from sklearn.decomposition import PCA

    copy_of = pd.factorize(np.array([row.tobytes() for row in features], dtype=object))[0]
    distinct = features[np.unique(copy_of, return_index=True)[1]]
    if len(distinct) < 3:
        return np.column_stack([copy_of, np.zeros(len(copy_of))]).astype(np.float32), "PCA"
    reduced = PCA(min(_COMPONENTS, *distinct.shape), random_state=seed).fit_transform(distinct)
    if len(distinct) < FEWEST_FOR_UMAP:
        return reduced[copy_of, :2].astype(np.float32), "PCA"

    from umap import UMAP

    from cohortlens.models.device import choose_device
    from cohortlens.models.neighbours import nearest_neighbours

    exact = len(distinct) <= _MOST_EXACT_ON_CPU or choose_device().type != "cpu"
    neighbours = nearest_neighbours(reduced, NEIGHBOURS) if exact else (None, None, None)
    layout = UMAP(NEIGHBOURS, precomputed_knn=neighbours, init="pca", random_state=seed, n_jobs=1)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*knn_search_index.*")  # needed only to add points later
        warnings.filterwarnings(
            "ignore", message="compatibility_layout"
        )  # an option that older versions lack
        return layout.fit_transform(reduced)[copy_of].astype(np.float32), "UMAP"
