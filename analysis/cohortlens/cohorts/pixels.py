"""Read the images of a sample, for the studies that need more than the stored measurements."""

import numpy as np
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import InputError, UnusableImage
from cohortlens.imaging.decode import read_gray, read_rgb


def require_images(sample: Sample) -> None:
    """Refuse cohorts that were imported from a table of measurements."""
    if bare := [cohort.name for cohort in sample.cohorts if not cohort.has_images]:
        raise InputError(
            f"{bare[0]!r} was imported without its images, and networks need the images themselves."
        )


def read_pixels(sample: Sample, position: int, *, at_least: int | None = None) -> NDArray[np.uint8]:
    """An x-ray as (h, w) gray, or a photograph as (h, w, 3) RGB that may be reduced to `at_least` pixels."""
    cohort, row = sample.locate(position)
    try:
        path = cohort.path(row)
        return read_gray(path) if cohort.kind == "xray" else read_rgb(path, at_least=at_least)
    except (UnusableImage, OSError) as error:
        raise InputError(
            f"{cohort.rows['image'].iat[row]} of {cohort.name!r} can no longer be read ({error}). "
            "If its folder has moved or changed, import the cohort again."
        ) from error
