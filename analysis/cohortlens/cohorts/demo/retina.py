"""One photograph of a retina, prepared so that it can be moved about and given any colour."""

import cv2
import numpy as np

from cohortlens.cohorts.demo import canvas
from cohortlens.cohorts.demo.canvas import Floats
from cohortlens.imaging.decode import read_rgb

DISC = (-0.69, -0.07)
"""Where the optic disc lies in the source, which is a left eye."""

_SIDE = 640
_FIELD_RADIUS = 0.965


def retina_detail() -> Floats:
    """CIELAB differences from the photograph's median colour, with the retina mirrored into the corners."""
    rgb = canvas.resize(read_rgb(canvas.installed_file("scikit-image", "skimage/data/retina.jpg")), _SIDE)
    x, y = canvas.coordinates(_SIDE)
    radius = np.hypot(x, y).clip(1e-6)
    folded = np.minimum(radius, 2 * _FIELD_RADIUS - radius) / radius
    lab = cv2.cvtColor(canvas.look_up(rgb, x * folded, y * folded) / 255, cv2.COLOR_RGB2Lab)
    return np.asarray(lab - np.median(lab, axis=(0, 1)), np.float32)


def photograph(lab: Floats, light: Floats, rng: np.random.Generator) -> Floats:
    """RGB from 0 to 255 of a CIELAB scene under uneven light, with a sensor's noise. No light is black."""
    rgb = 255 * np.asarray(cv2.cvtColor(np.asarray(lab, np.float32), cv2.COLOR_Lab2RGB), np.float32)
    noise = rng.standard_normal((*light.shape, 1), dtype=np.float32)
    return np.asarray((rgb + 1.2 * noise) * light[..., None], np.float32)


def aperture(x: Floats, y: Floats, *, vignette: float) -> Floats:
    """The light through a round field, dimmer by `vignette` at its rim."""
    radius = np.hypot(x, y)
    return np.asarray((1 - vignette * radius**3) * ((0.98 - radius) * len(x) / 3).clip(0, 1), np.float32)
