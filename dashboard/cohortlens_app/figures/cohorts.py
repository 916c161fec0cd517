"""How a cohort and its import are put in words, on the pages and on the command line."""

import re

import pandas as pd

from cohortlens.cohorts.importing import ledger
from cohortlens.cohorts.store import Cohort, Kind
from cohortlens_app.figures.text import counted

KIND_TITLES: dict[Kind, str] = {"xray": "X-rays", "fundus": "Fundus photographs", "rop": "ROP photographs"}
NO_PATIENT_IDS = "There are no patient ids, so each image counts as a patient of its own."
EQUALISED = "These images are histogram-equalised: a gray value is a rank within its image."


def tally(cohort: Cohort, entries: pd.DataFrame) -> str:
    """Account for every image found or listed. `entries` is the cohort's ledger."""
    manifest = cohort.manifest
    absent = int((entries["kind"] == ledger.NOT_FOUND).sum())
    excluded = manifest.n_excluded - absent
    text = (
        f"{counted(manifest.n_images + excluded, 'image')} found: {manifest.n_images:,} ok "
        f"({counted(manifest.n_patients, 'patient')}), {excluded:,} excluded."
    )
    return f"{text} {absent:,} more listed in a table but not found." if absent else text


def without_flags(text: str) -> str:
    """A message for the browser, which has controls where the command line has flags."""
    return re.sub(r" \(--[^)]*\)", "", text)


def file_size(size: int) -> str:
    """`3 MB`, `5.2 GB`."""
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(1, size / 1e6):.0f} MB"
