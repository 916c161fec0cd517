"""The Report page: the standard report, pinned views, Table 1 and the exclusion flow."""

import uuid
from collections.abc import Mapping
from typing import Any

import dash_bootstrap_components as dbc
from dash import ALL, Dash, Input, Output, State, ctx, dcc, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate
from flask import Flask, Response, send_from_directory

from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.store import KINDS, find_cohort
from cohortlens_app.catalogue.index import find_view
from cohortlens_app.catalogue.options import Query
from cohortlens_app.catalogue.query import parse_query, read_selection, write_selection
from cohortlens_app.figures.text import counted, listed
from cohortlens_app.jobs import control as jobs
from cohortlens_app.jobs.reports import reports_folder, write_report
from cohortlens_app.jobs.state import Job
from cohortlens_app.report.pins import Pin, list_pins, move_pin, remove_pin
from cohortlens_app.web.access import current_user
from cohortlens_app.web.address import HERE
from cohortlens_app.web.card import Card
from cohortlens_app.web.controls import aria
from cohortlens_app.web.parts import job_progress, message, poll
from cohortlens_app.web.sitemap import view_address
from cohortlens_app.web.study_page import StudyPage, Tab
from cohortlens_app.web.tables import with_table_paths


def _write_buttons(which: str, *, disabled: bool = False) -> Component:
    buttons = [
        html.Button(text, id={"write": which, "as": suffix}, className=style, disabled=disabled)
        for text, suffix, style in [
            ("Write report", "html", "button primary"),
            ("Write bundle", "zip", "button"),
        ]
    ]
    return html.Div(buttons, className="control-row")


def _pin_row(pin: Pin, *, first: bool, last: bool) -> Component:
    cohorts = [find_cohort(key) for key in pin.query["cohort"]]
    names = [cohort.name if cohort else "a deleted cohort" for cohort in cohorts]
    options = {name: values for name, values in pin.query.items() if name not in ("cohort", "zoom")}
    settings = [f"{name} {' '.join(values)}" for name, values in options.items()]
    address = view_address(pin.view, {"cohort": names, **options}) if all(cohorts) else None
    title = find_view(pin.view)[1].title
    buttons = [
        html.Button(
            sign,
            id={"pinned": pin.id, "does": does},
            className="button",
            disabled=off,
            **aria(label=f"{words} {title}"),
        )
        for sign, does, words, off in [
            ("↑", "up", "Move up", first),
            ("↓", "down", "Move down", last),
            ("×", "remove", "Remove", False),
        ]
    ]
    link = html.Strong(dcc.Link(title, href=address) if address else title)
    text = html.Div(
        [link, html.Div(" · ".join([", ".join(names), *settings]), className="hint")], className="grow"
    )
    return html.Li(html.Div([text, *buttons], className="control-row"))


def _pins() -> list[Component]:
    pins = list_pins(current_user())
    rows = [_pin_row(pin, first=pin is pins[0], last=pin is pins[-1]) for pin in pins]
    empty = html.P(
        "Nothing is pinned yet. Choose “Pin to report” under any figure or table.", className="hint"
    )
    return [html.Ol(rows) if rows else empty, _write_buttons("pinned", disabled=not rows)]


def _reports(sample: Sample, query: Query) -> Component:
    standard = [
        html.H2("Standard report"),
        html.P(
            "Findings, Table 1, exclusions, the figures that apply to this selection, and a methods text, in"
            " one HTML file that opens offline. A bundle adds each figure as SVG, PDF and PNG, its source"
            " data, and the commands that reproduce it."
        ),
        _write_buttons("standard"),
    ]
    privacy = [
        html.H2("What may leave with it"),
        html.P(
            "Reports never hold patient ids, file names or paths. Images can carry burned-in names, and both"
            " images and per-image rows may fall under a data-use agreement."
        ),
        dbc.Switch(id="report-images", label="Include patients' images", value=False),
        dbc.Switch(id="report-rows", label="Include per-image rows", value=False),
    ]
    return html.Div(
        [
            html.Section(standard, className="view span-7"),
            html.Section(privacy, className="view span-5"),
            html.Section(id="report-status", className="view", role="status"),
            html.Section([html.H2("Pinned views"), html.Div(_pins(), id="pins")], className="view"),
            dcc.Store("report-job", storage_type="session"),
            poll("report-poll", times=1),
        ],
        className="cards reports",
    )


