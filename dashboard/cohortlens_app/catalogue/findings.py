"""The findings of any cohort, and its duplicates."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cohortlens.audit.duplicates import duplicates
from cohortlens.audit.findings.copies import other_cohorts
from cohortlens.audit.findings.scan import FindingsResult, findings
from cohortlens.cohorts.demo.places import demo_predictions
from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.store import KINDS
from cohortlens.progress import Progress
from cohortlens_app.catalogue.entry import Analysis, View
from cohortlens_app.catalogue.options import Option, Seed
from cohortlens_app.catalogue.transfer.options import LabelName, Positive
from cohortlens_app.figures.findings import duplicates as copies
from cohortlens_app.figures.findings import scan

DEMO_LABEL = "opacity"
"""What the demo's predictions are for."""

Split = Annotated[
    str | None,
    Option("Split", "The attribute that assigns images to training and testing.", Sample.comparable),
]


@dataclass(frozen=True)
class FindingsOptions:
    label: LabelName = None
    positive: Positive = ()
    split: Split = None
    predictions: Annotated[
        Path | None,
        Option("Predictions", "A table of images and a model's scores for the label.", unset="None"),
    ] = None
    seed: Seed = 0


@dataclass(frozen=True)
class DuplicatesOptions:
    split: Split = None
    pairs: Annotated[
        int, Option("Next pairs", "Which page of pairs to show.", low=0, control="next", display=True)
    ] = 0


def _findings(sample: Sample, options: FindingsOptions, progress: Progress) -> FindingsResult:
    demo = demo_predictions(sample.cohorts[0]) if options.label in (None, DEMO_LABEL) else None
    return findings(
        sample,
        label=options.label,
        positive=options.positive,
        split=options.split,
        predictions=options.predictions or demo,
        seed=options.seed,
        progress=progress,
    )


def _findings_methods(result: FindingsResult, _sample: Sample, options: FindingsOptions) -> str:
    shortcuts = (
        f" An attribute counted as a shortcut risk if it was also tied to {result.label}, with a Cramér's V "
        "of 0.1 or more."
    )
    return (
        f"The cohort was screened with CohortLens's findings (seed {options.seed}). {scan.SCAN_CAPTION} "
        "Visible attributes were tested again with the acquisition attributes held fixed."
        + shortcuts
        * bool(result.label)
    )


ANALYSES = (
    Analysis[FindingsResult, FindingsOptions](
        name="findings",
        summary="List what a cohort gives away, lacks or repeats.",
        kinds=KINDS,
        options=FindingsOptions,
        compute=_findings,
        views=(
            View(
                "findings",
                "Findings",
                scan.draw_findings,
                "The most pressing findings come first, and each opens the view that shows it. An "
                "attribute that shows in the pixels can be learned by a model, whether or not anyone meant "
                "it to be; that says nothing of the cause. The scan looks only at the overall tone or "
                "colour of an image, so it can miss what a network would find.",
            ),
            View(
                "shortcuts",
                "Shortcut risks",
                scan.draw_shortcuts,
                "Each dot is an attribute. The further right, the more plainly it shows in the pixels; the "
                "higher, the more it goes with the label. A model can score well on the label by "
                "recognising an attribute at the top right, and then fail where that tie does not hold.",
            ),
            View(
                "findings-scan",
                "Every attribute",
                scan.draw_scan,
                "The tests behind the findings. Attributes with more than 30 different values, such as ids "
                "and free text, are not scanned; numbers are cut into bands.",
            ),
        ),
        methods=_findings_methods,
        pace=lambda sample, _: "short" if len(sample) < 20_000 else "long",
        standard=True,
        depends_on=lambda sample, _: " ".join(cohort.fingerprint for cohort in other_cohorts(sample)),
    ),
    Analysis(
        name="duplicates",
        summary="Find identical, resized and recompressed copies, and leaks across a split.",
        kinds=KINDS,
        options=DuplicatesOptions,
        compute=lambda sample, options, progress: duplicates(sample, split=options.split, progress=progress),
        views=(
            View(
                "duplicates",
                "Copies",
                lambda result, sample, options: copies.draw_duplicates(result, sample, options.pairs),
                "Each column is an image and its copy. Pairs whose labels conflict come "
                "first, with the conflicting values under them. Click a pair for its file names. Add "
                "cohorts on the left to look across them.",
            ),
            View(
                "split-leaks",
                "Patients on both sides of the split",
                lambda result, sample, options: copies.draw_leaks(result, sample, options.pairs),
                "Each column is one patient, with an image from either side. A model that has seen a patient "
                "in training scores too well on that patient in testing.",
            ),
        ),
        methods=lambda *_: (
            "Identical images were found by a hash of their pixels. Near copies were proposed by a 256-bit "
            "perceptual hash of 32 × 32 thumbnails and confirmed by the correlation of the thumbnails and "
            "of their Laplacians."
        ),
        table=lambda result, sample, _: copies.named_pairs(result, sample),
        pace=lambda sample, _: "instant" if len(sample) < 3000 else "short",
    ),
)
