"""The demo's wide-field infant photographs, from two cameras. docs/demo.md lists what is planted in them."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from cohortlens.cohorts.demo import canvas
from cohortlens.cohorts.demo.canvas import Floats
from cohortlens.cohorts.demo.places import IMAGES
from cohortlens.cohorts.demo.retina import DISC, aperture, photograph, retina_detail
from cohortlens.progress import Progress

SIDE = 448
INFANTS = 60
COLUMNS = ["image", "patient", "eye", "sex", "device", "stage"]


@dataclass(frozen=True)
class Camera:
    """How a camera renders the same eye. Colours are CIELAB."""

    name: str
    prefix: str
    near_disc: tuple[float, float, float]
    periphery: tuple[float, float, float]
    contrast: float
    ridge: tuple[float, float]
    """The least and the most lightness that a ridge adds."""
    grain: float
    """Noise in lightness, from a small sensor."""
    softness: float
    vignette: float
    cropped_rows: int
    """Cut from the top and the bottom, as a 4:3 sensor does."""


CAMERAS = (
    Camera(
        "Camera 1",
        "A",
        (54, 30, 50),
        (47, 3, 30),
        contrast=1.0,
        ridge=(4, 12),
        grain=0.0,
        softness=0.6,
        vignette=0.5,
        cropped_rows=40,
    ),
    Camera(
        "Camera 2",
        "B",
        (70, 17, 42),
        (63, -6, 29),
        contrast=0.7,
        ridge=(1.5, 5),
        grain=0.7,
        softness=1.3,
        vignette=0.2,
        cropped_rows=0,
    ),
)


def write_infants(folder: Path, *, camera: Camera, seed: int, progress: Progress) -> None:
    """Write both eyes of each infant as one camera sees them, with their table."""
    rng = np.random.default_rng(seed)
    infants = pd.DataFrame(
        {
            "patient": [f"{camera.prefix}{number:03}" for number in range(1, INFANTS + 1)],
            "sex": rng.choice(["female", "male"], INFANTS),
            "device": camera.name,
            "stage": rng.permutation(np.arange(INFANTS) < 0.45 * INFANTS).astype(int),
        }
    )
    table = infants.merge(pd.DataFrame({"eye": ["left", "right"]}), how="cross")
    table["image"] = table["patient"] + "_" + table["eye"] + ".jpg"
    table["image_seed"] = rng.integers(2**31, size=len(table))
    detail = retina_detail()
    # Only the fine structure: an infant has no dark macula yet.
    canvas.draw_all(
        table, partial(_draw, detail - canvas.blur(detail, 30), camera), folder / IMAGES, progress
    )
    table[COLUMNS].to_csv(folder / IMAGES / "patients.csv", index=False)


def _draw(detail: Floats, camera: Camera, row: pd.Series) -> Floats:
    rng = np.random.default_rng(row["image_seed"])
    across, down = canvas.coordinates(SIDE)
    x, y = canvas.pose(
        across if row["eye"] == "left" else -across,
        down * float(rng.choice([-1, 1])),
        degrees=rng.normal(0, 14),
        zoom=[rng.uniform(0.66, 0.76)] * 2,
        shift=rng.normal([0.3, 0], 0.07).tolist(),
    )
    x, y = (
        axis + 0.04 * canvas.clouds(rng, SIDE, 5) + 0.008 * canvas.clouds(rng, SIDE, 14) for axis in (x, y)
    )
    from_disc = np.hypot(x - DISC[0], y - DISC[1])
    past_edge = from_disc - rng.uniform(1.45, 1.7) + 0.012 * canvas.clouds(rng, SIDE, 16)

    outward = expit(3 * (from_disc - rng.uniform(0.7, 1.2)) + 0.4 * canvas.clouds(rng, SIDE, 4))[..., None]
    tint = rng.normal(0, [3, 2.5, 3])
    near, far = (np.asarray(colour + tint, np.float32) for colour in (camera.near_disc, camera.periphery))
    vessels = expit(-7 * past_edge) * expit(12 * (x + 0.98))
    structure = canvas.look_up(detail, x, y) * vessels[..., None]
    structure[..., 0] += 0.5 * canvas.clouds(rng, SIDE, 24)
    if row["stage"]:
        ridge = np.exp(-((past_edge / rng.uniform(0.018, 0.035)) ** 2)) * (
            1 + 0.2 * canvas.clouds(rng, SIDE, 9)
        )
        lift = rng.uniform(*camera.ridge) * (ridge + 0.2 * expit(40 * past_edge))
        structure += lift[..., None] * np.array([1, -0.1, 0], np.float32)
    lab = near + outward * (far - near) + camera.contrast * canvas.blur(structure, camera.softness)
    lab[..., 0] += camera.grain * canvas.clouds(rng, SIDE, SIDE // 3)
    light = aperture(across, down, vignette=camera.vignette) * (1 + 0.05 * canvas.clouds(rng, SIDE, 3))
    return photograph(lab, light, rng)[camera.cropped_rows : SIDE - camera.cropped_rows]
