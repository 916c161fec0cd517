"""Add a cohort, or add to one: choose the files, check the preview, start the import."""

from dataclasses import replace
from functools import lru_cache
from typing import Any
from uuid import uuid4

from dash import ALL, Dash, Input, Output, State, ctx, dcc, html, no_update
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from cohortlens.cohorts.importing.preview import Preview, Survey, preview, survey
from cohortlens.cohorts.storage.places import checked_name
from cohortlens.cohorts.store import Cohort, Kind, find_cohort, open_cohort
from cohortlens.cohorts.tables.roles import IGNORE, KEEP, RoleChoice, split_side
from cohortlens.errors import InputError
from cohortlens_app.catalogue.options import Query
from cohortlens_app.catalogue.query import format_query, parse_query
from cohortlens_app.figures.cohorts import without_flags
from cohortlens_app.jobs.control import start
from cohortlens_app.jobs.imports import Order, import_request, origin_of
from cohortlens_app.web import access, uploads
from cohortlens_app.web.controls import labelled
from cohortlens_app.web.page import Page
from cohortlens_app.web.pages import add_cohort_preview as shown
from cohortlens_app.web.pages.cohort_parts import (
    box,
    caution,
    first,
    go_to,
    heading,
    pressed,
    server_path,
    sheet,
)
from cohortlens_app.web.parts import message

Choices = dict[str, list[Any]]
"""`roles` as in an `Order`, and `leave_out`."""


def _layout(query: Query) -> Component:
    cohort = _target(query)
    title = html.H1(f"Add images or tables to {cohort.name}" if cohort else "Add a cohort")
    # A visit keeps its look at the files; a reload takes a fresh one.
    visit = dcc.Store("add-visit", data=format_query({**query, "visit": [uuid4().hex]}))
    if not (query.get("upload") or first(query, "folder")):
        return sheet(title, _drop_zone(compact=False), _folder_form(), visit)
    again = dcc.Link(
        "Choose other files", href="/add" + format_query({"to": query.get("to", [])}), className="button"
    )
    waiting = message("Looking through the files…")
    return sheet(
        heading(title, again),
        html.Div(waiting, id="add-survey", className="stack"),
        _drop_zone(compact=True),
        visit,
    )


def _drop_zone(*, compact: bool) -> Component:
    buttons = [
        html.Button(
            "Choose a folder", id="choose-folder", className="button" if compact else "button primary large"
        ),
        html.Button("Choose files", id="choose-files", className="button" if compact else "button large"),
    ]
    status = [
        html.P(className="upload-text", role="status"),
        html.Progress(title="Upload"),
        html.Button("Stop", id="upload-stop", className="button"),
    ]
    words: list[Component] = [
        html.H2("Drop a folder, a zip or loose files here"),
        html.P("DICOM, PNG, JPEG or TIFF, with any spreadsheets, just as they are.", className="lead-text"),
    ]
    if compact:
        words = [html.P("Is a table missing? Drop it here.", className="lead-text")]
    content = [
        *words,
        html.Div(buttons, className="control-row"),
        html.Div(status, className="upload-status"),
    ]
    return html.Div(content, id="drop-zone", className="compact" if compact else "")


def _folder_form() -> Component:
    path = dcc.Input(
        id="add-folder",
        placeholder="The full path of a folder, a zip or a table of histograms",
        className="grow",
    )
    look = html.Button("Preview", id="add-look", className="button large")
    return box(
        labelled(
            "Or name a folder on the computer that runs CohortLens",
            html.Div([path, look], className="control-row"),
        ),
        html.P(
            "A folder is read in place: nothing is copied or changed. That suits large cohorts.",
            className="hint",
        ),
    )


def _target(query: Query) -> Cohort | None:
    return open_cohort(first(query, "to")) if first(query, "to") else None


def _files(query: Query) -> tuple[str, list[str], list[str]]:
    """The folder and the uploads that an address names, and the folders that links must stay within."""
    within = [str(root) for root in access.current().roots]
    return server_path(first(query, "folder")), list(query.get("upload", [])), within


@lru_cache(maxsize=2)
def _survey(visit: str) -> Survey:
    query = parse_query(visit)
    try:
        return survey(origin_of(*_files(query)), into=_target(query))
    except OSError as error:
        raise InputError(f"These files cannot be read: {error.strerror}.") from None


def _preview(visit: str, kind: Kind, choices: Choices) -> Preview:
    roles = [RoleChoice(*choice) for choice in choices["roles"]]
    return preview(
        _survey(visit), kind, roles, leave_out=choices["leave_out"], into=_target(parse_query(visit))
    )


