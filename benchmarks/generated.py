"""Cohorts of any size, made of measurements alone."""

import numpy as np
import pandas as pd

from cohortlens.cohorts.store import save_cohort

# Means and spreads like those of real photographs.
FUNDUS_MEASURES = {
    "lab_l": (42, 6),
    "vessel_area": (0.11, 0.02),
    "disc_area": (0.02, 0.004),
    "black_share": (0.01, 0.002),
    "clipped_share": (0.02, 0.004),
    "fundus_hue_share": (0.95, 0.01),
    "roughness": (1.0, 0.2),
    "rimless_roughness": (0.2, 0.04),
    "vessel_visibility": (1.1, 0.4),
    "vessel_reach": (0.93, 0.02),
    "sharpness": (2.2, 0.3),
}


def people(size, rng, *, images_each=1):
    patient = np.arange(size) // images_each

    def one_of(values, shares=None):
        return pd.Categorical.from_codes(rng.choice(len(values), size, p=shares)[patient], values)

    return pd.DataFrame(
        {
            "image": pd.Series(np.arange(size)).astype("str").str.zfill(8) + ".png",
            "patient": pd.Series(patient).astype("str"),
            "group": one_of(list("ABCD"), [0.6, 0.25, 0.1, 0.05]),
            "site": one_of([f"site {number}" for number in range(10)]),
            "sex": one_of(["female", "male"]),
            "age": rng.integers(18, 90, size)[patient].astype(float),
            "disease": (rng.random(size) < 0.2).astype(float),
        }
    )


def save_xrays(name, size):
    """One image a patient, which is the most work for the tests. Group B is a little brighter."""
    rng = np.random.default_rng(0)
    rows = people(size, rng).assign(view=pd.Categorical.from_codes(rng.integers(2, size=size), ["AP", "PA"]))
    counts = rng.integers(9000, size=(size, 256), dtype=np.uint32)
    counts[:, 180:200] += np.uint32(300) * (rows["group"] == "B").to_numpy()[:, None]
    return save_cohort(name, "xray", rows, counts=counts)


def save_eyes(name, size):
    """Both eyes of each patient."""
    rng = np.random.default_rng(0)
    rows = people(size, rng, images_each=2)
    rows["eye"] = pd.Categorical.from_codes(np.arange(size) % 2, ["left", "right"])
    measures = {column: rng.normal(*shape, size) for column, shape in FUNDUS_MEASURES.items()}
    pigment = rng.normal(size=size)[np.arange(size) // 2]
    for axis, (mean, spread) in {"a": (17, 7), "b": (31, 10)}.items():
        measures[f"lab_{axis}"] = colour = mean + spread * pigment + rng.normal(0, 3, size)
        for change in ("eroded", "dilated"):
            measures[f"{change}_{axis}"] = colour + rng.normal(0, 0.2, size)
    return save_cohort(name, "fundus", rows, measurements=pd.DataFrame(measures))
