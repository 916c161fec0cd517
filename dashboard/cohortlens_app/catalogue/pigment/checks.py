"""Whether the score can be trusted: the quality gate, reliability and the masks."""

from cohortlens.pigment.masking import Masking, mask_effects
from cohortlens.pigment.rejections import Rejections, rejection_rates
from cohortlens.pigment.reliability import Reliability, pigment_reliability
from cohortlens_app.catalogue.entry import Analysis, View
from cohortlens_app.catalogue.options import NoOptions
from cohortlens_app.catalogue.pigment.scores import GalleryOptions, SeedOptions
from cohortlens_app.catalogue.pigment.wording import scoring_methods
from cohortlens_app.figures.pigment import masking, quality, reliability

_BLAND_ALTMAN = (
    "Each dot is the difference within a pair, against the pair's mean. About 95% of differences lie "
    "between the dotted lines. Click a dot far from the rest to see why its two photographs disagree."
)

QUALITY: Analysis[Rejections, GalleryOptions] = Analysis(
    name="quality",
    summary="How many fundus photographs the quality gate rejects, by group and by pigment.",
    kinds=("fundus",),
    options=GalleryOptions,
    compute=lambda sample, options, progress: rejection_rates(sample),
    views=(
        View(
            "quality",
            "Rejections by group and pigment",
            lambda result, sample, options: quality.draw_rates(result, sample),
            "Rejected photographs get no score, so a gate that rejects one group more often leaves it out "
            "of every other figure. A dark fundus is not a bad photograph: if Q5 stands out, click its bar "
            "and check that those photographs really are hazy or underexposed.",
        ),
        View(
            "quality-strictness",
            "Rejections at each strictness",
            lambda result, sample, options: quality.draw_strictness(result, sample),
            "Strictness 0 scores every photograph and 1 is the usual gate. Changing it takes effect at once "
            "and moves no score.",
        ),
        View(
            "quality-rejected",
            "Rejected photographs",
            lambda result, sample, options: quality.draw_rejected(result, sample, shuffle=options.shuffle),
            "Click a photograph to page through all that were rejected for the same reason, each with the "
            "measure that failed, its limit, and the vessels that were found.",
        ),
    ),
    methods=lambda result, sample, options: (
        f"{scoring_methods(sample)} The gate uses measured quantities with fixed limits, not gradability "
        "labels. Rejection rates have Wilson intervals at the sample size that allows for clustering within "
        "patients."
    ),
    standard=True,
)

ICC: Analysis[Reliability, SeedOptions] = Analysis(
    name="icc",
    summary="Agreement of the pigment score between eyes and between repeat photographs.",
    kinds=("fundus",),
    options=SeedOptions,
    compute=lambda sample, options, progress: pigment_reliability(sample, seed=options.seed),
    views=(
        View(
            "icc",
            "Does the score repeat?",
            lambda result, sample, options: reliability.draw_icc(result, sample),
            "The intraclass correlation is the share of the variation that lies between people, not within "
            "a pair: 1 is perfect agreement. It is higher in a cohort with a wider range of pigment or "
            "cameras. Rajesh et al. report 0.788 between eyes in UK Biobank, and 0.920 for repeat "
            "photographs.",
        ),
        View(
            "icc-eyes",
            "Left against right eye",
            lambda result, sample, options: reliability.draw_bland_altman(result, sample, index=0),
            _BLAND_ALTMAN,
        ),
        View(
            "icc-repeats",
            "Repeat photographs of one eye",
            lambda result, sample, options: reliability.draw_bland_altman(result, sample, index=1),
            _BLAND_ALTMAN,
        ),
    ),
    methods=lambda result, sample, options: (
        f"{scoring_methods(sample)} Agreement between a patient's eyes, and between the first two "
        "photographs of one eye, is the one-way, single-measure intraclass correlation (Shrout and Fleiss "
        "1979) with Bland and Altman's limits of agreement. Identical files were not paired."
    ),
    standard=True,
)

MASKS: Analysis[Masking, NoOptions] = Analysis(
    name="masks",
    summary="The area of the vessel and disc masks, and how much the pigment score depends on it.",
    kinds=("fundus",),
    options=NoOptions,
    compute=lambda sample, options, progress: mask_effects(sample),
    views=(
        View(
            "masks",
            "Mask area by group and pigment",
            lambda result, sample, options: masking.draw_mask_areas(result, sample),
            "If the masks work equally well on dark and light fundi, they cover about the same area in "
            "every row. Area also depends on the camera's field of view.",
        ),
        View(
            "masks-change",
            "Effect of smaller and larger masks",
            lambda result, sample, options: masking.draw_mask_changes(result, sample),
            "Each photograph was also scored with its masks one pixel smaller and one pixel larger. Changes "
            "that are small beside the spread of the scores mean that errors in the masks hardly matter.",
        ),
    ),
    table=lambda result, sample, options: masking.masks_table(result, sample),
    methods=lambda result, sample, options: (
        f"{scoring_methods(sample)} Every photograph was scored again after one erosion and after one "
        "dilation of its vessel and disc masks with a 3 × 3 square, at a width of 448 pixels."
    ),
)

ANALYSES = (QUALITY, ICC, MASKS)
