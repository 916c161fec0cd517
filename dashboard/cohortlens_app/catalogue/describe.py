"""Descriptions of any cohort."""

from cohortlens.cohorts.describe import Description, describe
from cohortlens.cohorts.flow import exclusion_flow
from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.store import KINDS
from cohortlens_app.catalogue.entry import Analysis, View
from cohortlens_app.catalogue.options import NoOptions
from cohortlens_app.figures.describe import draw_age_and_sex, draw_exclusions, draw_table_one


def _age_and_sex(sample: Sample) -> Description:
    return describe(
        sample, tuple(name for name in ("age", "sex") if name in sample.comparable() and name != sample.by)
    )


ANALYSES = (
    Analysis(
        name="table1",
        summary="Patients and images by group, with missingness.",
        kinds=KINDS,
        options=NoOptions,
        compute=lambda sample, options, progress: describe(sample),
        views=(
            View(
                "table1",
                "Patients and images by group",
                lambda result, sample, options: draw_table_one(result, sample),
                "Each column is a group. A row named missing counts the patients for whom the attribute is"
                " not known.",
            ),
        ),
        methods=lambda result, sample, options: (
            f"Patients and images were counted by {sample.by}, with missing values as a level of their own."
        ),
        standard=True,
    ),
    Analysis(
        name="exclusions",
        summary="What became of every image, from the source to the selection.",
        kinds=KINDS,
        options=NoOptions,
        compute=lambda sample, options, progress: exclusion_flow(sample),
        views=(
            View(
                "exclusions",
                "Exclusion flow",
                lambda result, sample, options: draw_exclusions(result),
                "Every image that was found or listed is either usable or excluded for a reason. The cohort's"
                " page names the files.",
            ),
        ),
        methods=lambda result, sample, options: (
            "Files that could not be measured were excluded at import and counted by reason."
        ),
        standard=True,
    ),
    Analysis(
        name="age-and-sex",
        summary="Age and sex by group.",
        kinds=KINDS,
        options=NoOptions,
        compute=lambda sample, options, progress: _age_and_sex(sample),
        views=(
            View(
                "age-and-sex",
                "Age and sex by group",
                lambda result, sample, options: draw_age_and_sex(result, sample),
                "Groups that differ in age or sex may differ in their images for that reason alone. Click a"
                " bar to see its images.",
            ),
        ),
        methods=lambda result, sample, options: "Age and sex were tabulated by group.",
    ),
)
