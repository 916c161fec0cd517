"""Which attributes the pixels give away, and whether that survives holding acquisition fixed."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cohortlens.audit.duplicates import sample_thumbnails
from cohortlens.audit.findings.finding import PEOPLE, SCAN_ALPHA, Finding, Topic, scan_permutations
from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.scoring import LAB
from cohortlens.errors import NotEstimable
from cohortlens.progress import Progress
from cohortlens.stats.correction import ALPHA, holm
from cohortlens.stats.linear import Fit
from cohortlens.wording import some_of
from cohortlens.xray.acquisition import acquisition_attributes, acquisition_ties, whose
from cohortlens.xray.anova import strongest_ranges
from cohortlens.xray.comparison import Comparison, compare, with_groups_of
from cohortlens.xray.confounding import MOST_DEFAULT_COVARIATES, mostly_gone
from cohortlens.xray.manova import ManovaTest, default_bins, run_test
from cohortlens.xray.ppi import sample_ppi

MOST_PER_GROUP = 3000
"""Larger groups are sampled down to this. It finds any effect worth a line, and spares small groups."""
COARSE_BINS = 24
"""Few bins find a broad shift in tone; many find fine structure, such as a comb left by rescaling."""
THUMBNAIL_COMPONENTS = 24
_IMAGE_GEOMETRY = re.compile(r"(?i)pixel.?spacing|image.?(width|height|size)|^(rows|columns)$")
"""About acquisition, but never held fixed unasked: the size of a film also follows the patient's."""
SEEN_IN = {"xray": "histogram", "fundus": "retinal colour", "rop": "coarse look of the image"}


@dataclass(frozen=True)
class Visibility:
    """How far one attribute shows in the pixels. `reason` says why it could not be tested."""

    attribute: str
    n_patients: int = 0
    effect_size: float = math.nan
    p: float = math.nan
    p_adjusted: float = math.nan
    too_few: bool = False
    reason: str = ""

    @property
    def visible(self) -> bool:
        return self.p_adjusted <= SCAN_ALPHA


def scan_pixels(
    sample: Sample, attributes: Sequence[str], *, seed: int, progress: Progress
) -> list[Visibility]:
    """Test every attribute against the pixels, and correct the tests together."""
    permutations = scan_permutations(2 * len(attributes))
    scanned = []
    for done, attribute in enumerate(attributes):
        progress("Testing attributes against the pixels", done, len(attributes))
        try:
            comparison = _compare(sample, attribute, (), seed)
            test = _test(comparison, _fit(comparison), permutations, seed)
            basis = comparison.basis
            scanned.append(
                Visibility(attribute, basis.n_patients, test.effect_size, test.p, too_few=basis.too_few)
            )
        except NotEstimable as error:
            scanned.append(Visibility(attribute, reason=str(error)))
    corrected = holm([found.p for found in scanned]).tolist()
    return [replace(found, p_adjusted=p) for found, p in zip(scanned, corrected, strict=True)]


def pixel_findings(
    sample: Sample, scanned: Sequence[Visibility], diseases: Collection[str], *, seed: int, progress: Progress
) -> list[Finding]:
    """A finding for each visible attribute, one for the undetected, and one for the doubtful.

    `diseases` are meant to show in the pixels, so they rank low unless acquisition may be the reason.
    """
    seen_in, findings = SEEN_IN[sample.cohorts[0].kind], []
    visible = [found for found in scanned if found.visible]
    for done, found in enumerate(visible):
        progress("Holding acquisition fixed", done, len(visible))
        findings.append(
            _follow_up(sample, found, "disease" if found.attribute in diseases else "visible", seed)
        )
    hidden = [found for found in scanned if not found.visible and not found.reason]
    if few := [found.attribute for found in hidden if found.too_few]:
        text = f"There are too few patients to tell whether the {seen_in} differs by {some_of(few)}."
        findings.append(Finding(topic="too few", text=text, attribute=few[0]))
    if enough := [found.attribute for found in hidden if not found.too_few]:
        text = (
            f"The scan detected no difference in the {seen_in} by {some_of(enough)}. A test of one attribute "
            "alone, or a model that sees the whole image, may still find one."
        )
        findings.append(Finding(topic="not detected", text=text, attribute=enough[0]))
    return findings


