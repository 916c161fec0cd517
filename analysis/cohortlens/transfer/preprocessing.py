"""Turn an image into what the networks see (Chen et al. 2021, Figure 1)."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.pixels import read_pixels, require_images
from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.tables.matching import AMBIGUOUS, match_images
from cohortlens.errors import InputError

SIDE = 224
# The paper gives no parameters for these steps.
CLAHE_CLIP = 2.0
CLAHE_TILES = (8, 8)
WIENER_WINDOW = (3, 3)

Pixels = NDArray[np.uint8]


@dataclass(frozen=True)
class Step:
    """An image after one step of preprocessing."""

    name: str
    pixels: Pixels


@dataclass(frozen=True)
class Preprocessing:
    """One image of a sample, at each step from the file to the network's input."""

    position: int
    steps: tuple[Step, ...]


def equalise(channel: Pixels) -> Pixels:
    """Contrast-limited adaptive histogram equalisation of one channel."""
    return np.asarray(cv2.createCLAHE(CLAHE_CLIP, CLAHE_TILES).apply(np.ascontiguousarray(channel)), np.uint8)


def wiener(channel: Pixels) -> Pixels:
    """SciPy's adaptive Wiener filter, without its division by zero on a flat black border."""
    values = channel.astype(np.float32)
    mean = cv2.blur(values, WIENER_WINDOW, borderType=cv2.BORDER_CONSTANT)
    variance = cv2.blur(values * values, WIENER_WINDOW, borderType=cv2.BORDER_CONSTANT) - mean * mean
    noise = max(float(variance.mean()), 1e-6)
    gain = 1 - noise / np.maximum(variance, noise)
    return np.asarray(np.rint(mean + gain * (values - mean)), np.uint8)


def shrink(channel: Pixels) -> Pixels:
    """Resize to the network's square."""
    return np.asarray(cv2.resize(channel, (SIDE, SIDE), interpolation=cv2.INTER_AREA), np.uint8)


def prepare_photograph(rgb: Pixels) -> Pixels:
    """CLAHE, green channel, Wiener filter, resize. CLAHE treats channels apart, so only green needs it."""
    return shrink(wiener(equalise(rgb[..., 1])))


def network_inputs(sample: Sample, positions: Sequence[int] | NDArray[np.intp]) -> Pixels:
    """(images, 224, 224) inputs for the images at `positions`. X-rays are only resized."""

    def prepare(position: int) -> Pixels:
        pixels = read_pixels(sample, position, at_least=2 * SIDE)
        return shrink(pixels) if pixels.ndim == 2 else prepare_photograph(pixels)

    with ThreadPoolExecutor(cv2.getNumberOfCPUs()) as threads:
        return np.stack(list(threads.map(prepare, positions)))


def find_image(sample: Sample, name: str) -> int:
    """The position of the image with this path or file name."""
    position = match_images(pd.Series([name], dtype="str"), sample.rows["image"])[0]
    if position < 0:
        problem = "Several selected images are" if position == AMBIGUOUS else "No selected image is"
        raise InputError(f"{problem} called {name!r}. Give its path within the cohort, or select one cohort.")
    return int(position)


def preprocessing_steps(sample: Sample, position: int = 0) -> Preprocessing:
    """Show each step on one image."""
    require_images(sample)
    steps = [Step("Original", read_pixels(sample, position, at_least=2 * SIDE))]
    if steps[0].pixels.ndim == 3:
        steps.append(
            Step("CLAHE", np.dstack([equalise(steps[0].pixels[..., channel]) for channel in range(3)]))
        )
        steps.append(Step("Green channel", steps[-1].pixels[..., 1]))
        steps.append(Step("Wiener filter", wiener(steps[-1].pixels)))
    steps.append(Step(f"{SIDE} × {SIDE}", shrink(steps[-1].pixels)))
    return Preprocessing(position, tuple(steps))
