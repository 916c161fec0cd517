"""The regression of the pigment score on patients' attributes."""

from dataclasses import dataclass
from typing import Annotated

from cohortlens.cohorts.grouping import is_continuous
from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.scoring import SCORES
from cohortlens.errors import InputError
from cohortlens.pigment.associations import Associations, pigment_associations
from cohortlens.progress import Progress
from cohortlens_app.catalogue.entry import Analysis, View
from cohortlens_app.catalogue.options import Option, Reference
from cohortlens_app.catalogue.pigment.wording import scoring_methods
from cohortlens_app.figures.pigment import associations as figures
from cohortlens_app.figures.text import listed

_INSTANT_IMAGES = 5000


def _covariates(sample: Sample) -> list[str]:
    return [name for name in sample.comparable() if name not in SCORES]


def _numbers(sample: Sample) -> list[str]:
    return [name for name in _covariates(sample) if is_continuous(sample.pool.rows[name])]


Covariates = Annotated[
    tuple[str, ...],
    Option(
        "Covariates", "Attributes to hold constant; by default age and sex.", _covariates, unset="Age and sex"
    ),
]


@dataclass(frozen=True)
class AssociationOptions:
    adjust: Covariates = ()
    reference: Reference = None
    quintiles: Annotated[
        tuple[str, ...],
        Option(
            "In quintiles", "A number to fit as five levels, with a test of trend.", _numbers, unset="None"
        ),
    ] = ()
    trend: Annotated[
        str | None,
        Option(
            "Order for a trend",
            "The order of an attribute's levels, as ATTR=A<B<C. Separate several attributes with semicolons.",
            unset="skin=fair<olive<brown",
        ),
    ] = None
    means_of: Annotated[
        str | None,
        Option("Means by", "The covariate whose adjusted means are drawn.", _covariates, display=True),
    ] = None


def _read_trends(text: str | None) -> dict[str, list[str]]:
    trends = {}
    for part in filter(str.strip, (text or "").split(";")):
        name, equals, order = part.partition("=")
        if not equals:
            raise InputError(f"Cannot read the order {part!r}. Write it as ATTR=A<B<C.")
        trends[name.strip()] = [level.strip() for level in order.split("<")]
    return trends


def _compute(sample: Sample, options: AssociationOptions, progress: Progress) -> Associations:
    return pigment_associations(
        sample,
        adjust=options.adjust,
        reference=options.reference,
        quintiles=options.quintiles,
        trends=_read_trends(options.trend),
        progress=progress,
    )


ASSOCIATIONS: Analysis[Associations, AssociationOptions] = Analysis(
    name="associations",
    summary="Linear regression of the pigment score on patients' attributes.",
    kinds=("fundus",),
    options=AssociationOptions,
    compute=_compute,
    views=(
        View(
            "associations",
            "Associations with the score",
            lambda result, sample, options: figures.draw_forest(result, sample),
            "Each dot is the difference in score from the reference level, or per step of a number, among "
            "patients who are alike in the other covariates. A line that crosses zero leaves the direction "
            "open. An association is not a cause; race and ethnicity are self-reported social categories.",
        ),
        View(
            "associations-means",
            "Adjusted means",
            lambda result, sample, options: figures.draw_means(result, sample, covariate=options.means_of),
            "The mean score in each tenth of a number, or at each level, as if the other covariates were "
            "the same throughout. A bend shows that one straight line does not describe the association.",
        ),
        View(
            "associations-tests",
            "Tests and collinearity",
            lambda result, sample, options: figures.draw_tests(result, sample),
            "p asks whether a covariate matters at all, trend whether the score moves steadily along its "
            "ordered levels, and interaction whether its effect differs between groups. GSIF is how many "
            "times wider its intervals are because it goes together with other covariates; above 2.2, "
            "consider leaving one out.",
        ),
        View(
            "associations-strata",
            "Each group fitted alone",
            lambda result, sample, options: figures.draw_strata(result, sample),
            "Dots on opposite sides of zero suggest that an association differs between groups. Whether it "
            "does is judged by the test of interaction, not by which lines cross zero.",
        ),
    ),
    methods=lambda result, sample, options: (
        f"{scoring_methods(sample)} The standardised score was regressed on "
        f"{listed(list(result.tests['covariate']))} by ordinary least squares (statsmodels), with missing "
        "values as a level of their own. Collinearity was judged by generalised variance inflation factors "
        f"(Fox and Monette 1992). Covariates, linear trends and interactions with {sample.by} were tested "
        "by F tests, each family corrected by Holm's method."
    ),
    pace=lambda sample, options: "instant" if len(sample) <= _INSTANT_IMAGES else "short",
    standard=True,
)

ANALYSES = (ASSOCIATIONS,)
