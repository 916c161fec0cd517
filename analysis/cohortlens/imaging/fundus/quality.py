"""Measure what decides whether a photograph can be scored. `gate` sets the limits.

The vessel measures are ratios within the green channel, so a dark fundus is not marked down.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

_BLACK = 24
_WHITE = 253


@dataclass(frozen=True)
class Quality:
    """Shares are of the field, in 0-1. docs/pigment.md defines each measure."""

    black_share: float
    clipped_share: float
    fundus_hue_share: float
    roughness: float
    rimless_roughness: float
    vessel_visibility: float
    vessel_reach: float
    sharpness: float


def measure_quality(
    rgb: NDArray[np.uint8], inside: NDArray[np.bool_], vessels: NDArray[np.bool_], *, circular: bool
) -> Quality:
    """Measure the field's square at the vessel network's size."""
    core = _clear_of_rim(inside, 6)
    red, green, blue = rgb[::2, ::2][core[::2, ::2]].T.astype(np.int16)
    brightest = np.maximum(np.maximum(red, green), blue)

    plane = rgb[..., 1].astype(np.float32)
    fine, coarse = (cv2.GaussianBlur(plane, (0, 0), sigma) for sigma in (0.8, 2.4))
    filled = cv2.morphologyEx(fine, cv2.MORPH_CLOSE, np.ones((11, 11), np.uint8))
    depth = (filled - fine) / (filled + 8)
    # On a featureless patch the network can trace the steps between gray levels, which are no darker.
    seen = vessels & core & (filled - fine >= 1)
    distance = cv2.distanceTransform((~seen).astype(np.uint8), cv2.DIST_L2, 3)
    edges = core & (distance <= 2)
    roughness = _roughness(rgb, inside)
    return Quality(
        black_share=float(np.mean(brightest <= _BLACK)),
        clipped_share=float(np.mean(brightest >= _WHITE)),
        fundus_hue_share=float(np.mean(red > blue + 2)),
        roughness=roughness,
        rimless_roughness=0.0 if circular else roughness,
        vessel_visibility=float(100 * depth[seen].sum() / core.sum()),
        vessel_reach=float(np.mean(distance[core] <= len(rgb) / 14)),
        sharpness=_slope(fine, edges) / max(_slope(coarse, edges), 1e-6),
    )


def _roughness(rgb: NDArray[np.uint8], inside: NDArray[np.bool_]) -> float:
    """Mean local contrast of the red channel, in percent. A fundus is smooth in red; most things are not."""
    half = (len(rgb) // 2,) * 2
    red = np.log(cv2.resize(rgb[..., 0], half, interpolation=cv2.INTER_AREA).astype(np.float32) + 40)
    fine = cv2.GaussianBlur(red, (0, 0), 1)
    core = _clear_of_rim(inside[::2, ::2], 7)
    return 100 * float(np.abs(fine - cv2.GaussianBlur(red, (0, 0), 3))[core].mean())


def _clear_of_rim(inside: NDArray[np.bool_], margin: int) -> NDArray[np.bool_]:
    square = np.ones((2 * margin + 1,) * 2, np.uint8)
    core = cv2.erode(inside.astype(np.uint8), square, borderValue=(0,)).astype(bool)
    return core if core.any() else inside


def _slope(plane: cv2.typing.MatLike, where: NDArray[np.bool_]) -> float:
    across, down = (cv2.Sobel(plane, cv2.CV_32F, dx, 1 - dx)[where] for dx in (1, 0))
    return float(np.hypot(across, down).sum())
