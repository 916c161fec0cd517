"""Percent per image (PPI): a histogram with the image's size taken out."""

import numpy as np
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import InputError

GRAYS = np.arange(1, 256)
"""The gray value of each PPI column."""

_BLOCK_ROWS = 4096


def percent_per_image(counts: NDArray[np.uint32]) -> NDArray[np.float64]:
    """Turn (images, 256) pixel counts into (images, 255) percentages of gray values 1-255.

    Value 0 is left out because it mostly records padding from rotation (Burns et al. 2023).
    An image with nothing but value 0 gives a row of zeros.
    """
    percent = counts[:, 1:].astype(np.float64)
    percent *= 100 / np.maximum(percent.sum(axis=1, keepdims=True), 1)
    return percent


def sample_ppi(sample: Sample, positions: NDArray[np.intp]) -> NDArray[np.float64]:
    """The PPI of some images of a sample, read in blocks so that their counts are never all in memory."""
    percent = np.empty((len(positions), len(GRAYS)))
    for start in range(0, len(positions), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        percent[block] = percent_per_image(sample.counts(positions[block]))
    return percent


def range_shares(sample: Sample, positions: NDArray[np.intp], gray: tuple[int, int]) -> NDArray[np.float64]:
    """The percentage of each image's pixels that lies in a gray range."""
    blocks = np.array_split(positions, len(positions) // _BLOCK_ROWS + 1)
    return np.concatenate([sample_ppi(sample, block)[:, gray_columns(*gray)].sum(axis=1) for block in blocks])


def gray_columns(low: int, high: int) -> slice:
    """The PPI columns of a gray range, both ends included."""
    if not (0 <= low <= high <= 255 and high >= 1):
        raise InputError(f"The gray range {low}..{high} is not within 1..255, lowest value first.")
    return slice(max(low, 1) - 1, high)
