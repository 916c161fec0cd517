"""sRGB and CIELAB under D65, by the formulae of IEC 61966-2-1 and CIE 15.

OpenCV's conversion interpolates in a coarse table, which is too rough for a median.
"""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from torch import Tensor

_TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
_TO_RELATIVE_XYZ = _TO_XYZ / np.array([[0.95047], [1.0], [1.08883]])
_TO_LAB = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]], np.float32)
_LAB_OFFSET = np.array([16, 0, 0], np.float32)
_KNEE = 6 / 29

_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS > 0.04045, ((_LEVELS + 0.055) / 1.055) ** 2.4, _LEVELS / 12.92)


def rgb_to_lab(pixels: "Tensor") -> "Tensor":
    """Turn (pixels, 3) uint8 sRGB into (3, pixels): L in 0-100, a and b, on the pixels' device."""
    import torch

    linear, to_xyz, to_lab, offset = (
        torch.as_tensor(constant, dtype=torch.float32, device=pixels.device)
        for constant in (_LINEAR, _TO_RELATIVE_XYZ, _TO_LAB, _LAB_OFFSET)
    )
    xyz = to_xyz @ linear.index_select(0, pixels.flatten().int()).view(-1, 3).T
    # The cube root by way of the logarithm, which is several times quicker than a power.
    curved = torch.where(xyz > _KNEE**3, (xyz.log() / 3).exp(), xyz / (3 * _KNEE**2) + 4 / 29)
    return to_lab @ curved - offset[:, None]


def lab_to_rgb(lab: ArrayLike) -> NDArray[np.uint8]:
    """Turn (..., 3) L, a, b into sRGB, clipping colours that a screen cannot show."""
    curved = (np.asarray(lab, np.float64) + _LAB_OFFSET) @ np.linalg.inv(_TO_LAB).T
    xyz = np.where(curved > _KNEE, curved**3, 3 * _KNEE**2 * (curved - 4 / 29))
    linear = (xyz @ np.linalg.inv(_TO_RELATIVE_XYZ).T).clip(0, 1)
    levels = np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)
    return np.asarray(np.round(255 * levels), np.uint8)


def lab_to_hex(lab: ArrayLike) -> list[str]:
    """Write (colours, 3) L, a, b as `#rrggbb`."""
    return [f"#{red:02x}{green:02x}{blue:02x}" for red, green, blue in lab_to_rgb(lab).tolist()]
