"""Run every check on a selection and rank what they find."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cohortlens.audit.duplicates import duplicates
from cohortlens.audit.findings.copies import copy_findings, shared_image_findings
from cohortlens.audit.findings.coverage import exclusion_findings, pigment_findings, thin_findings
from cohortlens.audit.findings.finding import TOPICS, Finding
from cohortlens.audit.findings.model import model_findings
from cohortlens.audit.findings.pixels import pixel_findings, scan_pixels
from cohortlens.audit.findings.shortcuts import attribute_table, shortcut_findings
from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.scoring import SCORES
from cohortlens.errors import InputError, NotEstimable
from cohortlens.progress import Progress, silent
from cohortlens.transfer.labels import Label, label_choices, read_label

UNSCANNED = (*SCORES, "eye")
"""A patient's first photograph is nearly always of the same eye, so there would be nothing to compare."""


@dataclass(frozen=True)
class FindingsResult:
    """The findings, most pressing first. `attributes` is described by `attribute_table`."""

    findings: tuple[Finding, ...]
    attributes: pd.DataFrame
    label: str | None
    """The attribute that shortcuts and predictions were checked against."""
    notes: tuple[str, ...]


def findings(
    sample: Sample,
    *,
    label: str | None = None,
    positive: tuple[str, ...] = (),
    split: str | None = None,
    predictions: Path | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> FindingsResult:
    """Scan every attribute for traces in the pixels, shortcuts, gaps, uneven exclusions and copies.

    `label` is the disease label, by default the likeliest. `predictions` is a table of scores for it.
    """
    if len({cohort.kind for cohort in sample.cohorts}) > 1:
        raise InputError("Findings take cohorts of one kind at a time: x-ray, fundus or ROP.")
    if not len(sample):
        raise NotEstimable("No image passes the filters.")
    disease = _disease(sample, label, positive)
    attributes = [
        name for name in sample.comparable() if name not in UNSCANNED and sample.groups(name).nunique() > 1
    ]
    scanned = scan_pixels(sample, attributes, seed=seed, progress=progress)
    table = attribute_table(sample, scanned, disease, seed=seed)
    copies = duplicates(sample, split=split, seed=seed, progress=progress)
    diseases = {*label_choices(sample), *table.loc[table["restates_label"], "attribute"]}
    found = [
        *pixel_findings(sample, scanned, diseases, seed=seed, progress=progress),
        *(shortcut_findings(table, disease) if disease else ()),
        *thin_findings(sample, attributes),
        *pigment_findings(sample, attributes),
        *exclusion_findings(sample, attributes, seed=seed),
        *copy_findings(copies),
        *shared_image_findings(sample, seed=seed, progress=progress),
    ]
    notes = list(copies.notes)
    if predictions:
        try:
            found += model_findings(
                sample, predictions, disease or read_label(sample), seed=seed, progress=progress
            )
        except NotEstimable as error:
            notes.append(f"The predictions were not audited. {error}")
    found.sort(key=lambda finding: (TOPICS.index(finding.topic), -finding.strength))
    return FindingsResult(tuple(found), table, disease.attribute if disease else None, tuple(notes))


def _disease(sample: Sample, label: str | None, positive: tuple[str, ...]) -> Label | None:
    if label or positive:
        return read_label(sample, label, positive=positive, either_way=True)
    choices = label_choices(sample)
    return read_label(sample, choices[0]) if choices else None
