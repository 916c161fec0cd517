"""Lay out feature vectors in two dimensions."""

import warnings

import numpy as np
from numpy.typing import NDArray

NEIGHBOURS = 15
FEWEST_FOR_UMAP = 2 * NEIGHBOURS
"""With fewer images nearly all are each other's neighbours, and UMAP would draw noise."""

_COMPONENTS = 50


def embed(features: NDArray[np.float32], *, seed: int = 0) -> tuple[NDArray[np.float32], str]:
    """(images, 2) coordinates, and the method that gave them: UMAP, or PCA for a handful of images."""
    from sklearn.decomposition import PCA

    distinct, copy_of = np.unique(features, axis=0, return_inverse=True)
    if len(distinct) < 3:
        return np.column_stack([copy_of, np.zeros(len(copy_of))]).astype(np.float32), "PCA"
    reduced = PCA(min(_COMPONENTS, *distinct.shape), random_state=seed).fit_transform(distinct)
    if len(distinct) < FEWEST_FOR_UMAP:
        return reduced[copy_of, :2].astype(np.float32), "PCA"

    from sklearn.neighbors import NearestNeighbors
    from umap import UMAP

    # Exact neighbours in 50 dimensions spare UMAP the long compilation of its approximate search.
    distances, neighbours = (
        NearestNeighbors(n_neighbors=NEIGHBOURS, algorithm="brute").fit(reduced).kneighbors(reduced)
    )
    layout = UMAP(
        NEIGHBOURS,
        precomputed_knn=(neighbours, distances.astype(np.float32)),
        init="pca",
        random_state=seed,
        n_jobs=1,
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*knn_search_index.*")  # needed only to add points later
        warnings.filterwarnings(
            "ignore", message="compatibility_layout"
        )  # an option that older versions lack
        return layout.fit_transform(reduced)[copy_of].astype(np.float32), "UMAP"
