"""Tests of whole x-ray histograms, and the question of patient or machine."""

from dataclasses import dataclass
from typing import Annotated

from cohortlens.cohorts.sample import Sample
from cohortlens.stats.permutation import PERMUTATIONS
from cohortlens.xray.confounding import ConfoundingResult, confounding
from cohortlens.xray.contrasts import ContrastsResult, contrasts
from cohortlens.xray.correlation import gray_correlation
from cohortlens.xray.manova import ManovaResult, manova
from cohortlens.xray.split_half import MOST_REPEATS, SplitHalfResult, split_half
from cohortlens_app.catalogue.entry import Analysis, Pace, View
from cohortlens_app.catalogue.options import Adjust, NoOptions, Option, Seed, gray_range, other_attributes
from cohortlens_app.figures.text import listed
from cohortlens_app.figures.xray import manova as figures
from cohortlens_app.figures.xray.confounding import draw_confounding
from cohortlens_app.figures.xray.rows import EFFECT_CAPTION, adjusted_for, permuted

PPI_METHOD = (
    "Each x-ray was reduced to the percentage of its pixels at each gray value from 1 to 255, leaving out "
    "value 0 (Burns et al. 2023)."
)

Permutations = Annotated[int, Option("Permutations", "More give finer p-values.", low=99, high=1_000_000)]
Bins = Annotated[
    int | None,
    Option(
        "Bins",
        "Merge neighbouring gray values into this many bins. By default: one per 8 patients, and all 255 "
        "values from 1,000 patients up.",
        low=2,
        high=255,
    ),
]


@dataclass(frozen=True)
class ManovaOptions:
    adjust: Adjust = ()
    all_images: Annotated[
        bool, Option("All images, as in the paper", "Add the paper's test, which counts images as patients.")
    ] = False
    bins: Bins = None
    permutations: Permutations = PERMUTATIONS
    seed: Seed = 0


@dataclass(frozen=True)
class ContrastsOptions:
    adjust: Adjust = ()
    reference: Annotated[
        str | None,
        Option("Reference group", "Compare each group with this one.", Sample.levels, unset="All pairs"),
    ] = None
    bins: Bins = None
    permutations: Permutations = PERMUTATIONS
    seed: Seed = 0


@dataclass(frozen=True)
class SplitHalfOptions:
    repeats: Annotated[int, Option("Random splits", "Splits of each group.", low=1, high=MOST_REPEATS)] = 5
    bins: Bins = None
    permutations: Permutations = PERMUTATIONS
    seed: Seed = 0


@dataclass(frozen=True)
class ConfoundingOptions:
    adjust: Annotated[
        tuple[str, ...],
        Option(
            "Hold fixed",
            "Covariates. By default, those tied to the groups.",
            other_attributes,
            unset="Automatic",
        ),
    ] = ()
    gray_range: Annotated[
        str | None,
        Option(
            "Gray range",
            "The range to follow, as LOW..HIGH. By default, where groups differ most.",
            unset="Automatic",
        ),
    ] = None
    permutations: Permutations = PERMUTATIONS
    seed: Seed = 0


def _pace(sample: Sample, _: object) -> Pace:
    return "short" if len(sample) < 50_000 else "long"


def _manova_methods(result: ManovaResult, _sample: Sample, options: ManovaOptions) -> str:
    basis = result.basis
    return (
        f"{PPI_METHOD} Groups of {basis.by} were compared by MANOVA with Pillai's "
        f"trace{adjusted_for(basis)}, on the first image of each of {basis.n_patients:,} patients and "
        f"{result.table['bins'].iloc[0]} bins of gray. The test was repeated with every group cut at random "
        f"to the size of the smallest, and within each cohort. The {permuted(basis, result.permutations)} "
        f"(seed {options.seed}), and were corrected by Holm's method. {EFFECT_CAPTION}"
    )


def _contrasts_methods(result: ContrastsResult, _sample: Sample, options: ContrastsOptions) -> str:
    basis = result.basis
    return (
        f"{PPI_METHOD} Pairs of groups of {basis.by} were compared by MANOVA with Pillai's "
        f"trace{adjusted_for(basis)}, on one image per patient. The {permuted(basis, result.permutations)} "
        f"(seed {options.seed}), and were corrected by Holm's method over {len(result.table)} pairs."
    )


def _split_half_methods(result: SplitHalfResult, _sample: Sample, options: SplitHalfOptions) -> str:
    return (
        f"As a check of the test (Burns et al. 2023), the patients of each group of {result.by} were split "
        f"in half at random {options.repeats} times (seed {options.seed}) and the halves compared by "
        "MANOVA, with permutation p-values corrected by Holm's method."
    )


