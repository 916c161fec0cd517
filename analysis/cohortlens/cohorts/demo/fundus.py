"""The demo's adult fundus photographs. docs/demo.md lists what is planted in them."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from cohortlens.cohorts.demo import canvas
from cohortlens.cohorts.demo.canvas import Floats
from cohortlens.cohorts.demo.places import IMAGES
from cohortlens.cohorts.demo.retina import aperture, photograph, retina_detail
from cohortlens.progress import Progress

SIDE = 480
PATIENTS_PER_GROUP = 30
GROUP_PIGMENT = {"Group A": 0.25, "Group B": 0.5, "Group C": 0.75}
"""Each group's mean place between the two colours below."""
LEAST_PIGMENT, MOST_PIGMENT = np.array([60.0, 40.0, 50.0]), np.array([34.0, 13.0, 19.0])
DISC_CHROMA = np.array([16, 45], np.float32)
CAMERA_TINT = {"Camera 1": (0, 0, 0), "Camera 2": (3, -2, 2)}
REPEATED_EYES = 24
COLUMNS = ["image", "patient", "eye", "group", "sex", "age", "device", "retinopathy"]


def write_fundi(folder: Path, *, seed: int, progress: Progress) -> None:
    """Write both eyes of each patient, some of them twice, with their table."""
    table = _plan(np.random.default_rng(seed))
    canvas.draw_all(table, partial(_draw, retina_detail()), folder / IMAGES, progress)
    table[COLUMNS].to_csv(folder / IMAGES / "patients.csv", index=False)


def _plan(rng: np.random.Generator) -> pd.DataFrame:
    groups = rng.permutation(np.repeat(list(GROUP_PIGMENT), PATIENTS_PER_GROUP))
    size = len(groups)
    patients = pd.DataFrame(
        {
            "patient": [f"F{number:03}" for number in range(1, size + 1)],
            "group": groups,
            "sex": rng.choice(["female", "male"], size),
            "age": rng.normal(57, 13, size).clip(25, 88).round().astype(int),
            "retinopathy": (rng.random(size) < 0.4).astype(int),
            "pigment": pd.Series(groups).map(GROUP_PIGMENT) + rng.normal(0, 0.11, size),
            "hue": rng.normal(0, 1.8, size),
        }
    )
    # Alternating within each group keeps the camera apart from the group.
    patients["device"] = np.array(list(CAMERA_TINT))[patients.groupby("group").cumcount() % len(CAMERA_TINT)]
    eyes = patients.merge(pd.DataFrame({"eye": ["left", "right"]}), how="cross")
    eyes["pigment"] += rng.normal(0, 0.045, len(eyes))
    eyes["eye_seed"] = rng.integers(2**31, size=len(eyes))
    table = pd.concat([eyes.assign(shot=1), eyes.sample(REPEATED_EYES, random_state=rng).assign(shot=2)])
    return table.assign(
        image=table["patient"] + "_" + table["eye"] + "_" + table["shot"].astype(str) + ".jpg",
        image_seed=rng.integers(2**31, size=len(table)),
        hazy=rng.random(len(table)) < 0.04,
    ).reset_index(drop=True)


def _draw(detail: Floats, row: pd.Series) -> Floats:
    eye, shot = np.random.default_rng(row["eye_seed"]), np.random.default_rng(row["image_seed"])
    across, down = canvas.coordinates(SIDE)
    x, y = canvas.pose(
        across if row["eye"] == "left" else -across,
        down * float(eye.choice([-1, 1])),
        degrees=eye.normal(0, 6) + shot.normal(0, 3),
        zoom=[eye.uniform(1.04, 1.18)] * 2,
        shift=(shot.normal(0, 0.04, 2) - [0.1, 0]).tolist(),
    )
    x, y = (
        axis + 0.028 * canvas.clouds(eye, SIDE, 5) + 0.008 * canvas.clouds(eye, SIDE, 12) for axis in (x, y)
    )
    pigment = row["pigment"] + shot.normal(0, 0.015)
    colour = LEAST_PIGMENT + pigment * (MOST_PIGMENT - LEAST_PIGMENT) + row["hue"] * np.array([0, 1, -1])
    colour += CAMERA_TINT[row["device"]]
    structure = canvas.look_up(detail, x, y)
    lab = structure * np.array([1.05, colour[1] / 55, 0.8], np.float32) + colour.astype(np.float32)
    # The disc has no pigment, so it keeps its colour in every eye.
    lab[..., 1:] += ((structure[..., :1] - 6) / 18).clip(0, 0.8) * (DISC_CHROMA - lab[..., 1:])
    lab[..., 0] += 0.45 * canvas.clouds(eye, SIDE, 40) + 0.8 * canvas.clouds(eye, SIDE, 8)
    if row["retinopathy"]:
        lab += _spots(eye, 16, (-13, -2, -8)) + _spots(eye, 14, (20, -10, 14))
    if row["hazy"]:
        lab = 0.7 * canvas.blur(lab, 7) + 0.3 * np.array([62, 8, 18], np.float32)
    light = aperture(across, down, vignette=shot.uniform(0.12, 0.35)) * (
        1 + 0.035 * canvas.clouds(shot, SIDE, 3)
    )
    return photograph(lab, light, shot)


def _spots(rng: np.random.Generator, count: int, colour: tuple[float, float, float]) -> Floats:
    """A cluster of small dots near the macula, as a CIELAB difference."""
    mask = np.zeros((SIDE, SIDE), np.float32)
    for column, row in rng.normal(rng.normal(SIDE / 2, 30, 2), SIDE / 9, (count, 2)).astype(int).tolist():
        axes = rng.integers(1, 5, 2).tolist()
        cv2.ellipse(
            mask, (column, row), axes, rng.uniform(0, 180), 0, 360, (rng.uniform(0.5, 1),), cv2.FILLED
        )
    return canvas.blur(mask, 1.1)[..., None] * np.array(colour, np.float32)
