"""The cross-population page."""

from collections.abc import Callable, Sequence
from typing import Any

import dash_bootstrap_components as dbc
from dash import Dash, Input, Output, State, dcc, html
from dash.development.base_component import Component

from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.store import KINDS, Cohort
from cohortlens.errors import InputError
from cohortlens.transfer.labels import likeliest_label, looks_like_label
from cohortlens_app.catalogue.options import Query, fields_of
from cohortlens_app.catalogue.study import Study
from cohortlens_app.catalogue.transfer.matrix import run_of
from cohortlens_app.catalogue.transfer.options import TransferOptions
from cohortlens_app.figures.drawing import Drawing
from cohortlens_app.figures.pictures import image_address
from cohortlens_app.web.address import value_id
from cohortlens_app.web.card import Card, frame, graph_id, study_for
from cohortlens_app.web.controls import control, labelled
from cohortlens_app.web.pages import transfer_runs
from cohortlens_app.web.pages.transfer_controls import chosen, label_controls
from cohortlens_app.web.parts import graph
from cohortlens_app.web.study_page import StudyPage, Tab, first_cohort

_PLAN = Card("transfer-splits")
_MAP = "embedding-map"

# Each point carries row * cohorts + cohort, so hovering needs nothing from the server but the picture.
_SHOW_PREVIEW = """(hover, addresses) => {
    const point = hover?.points[0];
    if (point?.id === undefined) return [false, dash_clientside.no_update, dash_clientside.no_update];
    const row = Math.floor(point.id / addresses.length);
    return [true, point.bbox, addresses[point.id % addresses.length].replace("/0?", `/${row}?`)];
}"""


def _opens_on(available: Sequence[Cohort]) -> Query:
    """Cohorts of one kind that share a label: the user's own before the demo's, and infants first."""
    for simulated in (False, True):
        for kind in reversed(KINDS):
            alike = [
                cohort
                for cohort in available
                if (cohort.kind, cohort.simulated, cohort.has_images) == (kind, simulated, True)
            ]
            for name in dict.fromkeys(name for cohort in alike for name in cohort.attributes):
                sharing = [cohort for cohort in alike if name in cohort.attributes]
                if len(sharing) > 1 and all(
                    looks_like_label(cohort.rows[name]) or name == "stage" for cohort in sharing
                ):
                    return {"cohort": [cohort.name for cohort in sharing[:3]]}
    return first_cohort(available)


def _toolbar(sample: Sample, query: Query, *names: str) -> Component:
    """The label, the mode, the backbone, and the cross-population options in `names`."""
    fields = {field.name: field for field in fields_of(TransferOptions)}
    modes: Any = [
        {"label": title, "value": value} for value, title in (fields["mode"].option.names or {}).items()
    ]
    mode = dbc.RadioItems(
        modes,
        chosen(query, "mode") or "quick",
        id=value_id("mode", "quick", redraw=True),
        className="segments",
    )
    controls = [
        *label_controls(sample, query, unset=likeliest_label(sample) or "Choose"),
        labelled("Mode", mode, help=fields["mode"].option.help),
        *(control(fields[name], sample, query) for name in ("backbone", *names)),
    ]
    return html.Div(controls, className="toolbar")


def _awaits_training(query: Query) -> bool:
    try:
        study, _ = study_for(_PLAN.view, query)
        run = run_of(study.sample, study.options)
    except InputError:
        return False  # the cards say what is wrong
    return run is not None and not run.finished


def _above(*names: str) -> Callable[[Sample, Query], Component]:
    """The toolbar and, wherever training can be started, the time that it will take."""

    def draw(sample: Sample, query: Query) -> Component:
        plan = html.Div(frame(_PLAN, [], first=False), className="cards") if _awaits_training(query) else None
        return html.Div([_toolbar(sample, query, *names), plan], style={"display": "contents"})

    return draw


def _map_with_preview(study: Study, _: Any, drawing: Drawing) -> Component:
    assert drawing.figure is not None
    return html.Div(
        [
            graph(drawing.figure, graph_id(_MAP), clear_on_unhover=True),
            dcc.Tooltip(
                html.Img(id="map-preview", alt="The image under the pointer", width=180),
                id="map-tooltip",
                direction="top",
                background_color="#111827",
                border_color="#374151",
            ),
            dcc.Store(
                "map-addresses", data=[image_address(cohort, 0, 256) for cohort in study.sample.cohorts]
            ),
        ],
        style={"position": "relative"},
    )


def _register(app: Dash) -> None:
    app.clientside_callback(
        _SHOW_PREVIEW,
        Output("map-tooltip", "show"),
        Output("map-tooltip", "bbox"),
        Output("map-preview", "src"),
        Input(graph_id(_MAP), "hoverData"),
        State("map-addresses", "data"),
        prevent_initial_call=True,
    )
    transfer_runs.register(app)


PAGE = StudyPage(
    path="/transfer",
    title="Cross-population",
    order=3,
    kinds=KINDS,
    opens_on=_opens_on,
    register=_register,
    tabs=(
        Tab(
            "matrix",
            "Matrix",
            (
                Card("transfer-matrix", 6, ("metric",)),
                Card("transfer-differences", 6),
                Card("transfer-confusions", controls=("threshold",)),
                Card("transfer-causes"),
            ),
            above=_above(),
        ),
        Tab(
            "cell",
            "One cell",
            (Card("transfer-cell", 4, ("threshold",)), Card("transfer-curves", 8), Card("transfer-errors")),
            above=_above("train", "test"),
        ),
        Tab(
            "map",
            "Map of images",
            (Card(_MAP, controls=("colour", "train"), body=_map_with_preview), Card("embedding-origin")),
            above=_toolbar,
        ),
        Tab(
            "training",
            "Training",
            (
                Card(_PLAN.view, controls=("epochs", "patience")),
                Card("transfer-losses"),
                Card("transfer-folds"),
                Card("transfer-table"),
            ),
            above=_toolbar,
        ),
        Tab("preprocessing", "Preprocessing", (Card("preprocessing", controls=("image", "example")),)),
        Tab("runs", "Runs", (Card("transfer-runs", controls=("metric",)),), above=transfer_runs.kept_runs),
    ),
)
