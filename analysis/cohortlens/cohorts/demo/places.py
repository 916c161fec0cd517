"""The names of the demo cohorts, and where their files lie."""

from pathlib import Path

from cohortlens.cohorts.store import Cohort
from cohortlens.paths import data_folder

XRAY = "Demo x-ray"
FUNDUS = "Demo fundus"
ROP = ("Demo ROP camera 1", "Demo ROP camera 2")
DEMO_NAMES = (XRAY, FUNDUS, *ROP)

IMAGES = "images"
PREDICTIONS = "predictions.csv"


def demo_folder(name: str) -> Path:
    """The folder of one demo cohort: its images with their table, and any predictions beside them."""
    return data_folder() / "demo" / name.lower().replace(" ", "-")


def demo_predictions(cohort: Cohort) -> Path | None:
    """The table of simulated model scores that comes with a demo cohort, if it has one."""
    path = demo_folder(cohort.name) / PREDICTIONS
    return path if cohort.simulated and cohort.name in DEMO_NAMES and path.is_file() else None
