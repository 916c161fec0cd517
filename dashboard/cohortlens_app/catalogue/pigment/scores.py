"""The scores by group, the scale behind them, and what one group lacks of another's range."""

from dataclasses import dataclass
from typing import Annotated

from cohortlens.pigment.coverage import RESAMPLES, THIN, Coverage, pigment_coverage
from cohortlens.pigment.distribution import Distribution, pigment_distribution
from cohortlens.pigment.plane import Plane, colour_plane
from cohortlens_app.catalogue.entry import Analysis, View
from cohortlens_app.catalogue.options import Option, Reference, Seed
from cohortlens_app.catalogue.pigment.wording import scoring_methods
from cohortlens_app.figures.pigment import coverage, distribution, plane


@dataclass(frozen=True)
class GalleryOptions:
    shuffle: Annotated[
        int, Option("Reshuffle", "Show other photographs.", low=0, high=10**9, control="next", display=True)
    ] = 0


@dataclass(frozen=True)
class SeedOptions:
    seed: Seed = 0


@dataclass(frozen=True)
class CoverageOptions:
    reference: Reference = None
    seed: Seed = 0


PIGMENT: Analysis[Distribution, GalleryOptions] = Analysis(
    name="pigment",
    summary="Retinal pigment scores by group.",
    kinds=("fundus",),
    options=GalleryOptions,
    compute=lambda sample, options, progress: pigment_distribution(sample),
    views=(
        View(
            "pigment",
            "Pigment scores by group",
            lambda result, sample, options: distribution.draw_density(result, sample),
            "The score puts the colour of the retina, between its vessels, on one line: further right is "
            "more pigmented. A curve is high where many of a group's patients lie. The strip shows that a "
            "score is a hue, which stays the same in a darker or a lighter photograph. Click a curve to see "
            "the eyes there.",
        ),
        View(
            "pigment-gallery",
            "Photographs by pigment quintile",
            lambda result, sample, options: distribution.draw_gallery(
                result, sample, shuffle=options.shuffle
            ),
            "Columns are fifths of the photographs that the scale was fitted on. The strip under a "
            "photograph is the colour that became its score, and an empty cell means that the group has no "
            "such eye. Click a photograph to see it with its masks.",
        ),
    ),
    table=lambda result, sample, options: distribution.summary_table(result),
    methods=lambda result, sample, options: (
        f"{scoring_methods(sample)} Groups by {sample.by} are described by their median, with a "
        "distribution-free 95% interval, their quartiles, and a Gaussian kernel density with Silverman's "
        "bandwidth."
    ),
    standard=True,
)

SCALE: Analysis[Plane, SeedOptions] = Analysis(
    name="scale",
    summary="The pigment scale in the a-b plane, and the score against lightness and camera.",
    kinds=("fundus",),
    options=SeedOptions,
    compute=lambda sample, options, progress: colour_plane(sample, seed=options.seed),
    views=(
        View(
            "scale",
            "The scale in the a-b plane",
            lambda result, sample, options: plane.draw_plane(result, sample),
            "a and b describe a colour apart from its lightness. A photograph's score is where it falls "
            "along the line. A cohort that lies beside the line, not on it, differs in a way that the score "
            "ignores; the camera is the usual cause.",
        ),
        View(
            "scale-lightness",
            "Score against lightness",
            lambda result, sample, options: plane.draw_lightness(result, sample),
            "Pigment darkens a fundus, so some correlation is expected. But a weak flash also dulls colours "
            "and raises the score. If groups differ in lightness at the same score, compare how they were "
            "photographed.",
        ),
        View(
            "scale-cameras",
            "Score by camera",
            lambda result, sample, options: plane.draw_cameras(result, sample),
            "Each camera renders colour in its own way. A gap between cameras may be due to them or to the "
            "people they photographed; only eyes photographed with both can tell which.",
        ),
    ),
    methods=lambda result, sample, options: (
        f"{scoring_methods(sample)} Patients' scores were correlated with their mean L (Pearson)."
    ),
    standard=True,
)

COVERAGE: Analysis[Coverage, CoverageOptions] = Analysis(
    name="coverage",
    summary="Which parts of a reference group's pigment range the other groups lack.",
    kinds=("fundus",),
    options=CoverageOptions,
    compute=lambda sample, options, progress: pigment_coverage(
        sample, reference=options.reference, seed=options.seed
    ),
    views=(
        View(
            "coverage",
            "Coverage of the reference group",
            lambda result, sample, options: coverage.draw_coverage(result, sample),
            "As the reference, choose the people that a model will be used on. They are cut into ten equal "
            "parts by pigment. Bars that reach the dotted line mean that the other group, such as a "
            "training set, has its share of those eyes; a missing bar marks eyes that the model has hardly "
            "seen.",
        ),
        View(
            "coverage-overlap",
            "Overlap between groups",
            lambda result, sample, options: coverage.draw_overlap(result, sample),
            "100% means that two groups have the same spread of scores, and 0% that they share none. Chance "
            "alone keeps small groups well below 100%. Where overlap is large, a score says little about a "
            "person's group.",
        ),
    ),
    methods=lambda result, sample, options: (
        f"{scoring_methods(sample)} The scores of {result.reference} were cut at their deciles, and a group "
        f"with under {THIN:.1%} of its patients in a tenth was said to lack it. Overlap is the area under "
        f"both kernel densities, with an interval from {RESAMPLES} resamples of patients."
    ),
    standard=True,
)

ANALYSES = (PIGMENT, SCALE, COVERAGE)
