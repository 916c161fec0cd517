"""Bring stored pixels to 8-bit gray, as Burns et al. (2023) define it, and count them.

Pixels are counted at their own depth and the counts are then mapped. That gives exactly what
converting every pixel would, without touching the image a second time.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from cohortlens.imaging.counting import count_codes
from cohortlens.imaging.picture import Picture


@dataclass(frozen=True)
class GrayImage:
    """An image as unsigned codes, with the gray value and the number of pixels of each code."""

    codes: NDArray[Any]
    gray_of_code: NDArray[np.uint8]
    code_counts: NDArray[np.int64]

    def counts(self) -> NDArray[np.uint32]:
        """Count the pixels at each of the 256 gray values."""
        return np.bincount(self.gray_of_code, self.code_counts, minlength=256).astype(np.uint32)

    def pixels(self, *, step: int = 1) -> NDArray[np.uint8]:
        """Return the gray value of every `step`-th pixel."""
        return self.gray_of_code.take(self.codes[::step, ::step])


def to_gray(picture: Picture, *, device: str | None = None) -> GrayImage:
    """Work out the 8-bit gray values of a picture. Colour is reduced to its luma first."""
    pixels = picture.pixels
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    if pixels.itemsize > 2:
        codes = _scale(pixels, np.isfinite(pixels), picture)
        return GrayImage(codes, np.arange(256, dtype=np.uint8), count_codes(codes, device))
    codes = pixels.view(f"u{pixels.itemsize}")
    code_counts = count_codes(codes, device)
    if not picture.scaled:
        return GrayImage(codes, np.arange(256, dtype=np.uint8), code_counts)

    present = np.flatnonzero(code_counts)
    values = present.astype(codes.dtype).view(pixels.dtype)
    gray_of_code = np.zeros(len(code_counts), np.uint8)
    gray_of_code[present] = _scale(values, np.ones(len(values), bool), picture)
    return GrayImage(codes, gray_of_code, code_counts)


def _scale(stored: NDArray[Any], valid: NDArray[np.bool_], picture: Picture) -> NDArray[np.uint8]:
    """Apply floor(v / max * 255) after inversion. Padding becomes 0 and is no part of `max`."""
    if picture.bits_stored is not None:
        unused = 8 * stored.itemsize - picture.bits_stored
        stored = (stored << unused) >> unused  # Drops overlay bits and extends the sign.
    if picture.padding is not None:
        valid = valid & ((stored < picture.padding[0]) | (stored > picture.padding[1]))
    gray = np.zeros(stored.shape, np.uint8)
    values = stored[valid].astype(np.float64)
    if values.size:
        values = np.maximum(values.max() - values if picture.inverted else values, 0)
        if (brightest := values.max()) > 0:
            gray[valid] = np.floor(values / brightest * 255)
    return gray
