"""Save, import, apply, export and remove pigment scales from the Pigment page."""

import base64
from typing import Any

from dash import ALL, Dash, Input, Output, State, ctx, dcc, html, no_update, set_props
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from cohortlens.cohorts.sample import Sample, select
from cohortlens.cohorts.scales import (
    LARGEST_FILE,
    Scale,
    import_scale,
    list_scales,
    remove_scale,
    save_scale,
)
from cohortlens.errors import InputError
from cohortlens.pigment.plane import fit_scale_on
from cohortlens_app.catalogue.options import Query
from cohortlens_app.catalogue.query import format_query, parse_query, read_selection
from cohortlens_app.web.address import HERE, change_id
from cohortlens_app.web.controls import labelled
from cohortlens_app.web.parts import message


def layout(sample: Sample, query: Query) -> Component:
    name = dcc.Input(
        id="scale-name", placeholder="Name", maxLength=80, style={"flex": "0 0 220px", "width": 220}
    )
    upload = dcc.Upload(html.Button("Import a scale…", className="button"), id="scale-file")
    save = html.Button("Fit on this selection and save", id="scale-save", className="button")
    return html.Div(
        [
            html.Div(
                labelled(
                    "New scale", html.Div([name, save, upload], className="control-row"), className="wide"
                ),
                className="toolbar",
            ),
            html.Div(id="scale-message"),
            html.Div(_saved(sample.selection.scale), id="scale-list"),
            dcc.Download("scale-download"),
        ],
        className="view",
    )


def _saved(in_use: str | None) -> Component:
    scales = list_scales()
    if not scales:
        return html.P(
            "Save a scale to keep scores comparable over time, or to send it to another hospital. It holds "
            "no images and nothing about any one patient.",
            className="hint",
            style={"margin": "6px 0 0"},
        )
    head = html.Tr([html.Th(title) for title in ("Scale", "Fitted on", "")])
    default = html.Tr(
        [html.Td("Default"), html.Td("the first cohort, unfiltered"), html.Td(_use(None, not in_use))]
    )
    rows = [_row(scale, (in_use or "").casefold() == scale.name.casefold()) for scale in scales]
    return html.Div(
        html.Table([html.Thead(head), html.Tbody([default, *rows])], className="data"),
        className="table-scroll",
    )


def _use(name: str | None, in_use: bool) -> Component:
    identity = change_id({"scale": [name] if name else []}, "scale")
    return html.Button("In use" if in_use else "Use", id=identity, className="button", disabled=in_use)


def _row(scale: Scale, in_use: bool) -> Component:
    # Dash cannot have every character in an id, so a scale is named there by its fingerprint.
    export = html.Button("Export", id={"export_scale": scale.fingerprint}, className="button")
    remove = dcc.ConfirmDialogProvider(
        html.Button("Remove", className="button"),
        id={"remove_scale": scale.fingerprint},
        message=f"Remove the scale “{scale.name}”? Views that use it will no longer open.",
    )
    actions = html.Div(
        [_use(scale.name, in_use), export, None if in_use else remove], className="control-row"
    )
    return html.Tr([html.Td(scale.name), html.Td(f"{scale.n_images:,} {scale.fitted_on}"), html.Td(actions)])


def _clicked(kind: str) -> Scale:
    """The scale whose button was pressed. Dash also calls back when the buttons appear."""
    if len(ctx.triggered) == 1 and ctx.triggered[0]["value"]:
        for scale in list_scales():
            if scale.fingerprint == ctx.triggered_id[kind]:
                return scale
    raise PreventUpdate


def register(app: Dash) -> None:
    @app.callback(
        Output("scale-message", "children"),
        Input("scale-save", "n_clicks"),
        Input("scale-name", "n_submit"),
        Input("scale-file", "contents"),
        State("scale-name", "value"),
        HERE,
        prevent_initial_call=True,
    )
    def add(_clicks: int, _submits: int, upload: str | None, name: str | None, here: str) -> Any:
        if not ctx.triggered[0]["value"]:
            raise PreventUpdate
        query, name = parse_query(here), (name or "").strip()
        try:
            if ctx.triggered_id == "scale-file":
                # Forget the file, so that it can be chosen again under another name.
                set_props("scale-file", {"contents": None})
                content = base64.b64decode((upload or "").partition(",")[2][: 4 * LARGEST_FILE])
                scale = import_scale(content, name=name or None)
            else:
                scale = save_scale(fit_scale_on(select(read_selection(query)), name=name))
        except InputError as error:
            return message(str(error), tone="warning")
        set_props("settled", {"data": None})
        set_props("url", {"search": format_query({**query, "scale": [scale.name]})})
        return no_update

    @app.callback(
        Output("scale-download", "data"), Input({"export_scale": ALL}, "n_clicks"), prevent_initial_call=True
    )
    def export(_clicks: list[int]) -> dict[str, str]:
        scale = _clicked("export_scale")
        stem = "".join(letter if letter.isalnum() else "-" for letter in scale.name)
        return {"content": scale.to_json().decode(), "filename": f"{stem}.scale.json"}

    @app.callback(
        Output("scale-list", "children"),
        Input({"remove_scale": ALL}, "submit_n_clicks"),
        HERE,
        prevent_initial_call=True,
    )
    def remove(_clicks: list[int], here: str) -> Component:
        remove_scale(_clicked("remove_scale").name)
        return _saved(read_selection(parse_query(here)).scale)