def _with_choice(choices: Choices, seen: Survey, control: dict[str, Any], value: Any) -> Choices:
    """Record a change of a table's switch or of a column's role. A role leaves the column that had it."""
    table = seen.tables[control["table"]]
    if "column" not in control:
        others = [name for name in choices["leave_out"] if name != table.name]
        return {**choices, "leave_out": others if value else [*others, table.name]}
    column = table.columns[control["column"]]
    shareable = value in (KEEP, IGNORE) or (value == "image" and split_side(column))
    kept = [
        [role, other, name]
        for role, other, name in choices["roles"]
        if name != table.name or (other != column and (role != value or shareable))
    ]
    return {**choices, "roles": [*kept, [value, column, table.name]]}


def _order(visit: str, name: str, kind: Kind, masks: str, confirmed: bool, choices: Choices) -> Order:
    query, seen = parse_query(visit), _survey(visit)
    reports = [report for _, report in _preview(visit, kind, choices).tables]
    misfits = [report.name for report in reports if shown.is_misfit(report, seen)]
    if misfits and (len(misfits) == len(reports) or seen.found.empty):
        raise InputError(f"{misfits[0]} does not fit the images yet. Correct its columns, or switch it off.")
    folder, uploaded, within = _files(query)
    order = Order(
        name=name,
        kind=kind,
        folder=folder,
        uploads=uploaded,
        within=within,
        roles=choices["roles"],
        leave_out=choices["leave_out"],
        masks=server_path(masks) if kind == "fundus" else "",
        replace=confirmed,
    )
    if cohort := _target(query):
        return replace(order, name=cohort.name, extend=True, tables_only=seen.found.empty)
    if find_cohort(name) and not confirmed:
        raise InputError(
            f"There is a cohort named {name} already. Choose another name, or switch on “Replace”."
        )
    return replace(order, name=checked_name(name))


def _register(app: Dash) -> None:
    app.server.register_blueprint(uploads.routes)

    @app.callback(
        Input("add-look", "n_clicks"),
        Input("add-folder", "n_submit"),
        State("add-folder", "value"),
        State("add-visit", "data"),
        prevent_initial_call=True,
    )
    def look(_clicks: int, _submits: int, folder: str | None, visit: str) -> None:
        if pressed() and folder and folder.strip():
            go_to("/add", {"to": parse_query(visit).get("to", []), "folder": [folder]})

    @app.callback(Output("add-survey", "children"), Input("add-survey", "id"), State("add-visit", "data"))
    def show_survey(_arrived: str, visit: str) -> list[Component | None]:
        try:
            query = parse_query(visit)
            return shown.frame(_survey(visit), _target(query), typed_name=first(query, "name"))
        except InputError as error:
            return [message(str(error), tone="warning")]

    @app.callback(
        Output("add-tables", "children"),
        Output("add-outcome", "children"),
        Output("add-choices", "data"),
        Output("add-masks-fold", "hidden"),
        Input("add-kind", "value"),
        Input({"table": ALL, "column": ALL}, "value"),
        Input({"table": ALL}, "value"),
        State("add-choices", "data"),
        State("add-visit", "data"),
    )
    def show_preview(kind: Kind, _roles: Any, _used: Any, choices: Choices, visit: str) -> tuple[Any, ...]:
        control, seen = ctx.triggered_id, _survey(visit)
        changed = choices
        if isinstance(control, dict):
            if len(ctx.triggered) != 1:
                raise PreventUpdate
            changed = _with_choice(choices, seen, control, ctx.triggered[0]["value"])
        try:
            expected = _preview(visit, kind, changed)
        except InputError as error:
            # The roles stay on the page, so that the one that caused this can be changed back.
            a_role = isinstance(control, dict) and "column" in control
            switches = no_update if a_role else shown.tables(seen, None, changed["leave_out"])
            return switches, caution(without_flags(str(error))), changed, no_update
        tables = shown.tables(seen, expected, changed["leave_out"])
        return tables, shown.outcome(seen, expected), changed, kind != "fundus" or seen.found.empty

    @app.callback(
        Output("add-message", "children"),
        Output("add-replace-box", "hidden"),
        Input("add-import", "n_clicks"),
        State("add-visit", "data"),
        State("add-name", "value"),
        State("add-kind", "value"),
        State("add-masks", "value"),
        State("add-replace", "value"),
        State("add-choices", "data"),
        prevent_initial_call=True,
    )
    def begin(
        _clicks: int,
        visit: str,
        name: str | None,
        kind: Kind,
        masks: str | None,
        confirmed: bool,
        choices: Choices,
    ) -> tuple[Any, Any]:
        pressed()
        try:
            order = _order(visit, name or "", kind, masks or "", confirmed, choices)
        except InputError as error:
            taken = "to" not in parse_query(visit) and "already" in str(error)
            return caution(str(error)), False if taken else no_update
        _survey.cache_clear()
        go_to("/import", {"job": [start(import_request(order)).id]})
        return None, no_update


PAGE = Page(path="/add", title="Add a cohort", layout=_layout, register=_register)
