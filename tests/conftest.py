"""Fixtures for every test: an empty data folder, made-up cohorts, and the real ones."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(os.environ.get("COHORTLENS_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
REAL_COHORTS = {
    "nih": ("xray/nih", "xray"),
    "guangzhou": ("xray/guangzhou", "xray"),
    "nih-histograms": ("xray/nih-histograms.csv", "xray"),
    "odir": ("fundus/odir", "fundus"),
    "idrid": ("fundus/idrid", "fundus"),
    "retcam": ("rop/retcam", "rop"),
    "neo": ("rop/neo", "rop"),
}


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    folder = tmp_path / "cohortlens-data"
    monkeypatch.setenv("COHORTLENS_DATA", str(folder))
    return folder


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"The public test cohorts are not in {REAL_DATA}."
        )
    return REAL_DATA


@pytest.fixture(scope="session")
def real_folder(tmp_path_factory):
    """One data folder for the whole run, shared by parallel workers."""
    if kept := os.environ.get("COHORTLENS_TEST_IMPORTS"):
        return Path(kept)
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "real-cohorts"
    folder.mkdir(exist_ok=True)
    return folder


@pytest.fixture
def real_cohorts(real_data, real_folder, data_folder, monkeypatch):
    """`real_cohorts("nih", "odir")` imports each once per run and switches to their folder. Read only."""
    from cohortlens.cohorts.importer import import_cohort
    from cohortlens.cohorts.store import list_cohorts, open_cohort

    def use(*names):
        monkeypatch.setenv("COHORTLENS_DATA", str(real_folder))
        for name in names:
            with FileLock(real_folder / f"{name}.lock"):
                if name not in {cohort.name for cohort in list_cohorts()}:
                    source, kind = REAL_COHORTS[name]
                    import_cohort(real_data / source, name=name, kind=kind)
        return [open_cohort(name) for name in names]

    return use


@pytest.fixture
def make_cohort():
    """`make_cohort("a", counts=..., patient=[...], sex=[...])` stores a cohort that has no image files."""
    from cohortlens.cohorts.store import save_cohort

    def make(name, kind="xray", *, counts=None, measurements=None, patient=None, digest=None, **attributes):
        given = [counts, measurements, patient, digest, *attributes.values()]
        size = len(next(column for column in given if column is not None))
        rows = pd.DataFrame(
            {"image": [f"{index:07}.png" for index in range(size)], "status": "ok", "reason": ""}
        )
        for column, ids in {"patient": patient, "digest": digest}.items():
            rows[column] = pd.Series([None] * size if ids is None else list(ids), dtype="str")
        for column, values in attributes.items():
            values = pd.Series(list(values))
            rows[column] = values.astype(float if pd.api.types.is_numeric_dtype(values) else "category")
        if kind == "xray":
            counts = np.random.default_rng(0).poisson(200, (size, 256)) if counts is None else counts
            counts = np.asarray(counts, np.uint32)
        return save_cohort(name, kind, rows, counts=counts, measurements=measurements)

    return make


@pytest.fixture
def demo(real_folder, data_folder, monkeypatch):
    """The demo cohorts, built once per run. Switches to their folder. Do not edit them."""
    from cohortlens.cohorts.demo.build import build_demo

    monkeypatch.setenv("COHORTLENS_DATA", str(real_folder / "demo-data"))
    return build_demo()
