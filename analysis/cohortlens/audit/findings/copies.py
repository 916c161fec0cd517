"""Findings about copies: within the selection, across its split, and in the other stored cohorts."""

import numpy as np
import pandas as pd

from cohortlens.audit.duplicates import DuplicatesResult, sample_thumbnails
from cohortlens.audit.duplicates_search import find_copies
from cohortlens.audit.findings.finding import Finding
from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.store import Cohort, list_cohorts
from cohortlens.progress import Progress
from cohortlens.wording import counted, some_of


def copy_findings(result: DuplicatesResult) -> list[Finding]:
    """A line for leaks across the split, and one for copies."""
    pairs, findings = result.pairs, []
    leaks = [counted(len(result.leaks), "patient")] * bool(len(result.leaks))
    if crossing := int(pairs["across_split"].sum()):
        leaks.append(f"{counted(crossing, 'pair')} of copies")
    if leaks:
        text = (
            f"The column {result.split} puts {some_of(leaks)} on both sides, so a model is tested on what "
            "it was trained on."
        )
        findings.append(Finding(topic="leak", text=text))
    if len(pairs):
        identical = int((pairs["match"] == "identical").sum())
        copies = counted(len(pairs), "pair")
        text = f"Images are filed twice: {copies} of copies, {identical:,} of them identical."
        if len(conflicts := pairs.loc[pairs["conflicts"] != "", "conflicts"]):
            names = conflicts.str.split(", ").explode().value_counts().index
            text += f" The labels of {counted(len(conflicts), 'pair')} conflict, in {some_of(list(names))}."
        findings.append(Finding(topic="duplicates", text=text, strength=1))
    return findings


def other_cohorts(sample: Sample) -> list[Cohort]:
    """The stored cohorts outside the selection that could hold copies of its images."""
    keys = {cohort.key for cohort in sample.cohorts}
    sorts = {(cohort.kind, cohort.simulated) for cohort in sample.cohorts if cohort.has_images}
    return [
        cohort
        for cohort in list_cohorts()
        if cohort.key not in keys and cohort.has_images and (cohort.kind, cohort.simulated) in sorts
    ]


def shared_image_findings(sample: Sample, *, seed: int, progress: Progress) -> list[Finding]:
    """A line for each other cohort that holds copies of the selection's images."""
    findings = []
    for cohort in other_cohorts(sample):
        usable = np.flatnonzero(cohort.rows["status"] == "ok")
        found = find_copies(
            np.concatenate([sample_thumbnails(sample), cohort.thumbnails[usable]]),
            pd.concat([sample.rows["digest"], cohort.rows["digest"].iloc[usable]], ignore_index=True),
            seed=seed,
            progress=progress,
        )
        if shared := len(np.unique(found.first[(found.first < len(sample)) & (found.second >= len(sample))])):
            text = (
                f"The cohort {cohort.name} holds copies of {counted(shared, 'image')} from here, so it is no "
                "independent test set."
            )
            findings.append(Finding(topic="duplicates", text=text, cohort=cohort.name))
    return findings
