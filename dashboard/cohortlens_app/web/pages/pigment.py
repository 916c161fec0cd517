"""The Pigment page."""

from dash import Dash, html
from dash.development.base_component import Component

from cohortlens.cohorts.sample import Sample
from cohortlens_app.catalogue.options import Query
from cohortlens_app.web.address import change_id
from cohortlens_app.web.card import Card
from cohortlens_app.web.controls import aria, labelled
from cohortlens_app.web.pages import pigment_genetics, pigment_scales
from cohortlens_app.web.study_page import StudyPage, Tab

_STRICTNESS = {"Keep all": 0.0, "Lenient": 0.5, "Usual": 1.0, "Strict": 1.5, "Strictest": 2.0}


def _strictness(sample: Sample, query: Query) -> Component:
    def button(name: str, value: float) -> Component:
        chosen = value == sample.selection.strictness
        return html.Button(
            name,
            id=change_id({"strictness": [] if value == 1 else [f"{value:g}"]}, "strictness"),
            className="button primary" if chosen else "button",
            **aria(pressed=str(chosen).lower()),
        )

    buttons = html.Div([button(*each) for each in _STRICTNESS.items()], className="control-row")
    return html.Div(labelled("Quality gate, on every page", buttons, className="wide"), className="toolbar")


def _register(app: Dash) -> None:
    pigment_scales.register(app)
    pigment_genetics.register(app)


PAGE = StudyPage(
    path="/pigment",
    title="Pigment",
    order=2,
    kinds=("fundus",),
    register=_register,
    tabs=(
        Tab("scores", "Scores", (Card("pigment", 5), Card("pigment-gallery", 7, controls=("shuffle",)))),
        Tab("coverage", "Coverage", (Card("coverage", controls=("reference",)), Card("coverage-overlap"))),
        Tab(
            "associations",
            "Associations",
            (
                Card("associations", 7),
                Card("associations-means", 5, controls=("means_of",)),
                Card("associations-tests", 7),
                Card("associations-strata", 5),
            ),
            controls=("adjust", "reference"),
        ),
        Tab(
            "quality",
            "Quality",
            (
                Card("quality", 6),
                Card("quality-strictness", 6),
                Card("quality-rejected", controls=("shuffle",)),
            ),
            above=_strictness,
        ),
        Tab(
            "reliability",
            "Reliability",
            (
                Card("icc", 6),
                Card("icc-eyes", 6),
                Card("masks", 6),
                Card("masks-change", 6),
                Card("icc-repeats"),
            ),
        ),
        Tab(
            "scale",
            "Scale",
            (Card("scale", 6), Card("scale-lightness", 6), Card("scale-cameras")),
            above=pigment_scales.layout,
        ),
        pigment_genetics.TAB,
    ),
)
