"""The x-ray explorer: mean curves, the highlight and the per-value ANOVA."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import InputError
from cohortlens.stats.permutation import PERMUTATIONS
from cohortlens.xray.anova import AnovaResult, anova
from cohortlens.xray.curves import MOST_EXAMPLES, MeanCurves, mean_curves
from cohortlens_app.catalogue.entry import Analysis, View
from cohortlens_app.catalogue.options import Adjust, Gray, Option, Seed, gray_range
from cohortlens_app.figures.drawing import Drawing
from cohortlens_app.figures.xray.explorer import draw_anova, draw_image_curves, draw_mean_curves
from cohortlens_app.figures.xray.explorer_images import Display, draw_highlight

INSTANT_IMAGES = 10_000


@dataclass(frozen=True)
class CurveOptions:
    show: Annotated[
        Literal["mean", "difference"],
        Option(
            "Show",
            "Each group's curve, or its difference from the reference.",
            names={"mean": "Mean", "difference": "Difference"},
            display=True,
        ),
    ] = "mean"
    reference: Annotated[
        str | None,
        Option(
            "Reference",
            "The group that others are subtracted from.",
            Sample.levels,
            unset="Largest",
            when=("show", "difference"),
            display=True,
        ),
    ] = None
    gray: Gray = None
    lines: Annotated[
        int,
        Option("Lines per group", "How many single images to draw.", low=1, high=MOST_EXAMPLES, display=True),
    ] = 10
    sample: Annotated[
        int,
        Option("Next sample", "Which of the random patients to paint.", low=0, control="next", display=True),
    ] = 0
    paint: Annotated[
        bool, Option("Highlight", "Paint the gray range yellow.", control="hidden", display=True)
    ] = True
    window: Annotated[
        str,
        Option(
            "Window",
            "The gray values shown from black to white, as LOW..HIGH.",
            control="hidden",
            display=True,
        ),
    ] = "0..255"
    region: Annotated[
        tuple[float, ...],
        Option(
            "Region",
            "The zoomed square's left, top and side, as shares.",
            low=0,
            high=1,
            control="hidden",
            display=True,
        ),
    ] = ()
    seed: Seed = 0

    def selected(self, result: MeanCurves) -> tuple[int, int]:
        """The chosen gray range, or else the one where the curves are furthest apart."""
        return gray_range(self.gray) or result.widest_gap()

    def display(self, result: MeanCurves) -> Display:
        if len(self.region) not in (0, 3):
            raise InputError("A region is three numbers: its left, its top and its side.")
        left, top, side = self.region or (0, 0, 1)
        region = (min(left, 1 - side), min(top, 1 - side), side)
        return Display(
            self.selected(result) if self.paint else None, gray_range(self.window) or (0, 255), region
        )


@dataclass(frozen=True)
class AnovaOptions:
    adjust: Adjust = ()
    all_images: Annotated[
        bool,
        Option("All images, as in the paper", "Count every image as a patient. P-values come out too small."),
    ] = False
    permutations: Annotated[int, Option("Permutations", low=99, high=99_999)] = PERMUTATIONS
    gray: Gray = None
    seed: Seed = 0


def _mean_curves(result: MeanCurves, sample: Sample, options: CurveOptions) -> Drawing:
    reference = result.reference(options.reference) if options.show == "difference" else None
    return draw_mean_curves(result, sample, gray=options.selected(result), reference=reference)


def _highlight(result: MeanCurves, sample: Sample, options: CurveOptions) -> Drawing:
    return draw_highlight(
        result, sample, gray=options.selected(result), display=options.display(result), turn=options.sample
    )


def _image_curves(result: MeanCurves, sample: Sample, options: CurveOptions) -> Drawing:
    return draw_image_curves(result, sample, gray=options.selected(result), per_group=options.lines)


def _anova_methods(result: AnovaResult, sample: Sample, options: AnovaOptions) -> str:
    adjusted = (
        f", adjusted for {', '.join(options.adjust)} and permuted within their strata"
        if options.adjust
        else ""
    )
    unit = "every image" if options.all_images else "the first image of each patient"
    return (
        f"Groups of {sample.by} were compared at each gray value by one-way ANOVA on {unit}{adjusted}."
        " P-values were corrected over the 255 values by the max-F method (Westfall and Young 1993), with"
        f" {result.permutations:,} permutations (seed {options.seed})."
    )


ANALYSES = (
    Analysis(
        name="curves",
        summary="Mean gray-value histogram of each group, and the highlight.",
        kinds=("xray",),
        options=CurveOptions,
        compute=lambda sample, options, progress: mean_curves(sample, seed=options.seed),
        views=(
            View(
                "curves",
                "Gray values by group",
                _mean_curves,
                "Each line says how much of a group's average x-ray has each shade of gray, from dark on the"
                " left to bright on the right. The band is the uncertainty of that average. Drag across the"
                " plot to paint those shades on the x-rays; click a line to see the group's images.",
            ),
            View(
                "highlight",
                "On the images",
                _highlight,
                "Yellow pixels have a gray value in the selected range. Scroll or press + and − to zoom, drag"
                " or use the arrow keys to pan, and drag with the right button to set window and level. One"
                " patient shows where a shade lies, not how the groups differ: look at several.",
            ),
            View(
                "image-curves",
                "Single images",
                _image_curves,
                "Each line is one x-ray. Lines that mix across groups mean that the groups overlap, however"
                " clearly their averages differ. Click a line to see its image.",
            ),
        ),
        methods=lambda result, sample, options: (
            "Each x-ray was reduced to the counts of its 8-bit gray values. Value 0, which mostly records"
            " padding, was dropped, and the other 255 counts were scaled to percent per image (Burns et al."
            " 2023). Group means used the first image of each patient."
        ),
        standard=True,
    ),
    Analysis(
        name="anova",
        summary="ANOVA at each gray value.",
        kinds=("xray",),
        options=AnovaOptions,
        compute=lambda sample, options, progress: anova(
            sample,
            adjust=options.adjust,
            all_images=options.all_images,
            permutations=options.permutations,
            seed=options.seed,
            progress=progress,
        ),
        views=(
            View(
                "anova",
                "Where the groups differ",
                lambda result, sample, options: draw_anova(result, sample, gray=gray_range(options.gray)),
                "A tall bar is a shade where the groups differ by much more than their patients vary. Bars"
                " above the dashed line are unlikely to be chance, even after looking at all 255. A"
                " difference can come from the machine or the view as well as from the patient.",
            ),
        ),
        methods=_anova_methods,
        pace=lambda sample, options: (
            "instant" if len(sample) * options.permutations < INSTANT_IMAGES * 1000 else "short"
        ),
        standard=True,
    ),
)