def _confounding_methods(result: ConfoundingResult, _sample: Sample, options: ConfoundingOptions) -> str:
    held = listed(result.covariates)
    return (
        f"{PPI_METHOD} The MANOVA of {result.basis.by} was repeated with {held} in the model, permuting "
        "patients within their strata (numbers in deciles), and separately within each stratum, on one "
        f"image per patient. The strata's p-values were corrected by Holm's method (seed {options.seed}). "
        "Boosted trees were cross-fitted in five folds of patients, once on the histogram and once on "
        f"{held} alone."
    )


ANALYSES = (
    Analysis[ManovaResult, ManovaOptions](
        name="manova",
        summary="Test whole x-ray histograms for a difference between groups.",
        kinds=("xray",),
        options=ManovaOptions,
        compute=lambda sample, options, progress: manova(sample, **vars(options), progress=progress),
        views=(
            View(
                "manova",
                "Do the histograms differ?",
                figures.draw_manova,
                "Each bar is one test of all gray values at once, and its length is how well they separate "
                "the groups. Blue bars are unlikely to be chance. The class-balanced test uses groups of "
                "equal size, so the largest cannot dominate. A difference says nothing of its cause: see "
                "Patient or machine.",
            ),
        ),
        methods=_manova_methods,
        pace=_pace,
        standard=True,
    ),
    Analysis[ContrastsResult, ContrastsOptions](
        name="contrasts",
        summary="Compare the x-ray histograms of each pair of groups.",
        kinds=("xray",),
        options=ContrastsOptions,
        compute=lambda sample, options, progress: contrasts(sample, **vars(options), progress=progress),
        views=(
            View(
                "contrasts",
                "Which groups differ?",
                figures.draw_contrasts,
                "Each bar compares two groups; blue bars are unlikely to be chance. The table gives the "
                "gray range where the two differ most, and how much more of the first group's image lies "
                "in it. A Cohen's d of 0.2 is small and 0.8 is large.",
            ),
        ),
        methods=_contrasts_methods,
        pace=_pace,
    ),
    Analysis[SplitHalfResult, SplitHalfOptions](
        name="split-half",
        summary="Check that random halves of each group do not differ.",
        kinds=("xray",),
        options=SplitHalfOptions,
        compute=lambda sample, options, progress: split_half(sample, **vars(options), progress=progress),
        views=(
            View(
                "split-half",
                "Check: random halves of one group",
                figures.draw_split_half,
                "Two random halves of one group differ only by chance, so every dot should lie to the "
                "right of the dotted line.",
            ),
        ),
        methods=_split_half_methods,
        pace=_pace,
    ),
    Analysis(
        name="correlation",
        summary="Correlate the gray values of x-ray histograms with each other.",
        kinds=("xray",),
        options=NoOptions,
        compute=lambda sample, _options, _progress: gray_correlation(sample),
        views=(
            View(
                "correlation",
                "How gray values move together",
                figures.draw_correlation,
                "Blue pairs of gray values rise together from patient to patient; for orange pairs, one "
                "rises as the other falls. Wide patches mean that 255 separate tests would mostly repeat "
                "each other, which is why the histogram is tested as a whole.",
            ),
        ),
        methods=lambda *_: (
            f"{PPI_METHOD} Pearson correlations between gray values used one image per patient."
        ),
        pace=lambda sample, _: "instant" if len(sample) < 20_000 else "short",
    ),
    Analysis[ConfoundingResult, ConfoundingOptions](
        name="confounding",
        summary="Ask whether an x-ray difference lies with the patient or the machine.",
        kinds=("xray",),
        options=ConfoundingOptions,
        compute=lambda sample, options, progress: confounding(
            sample,
            adjust=options.adjust,
            gray=gray_range(options.gray_range),
            permutations=options.permutations,
            seed=options.seed,
            progress=progress,
        ),
        views=(
            View(
                "confounding",
                "Is it the patient or the machine?",
                draw_confounding,
                "The top row is the difference as found. The rows below hold the covariates fixed: first "
                "all at once, then one stratum at a time. If the difference shrinks to nothing there, the "
                "covariates account for it. The last row is a model that sees no pixels: if it does as "
                "well as the top one, the histogram may only be revealing the covariates. What was never "
                "recorded cannot be ruled out.",
            ),
        ),
        methods=_confounding_methods,
        pace=_pace,
        standard=True,
    ),
)