def _follow_up(sample: Sample, found: Visibility, if_it_holds: Topic, seed: int) -> Finding:
    attribute, seen_in = found.attribute, SEEN_IN[sample.cohorts[0].kind]
    # In pooled cohorts, an attribute may be on record in one alone, where the others' machines play no part.
    by_it = sample.compared_by(attribute).subset(np.flatnonzero(sample.values(attribute).notna()))
    gray, where = _where(_compare(sample, attribute, (), seed))
    opening = f"The {seen_in} differs by {attribute} (effect size {found.effect_size:.2f}){where}."

    def finding(topic: Topic, ending: str, adjust: tuple[str, ...] = ()) -> Finding:
        text = f"{opening} {ending}"
        strength = found.effect_size + (attribute.casefold() in PEOPLE)
        return Finding(
            topic=topic, text=text, strength=strength, attribute=attribute, adjust=adjust, gray=gray
        )

    acquisition = acquisition_attributes(by_it)
    if attribute in acquisition or _IMAGE_GEOMETRY.search(attribute):
        return finding("acquisition", "This attribute describes how the images were made.")
    recorded = [name for name in acquisition if by_it.values(name).notna().mean() >= 0.5]
    tied = [tie.attribute for tie in acquisition_ties(by_it, seed=seed) if tie.attribute in recorded]
    if not (adjust := tuple(tied[:3] or recorded[:MOST_DEFAULT_COVARIATES])):
        cause = (
            f"Too few images have a value of {some_of(acquisition)}"
            if acquisition
            else "No site, device or setting varies on record"
        )
        return finding(if_it_holds, f"{cause}, so acquisition cannot be ruled out.")
    held = some_of(adjust)
    try:
        comparison = _compare(sample, attribute, adjust, seed)
        test = _test(comparison, _fit(comparison), scan_permutations(1), seed)
    except NotEstimable:
        return finding("visible", f"It cannot be separated from {held}.", adjust)
    if test.p <= ALPHA:
        return finding(if_it_holds, f"That remains with {held} held fixed ({test.effect_size:.2f}).", adjust)
    if comparison.basis.too_few:
        return finding(
            "visible", f"Too few patients are alike in {held} to tell whether that is why.", adjust
        )
    if not mostly_gone(found.effect_size, test.effect_size):
        return finding(
            "visible",
            f"It is not clear whether {held} is why ({test.effect_size:.2f} when held fixed).",
            adjust,
        )
    return finding(
        "explained", f"It is no longer detected with {held} held fixed ({test.effect_size:.2f}).", adjust
    )


def _compare(sample: Sample, attribute: str, adjust: tuple[str, ...], seed: int) -> Comparison:
    groups = sample.groups(attribute)
    if "gradable" in sample.rows:
        groups = groups.where(sample.rows["gradable"].astype(bool))
    comparison = compare(sample.compared_by(attribute), adjust=adjust, groups=groups)
    if comparison.design.sizes.max() <= MOST_PER_GROUP:
        return comparison
    return with_groups_of(comparison, MOST_PER_GROUP, seed=seed)


def _fit(comparison: Comparison) -> Fit:
    return comparison.fit(_features(comparison.sample, comparison.positions))


def _features(sample: Sample, positions: NDArray[np.intp]) -> NDArray[np.float64]:
    """What import measured: a histogram, a colour, or else the main patterns of the thumbnails."""
    kind = sample.cohorts[0].kind
    if kind == "xray":
        return sample_ppi(sample, positions)
    if kind == "fundus":
        return np.asarray(sample.rows[LAB].iloc[positions].dropna(axis=1).to_numpy(np.float64))
    pixels = sample_thumbnails(sample.subset(positions)).reshape(len(positions), -1).astype(np.float64)
    # The components know nothing of the groups, so permuting the groups afterwards stays valid.
    left, singular, _ = np.linalg.svd(pixels - pixels.mean(axis=0), full_matrices=False)
    return np.asarray((left * singular)[:, : min(THUMBNAIL_COMPONENTS, default_bins(len(positions)))])


def _test(comparison: Comparison, fit: Fit, permutations: int, seed: int) -> ManovaTest:
    """MANOVA on coarse and on fine bins, with the better p-value doubled for having had two tries."""
    width = fit.residuals.values.shape[1]
    fine = default_bins(comparison.basis.n_patients) if width > THUMBNAIL_COMPONENTS else max(width, 2)
    tries = sorted({min(COARSE_BINS, fine), fine})
    tests: list[ManovaTest] = []
    for bins in tries:
        settled = bool(tests) and tests[0].p <= 1 / permutations
        tests.append(
            run_test(comparison, fit=fit, bins=bins, permutations=0 if settled else permutations, seed=seed)
        )
    p = min(len(tries) * float(np.nanmin([test.p for test in tests])), 1.0)
    return replace(tests[-1], p=p, effect_size=max(test.effect_size for test in tests))


def _where(comparison: Comparison) -> tuple[tuple[int, int] | None, str]:
    """The gray range that differs most, and the words that say where the difference lies."""
    kind, names, by = comparison.sample.cohorts[0].kind, comparison.basis.tested, comparison.basis.by
    if kind == "xray":
        found = strongest_ranges(_fit(comparison), names)[0]
        return (
            found.low,
            found.high,
        ), f": patients {whose(by, found.higher)} have more pixels at gray {found.low}–{found.high}"
    if kind == "fundus":
        medians = (
            comparison.sample.rows["rps"]
            .iloc[comparison.positions]
            .groupby(comparison.design.groups)
            .median()
        )
        lowest, highest = (whose(by, names[code]) for code in (medians.idxmin(), medians.idxmax()))
        return None, f": the pigment score is lowest for patients {lowest} and highest for those {highest}"
    return None, ""