def _start(which: str, suffix: str, query: Query, *, images: bool, rows: bool) -> Job:
    pins = list_pins(current_user()) if which == "pinned" else []
    arguments = {
        "name": f"{uuid.uuid4().hex}.{'zip' if suffix == 'zip' else 'html'}",
        "query": write_selection(read_selection(query)),
        "pins": [(pin.view, with_table_paths(find_view(pin.view)[0], pin.query)) for pin in pins],
        "images": images,
        "rows": rows,
    }
    return jobs.start(jobs.request_for(write_report, arguments, title="Writing a report", lane="short"))


def _status(job: Job) -> tuple[Component | None, bool]:
    """What to show of a report's job, and whether it has ended."""
    state = job.state()
    if state is None or state.phase == "cancelled":
        return None, True
    if state.active:
        stop = html.Button("Cancel", id={"write": "nothing", "as": ""}, className="button")
        return html.Div([job_progress(state), stop], className="message"), False
    if state.phase != "done":
        return message(state.message or "The report was interrupted. Write it again.", tone="warning"), True
    kind = "bundle" if state.message.endswith(".zip") else "report"
    link = html.A(
        f"Download the {kind}", href=f"/reports/{state.message}", className="button primary", download=""
    )
    return message(_contents(job.request().arguments, kind), link), True


def _contents(order: Mapping[str, Any], kind: str) -> str:
    """What a finished file holds. The selection and the switches may have changed since."""
    what = (
        f"{kind} of {counted(len(order['pins']), 'pinned view')}"
        if order["pins"]
        else f"standard {kind} on {listed(order['query']['cohort'])}"
    )
    images, rows = ("with" if order[name] else "without" for name in ("images", "rows"))
    return f"The {what} is ready, {images} patients' images and {rows} per-image rows."


def register(app: Dash) -> None:
    server: Flask = app.server

    @server.get("/reports/<name>")
    def download_report(name: str) -> Response:
        return send_from_directory(
            reports_folder(),
            name,
            as_attachment=True,
            download_name=f"cohortlens-report.{name.rpartition('.')[2]}",
        )

    @app.callback(
        Output("pins", "children"), Input({"pinned": ALL, "does": ALL}, "n_clicks"), prevent_initial_call=True
    )
    def arrange(_clicks: list[int]) -> list[Component]:
        if not ctx.triggered[0]["value"]:
            raise PreventUpdate
        pin, does = ctx.triggered_id["pinned"], ctx.triggered_id["does"]
        if does == "remove":
            remove_pin(current_user(), pin)
        else:
            move_pin(current_user(), pin, -1 if does == "up" else 1)
        return _pins()

    @app.callback(
        Output("report-job", "data"),
        Input({"write": ALL, "as": ALL}, "n_clicks"),
        State("report-job", "data"),
        State("report-images", "value"),
        State("report-rows", "value"),
        HERE,
        prevent_initial_call=True,
    )
    def write(_clicks: list[int], last: str | None, images: bool, rows: bool, here: str) -> str | None:
        if not ctx.triggered[0]["value"]:
            raise PreventUpdate
        if last:
            jobs.cancel(Job(last))
        which, suffix = ctx.triggered_id["write"], ctx.triggered_id["as"]
        return (
            None
            if which == "nothing"
            else _start(which, suffix, parse_query(here), images=images, rows=rows).id
        )

    @app.callback(
        Output("report-status", "children"),
        Output("report-poll", "max_intervals"),
        Input("report-job", "data"),
        Input("report-poll", "n_intervals"),
        prevent_initial_call=True,
    )
    def follow(job: str | None, polls: int) -> tuple[Component | None, int]:
        status, ended = _status(Job(job)) if job else (None, True)
        return status, polls if ended else polls + 1


PAGE = StudyPage(
    path="/report",
    title="Report",
    order=5,
    kinds=KINDS,
    tabs=(
        Tab("report", "Reports", (), above=_reports),
        Tab("tables", "Table 1 and exclusions", (Card("table1"), Card("exclusions"))),
    ),
    register=register,
)
