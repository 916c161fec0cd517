"""The X-ray page's tabs of tests, probes and confounders."""

from dash import html
from dash.development.base_component import Component

from cohortlens.xray.probes.probe import ProbeResult
from cohortlens_app.catalogue.study import Study
from cohortlens_app.figures.drawing import Drawing
from cohortlens_app.figures.xray.probes import strongest_band
from cohortlens_app.web.address import change_id
from cohortlens_app.web.card import Card, graph_id
from cohortlens_app.web.parts import graph
from cohortlens_app.web.study_page import Tab


def _importance_with_links(study: Study, result: ProbeResult, drawing: Drawing) -> Component:
    buttons = []
    if (band := strongest_band(result)) is not None:
        low, high = band["gray_low"], band["gray_high"]
        show = change_id({"tab": ["explore"], "gray": [f"{low}..{high}"]})
        buttons.append(html.Button(f"Show {low}–{high} on the images", id=show, className="button"))
    if (gray := study.options.gray) and gray != study.options.gray_range:
        only = change_id({"gray_range": [gray]})
        buttons.append(html.Button(f"Probe only {gray.replace('..', '–')}", id=only, className="button"))
    if study.options.gray_range:
        buttons.append(
            html.Button("Probe all gray values", id=change_id({"gray_range": []}), className="button")
        )
    figure = graph(drawing.figure, graph_id("probe-importance"))
    return html.Div([figure, html.Div(buttons, className="control-row presets")])


TABS = (
    Tab(
        "tests",
        "Tests",
        (
            Card("manova", controls=("all_images",)),
            Card("contrasts", controls=("reference",)),
            Card("correlation", 6),
            Card("split-half", 6),
        ),
        controls=("adjust",),
    ),
    Tab(
        "probes",
        "Probes",
        (Card("probe", 7), Card("probe-roc", 5), Card("probe-importance", body=_importance_with_links)),
        controls=("model", "target", "versus", "gray_range"),
    ),
    Tab("machine", "Patient or machine", (Card("confounding"),), controls=("adjust", "gray_range")),
)
