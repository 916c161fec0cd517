"""The pin button of every card."""

from typing import Any
from uuid import uuid4

from dash import MATCH, ClientsideFunction, Dash, Input, Output, ctx, html
from dash.exceptions import PreventUpdate

from cohortlens.errors import InputError
from cohortlens_app.catalogue.query import parse_query
from cohortlens_app.report.pins import Pin, add_pin
from cohortlens_app.web.access import current_user
from cohortlens_app.web.card import own_parameters, study_for


def register(app: Dash) -> None:
    # The browser knows the gray range and the zoom, so a click goes through it first.
    app.clientside_callback(
        ClientsideFunction("downloads", "viewOnScreen"),
        Output({"pin": MATCH, "part": "view"}, "data"),
        Input({"pin": MATCH, "part": "button"}, "n_clicks"),
        prevent_initial_call=True,
    )

    @app.callback(
        Output({"pin": MATCH, "part": "button"}, "children"),
        Input({"pin": MATCH, "part": "view"}, "data"),
        prevent_initial_call=True,
    )
    def pin(on_screen: str | None) -> Any:
        if not on_screen:
            raise PreventUpdate
        view, query = ctx.triggered_id["pin"], parse_query(on_screen)
        try:
            sample = study_for(view, query)[0].sample
        except InputError as error:
            return str(error)
        keys = [cohort.key for cohort in sample.cohorts]
        zoom = {"zoom": query["zoom"]} if "zoom" in query else {}
        own = parse_query(own_parameters(view, query))
        add_pin(current_user(), Pin(view, own | zoom | {"cohort": keys, "by": [sample.by]}))
        # It fades, since the view can change under it without the card being drawn again.
        return [html.Span("Pinned ✓", className="passing", key=uuid4().hex), "Pin to report"]
