"""Recognise cohorts that were published histogram-equalised, as MIMIC-CXR-JPG and CheXpert are."""

import numpy as np
from numpy.typing import NDArray

_IMAGES_CHECKED = 2000
# The flattest of 1,648 unprocessed NIH x-rays is at 0.019, and their median at 0.096.
_EQUALISED_BELOW = 0.018


def distance_from_flat(counts: NDArray[np.uint32]) -> NDArray[np.float64]:
    """Say how far, on average, each image's gray values are from their own rank, from 0 to 1.

    Equalising sets every gray value to its rank. That still shows when ties leave gaps in the
    histogram, or when resizing and JPEG have smoothed it. Black is left out, as padding.
    """
    exposed = counts[:, 1:].astype(np.float64)
    shares = exposed / exposed.sum(axis=1, keepdims=True).clip(min=1)
    distances = np.abs(shares.cumsum(axis=1) - np.arange(1, 256) / 255)
    return np.asarray((distances * shares).sum(axis=1))


def is_equalised(counts: NDArray[np.uint32], rows: NDArray[np.intp]) -> bool:
    """Tell whether most of these rows of (images, 256) counts are flat."""
    checked = rows[:: max(1, len(rows) // _IMAGES_CHECKED)]
    return bool(len(checked) and np.median(distance_from_flat(counts[checked])) < _EQUALISED_BELOW)
