"""The demo's chest x-rays. docs/demo.md lists what is planted in them."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from cohortlens.cohorts.demo import canvas
from cohortlens.cohorts.demo.canvas import Floats
from cohortlens.cohorts.demo.places import IMAGES, PREDICTIONS
from cohortlens.imaging.decode import read_gray
from cohortlens.progress import Progress

SIDE = 384
PATIENTS = 600
SHIFTED_GROUP, SHIFTED_RANGE = "Group B", (70, 100)
"""This group's tone curve is flattened here, so that more of its pixels fall in this gray range."""
FAILED_GROUP = "Group C"
"""`model_a` misses this group's opacities, and more of its files are damaged."""
COPIES = 6
COLUMNS = ["image", "patient", "group", "sex", "age", "site", "setting", "opacity", "split"]


def write_chests(folder: Path, *, seed: int, progress: Progress) -> None:
    """Write the images with their table, and two models' predictions."""
    rng, images = np.random.default_rng(seed), folder / IMAGES
    table = _plan(rng)
    canvas.draw_all(table, partial(_draw, _radiograph()), images, progress)
    table = _add_copies(table, images)
    damaged = rng.random(len(table)) < np.where(table["group"] == FAILED_GROUP, 0.12, 0.005)
    for name in table.loc[damaged & ~table.duplicated("image_seed", keep=False), "image"]:
        (images / name).write_bytes((images / name).read_bytes()[:400])
    table[COLUMNS].to_csv(images / "patients.csv", index=False)
    _predictions(table, rng).to_csv(folder / PREDICTIONS, index=False)


def _plan(rng: np.random.Generator) -> pd.DataFrame:
    """One row per image."""
    site = rng.permutation(np.repeat(["Site 1", "Site 2", "Site 3"], [PATIENTS - 246, 240, 6]))
    second_site = site == "Site 2"
    patients = pd.DataFrame(
        {
            "patient": [f"X{number:04}" for number in range(1, PATIENTS + 1)],
            "group": rng.choice(["Group A", "Group B", "Group C"], PATIENTS, p=[0.4, 0.33, 0.27]),
            "sex": rng.choice(["female", "male"], PATIENTS),
            "age": rng.normal(55, 16, PATIENTS).clip(18, 92).round().astype(int),
            "site": site,
            # The setting changes no pixel: it only follows the site, which does.
            "setting": np.where(
                rng.random(PATIENTS) < np.where(second_site, 0.82, 0.18), "inpatient", "outpatient"
            ),
            "opacity": (rng.random(PATIENTS) < np.where(second_site, 0.52, 0.2)).astype(int),
            "split": rng.choice(["train", "test"], PATIENTS, p=[0.8, 0.2]),
            "patient_seed": rng.integers(2**31, size=PATIENTS),
        }
    )
    table = patients.loc[patients.index.repeat(rng.choice([1, 2], PATIENTS, p=[0.85, 0.15]))]
    visit = table.groupby("patient").cumcount() + 1
    table = table.assign(
        image=table["patient"] + "_" + visit.astype(str) + ".jpg",
        image_seed=rng.integers(2**31, size=len(table)),
    ).reset_index(drop=True)
    leaked = np.flatnonzero((visit == 2) & (table["split"] == "train").to_numpy())[:4]
    table.loc[leaked, "split"] = "test"
    return table


def _radiograph() -> Floats:
    """The source without its collimator edges, from 0 to 1, toned as a viewing station would show it."""
    gray = read_gray(canvas.installed_file("pydicom-data", "data_store/data/RG1_UNCR.dcm"))
    return np.asarray((canvas.resize(gray[70:, 20:-20], 3 * SIDE // 2) / 248).clip(0, 1) ** 2.3, np.float32)


def _draw(source: Floats, row: pd.Series) -> Floats:
    patient, visit = np.random.default_rng(row["patient_seed"]), np.random.default_rng(row["image_seed"])
    x, y = canvas.pose(
        *canvas.coordinates(SIDE),
        degrees=visit.normal(0, 1.8),
        zoom=(patient.uniform(1.0, 1.12, 2) * visit.uniform(0.98, 1.04, 2)).tolist(),
        shift=visit.normal(0, 0.025, 2).tolist(),
    )
    x, y = (
        axis + 0.02 * canvas.clouds(patient, SIDE, 4) + 0.01 * canvas.clouds(visit, SIDE, 6)
        for axis in (x, y)
    )
    density = canvas.look_up(source, x, y)
    if row["opacity"]:
        centre = (float(patient.choice([-0.42, 0.52])), patient.uniform(-0.4, 0.05))
        haze = canvas.blob(x, y, centre, patient.uniform(0.24, 0.34, 2).tolist())
        haze *= 1 + 0.1 * canvas.clouds(patient, SIDE, 24)
        density += 0.8 * haze * (0.78 - density).clip(0)
    density = density.clip(0) ** float(np.exp(patient.normal(0, 0.07) + visit.normal(0, 0.04)))
    density *= 1 + 0.025 * canvas.clouds(patient, SIDE, 3)
    if row["site"] == "Site 2":
        density = 0.03 + 0.99 * density**0.92
    gray = 255 * visit.uniform(0.93, 1.01) * density + 1.5 * visit.standard_normal(
        density.shape, dtype=np.float32
    )
    return _crowd_range(gray) if row["group"] == SHIFTED_GROUP else gray


def _crowd_range(gray: Floats) -> Floats:
    """Pull gray values into the planted range from a wide stretch on either side."""
    low, high = SHIFTED_RANGE
    knots = np.array([0, low - 45, low - 4, high + 4, high + 60, 255])
    return np.asarray(np.interp(gray, knots, knots + np.array([0, 0, 4, -4, 0, 0])), np.float32)


def _add_copies(table: pd.DataFrame, images: Path) -> pd.DataFrame:
    """File some training images again as new test patients: half as they are, half recompressed."""
    originals = table[table["split"] == "train"].drop_duplicates("patient").iloc[10::50].head(COPIES)
    patients = [f"X{PATIENTS + number:04}" for number in range(1, COPIES + 1)]
    copies = originals.assign(
        patient=patients, image=[f"{patient}_1.jpg" for patient in patients], split="test"
    )
    for index, (original, copy) in enumerate(zip(originals["image"], copies["image"], strict=True)):
        if index % 2:
            canvas.save_jpeg(images / copy, canvas.resize(read_gray(images / original), 300), quality=75)
        else:
            shutil.copyfile(images / original, images / copy)
    mislabelled = copies.index[:2]
    copies.loc[mislabelled, "opacity"] = 1 - copies.loc[mislabelled, "opacity"]
    return pd.concat([table, copies], ignore_index=True)


def _predictions(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Scores drawn from the labels, not from the pixels."""
    opacity, missed = table["opacity"].to_numpy(), (table["group"] == FAILED_GROUP).to_numpy()
    difficulty = rng.normal(0, 0.8, len(table))
    logits = {"model_a": np.where(missed, 1.0, 3.4) * opacity, "model_b": 3.2 * opacity}
    scores = {
        model: expit(logit - 1.9 + difficulty + rng.normal(0, 0.9, len(table))).round(4)
        for model, logit in logits.items()
    }
    return pd.DataFrame({"image": table["image"], **scores})
