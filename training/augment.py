"""Random patches of fundus photographs, as another camera and another eye might give them."""

import cv2
import numpy as np
from examples import Layers
from numpy.typing import NDArray


def random_patch(layers: Layers, rng: np.random.Generator, *, size: int, patch: int) -> NDArray[np.float32]:
    """Cut (5, patch, patch) in 0-1 from an example's layers, with the field about `size` px wide."""
    stored = len(layers.rgb)
    zoom = size / stored * np.exp(rng.uniform(-0.3, 0.25))
    reach = max(0.5 - 0.35 * patch / size, 0.15)
    radius, direction = reach * np.sqrt(rng.random()), rng.uniform(0, 2 * np.pi)
    centre = stored * (0.5 + radius * np.array([np.cos(direction), np.sin(direction)]))
    warp = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), zoom)
    warp[0] *= rng.choice([-1, 1]) * rng.uniform(0.93, 1.07)
    warp[:, 2] = patch / 2 - warp[:, :2] @ centre
    rgb, marks = (
        cv2.warpAffine(part, warp, (patch, patch)).astype(np.float32) / 255
        for part in (layers.rgb, layers.marks)
    )
    planes = np.concatenate([_recolour(rgb, rng), marks.transpose(2, 0, 1)])
    planes[3] = planes[3] > 0.99
    planes[4] *= planes[3]
    return planes


def _recolour(rgb: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
    """Change focus, colour balance, tone, lighting, haze and noise; return (3, h, w)."""
    side = len(rgb)
    if rng.random() < 0.3:
        rgb = np.asarray(cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.4, 1.3)), np.float32)
    planes = np.ascontiguousarray(rgb.transpose(2, 0, 1))

    def per_channel(spread: float, shared: float) -> NDArray[np.float32]:
        return np.exp(rng.normal(0, spread, (3, 1, 1)) + rng.normal(0, shared)).astype(np.float32)

    mixing = np.eye(3) + rng.normal(0, 0.08, (3, 3))
    planes = np.tensordot(mixing.astype(np.float32), planes, axes=1).clip(1e-4, 1)
    planes = planes ** per_channel(0.12, 0.22) * per_channel(0.25, 0.3)
    lighting = cv2.resize(
        rng.normal(0, 0.18, (4, 4)).astype(np.float32), (side, side), interpolation=cv2.INTER_CUBIC
    )
    planes *= np.exp(lighting)
    if rng.random() < 0.35:
        haze = rng.uniform(0, 0.55)
        planes = (1 - haze) * planes + haze * float(planes.mean()) * per_channel(0.2, 0.3)
    if rng.random() < 0.5:
        planes += rng.uniform(0, 0.012) * rng.standard_normal((side, side), dtype=np.float32)
    return np.asarray(np.round(planes.clip(0, 1) * 255) / 255, np.float32)
