"""The part of a methods paragraph that all pigment analyses share."""

from cohortlens.cohorts.sample import Sample
from cohortlens.pigment.patients import scale_of


def scoring_methods(sample: Sample) -> str:
    scale = scale_of(sample)
    parts = []
    if any(cohort.has_images for cohort in sample.cohorts):
        parts.append(
            "Each photograph was cropped to its field, and those that failed a gate on exposure, vessel "
            f"visibility and sharpness (strictness {sample.selection.strictness:g}) were not scored. "
            "Vessels and optic disc were masked, by two U-Nets unless masks were supplied, and the median "
            "CIELAB a and b of the remaining background were taken."
        )
    if tables := [cohort.name for cohort in sample.cohorts if not cohort.has_images]:
        parts.append(f"The background colours of {', '.join(tables)} were imported from a table.")
    parts.append(
        "The retinal pigment score (RPS; Rajesh et al. 2025) is the position of a and b along their first "
        f"principal axis, fitted on {scale.n_images:,} {scale.fitted_on} ({scale.variance_share:.1%} of "
        "their variance). Scores were averaged within an eye, then within a patient."
    )
    return " ".join(parts)
