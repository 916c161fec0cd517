"""The home page: the cohorts, and the imports that are under way."""

import contextlib
from typing import Any

import numpy as np
from dash import ALL, Dash, Input, Output, State, dcc, html, no_update
from dash.development.base_component import Component

from cohortlens.cohorts.importing.unfinished import unfinished_imports
from cohortlens.cohorts.importing.uploads import discard_upload, waiting_uploads
from cohortlens.cohorts.relocation import missing_roots
from cohortlens.cohorts.store import (
    Cohort,
    find_cohort,
    folder_for,
    list_cohorts,
    unreadable_cohorts,
)
from cohortlens.errors import InputError
from cohortlens_app.catalogue.cache import remove_with_results
from cohortlens_app.catalogue.options import Query
from cohortlens_app.figures.cohorts import KIND_TITLES, file_size
from cohortlens_app.figures.pictures import image_address
from cohortlens_app.figures.text import counted
from cohortlens_app.jobs.analyses import demo_request
from cohortlens_app.jobs.control import job_for, start
from cohortlens_app.jobs.imports import latest_import, order_of
from cohortlens_app.jobs.state import active_jobs
from cohortlens_app.web.page import Page
from cohortlens_app.web.pages.cohort_parts import (
    box,
    caution,
    cohort_address,
    findings_link,
    heading,
    pressed,
    sheet,
    simulated_badge,
    study_link,
)
from cohortlens_app.web.parts import job_progress, message, poll

_PICTURES = 3


def _layout(query: Query) -> Component:
    purpose = "See what a cohort's images give away about its patients, and where a model will fail."
    add = dcc.Link("Add a cohort", href="/add", className="button primary large")
    return sheet(
        heading(html.Div([html.H1("Cohorts"), html.P(purpose, className="lead-text")]), add),
        html.Div(_under_way(), id="home-work", className="stack only-if-filled"),
        html.Div(_cohorts(), id="home-cohorts", className="stack"),
        html.P(
            "A research tool, not a medical device. "
            "Images and tables stay on the computer that runs CohortLens.",
            className="hint",
        ),
        dcc.Store("home-shown", data=_revision()),
        poll("home-poll", times=int(_importing())),
        dcc.Store("home-pressed", data=0),
    )


def _importing() -> bool:
    return any(job.request().lane == "import" for job, _ in active_jobs())


def _revision() -> list[Any]:
    return [_importing(), *(cohort.fingerprint for cohort in list_cohorts())]


def _cohorts() -> list[Component]:
    cohorts = sorted(list_cohorts(), key=lambda cohort: cohort.simulated)
    offer_demo = not _importing() and not any(cohort.simulated for cohort in cohorts)
    demo = [html.Button("Build the simulated demo", id={"home": "demo", "of": ""}, className="link-button")]
    if not cohorts:
        return [
            message(
                "No cohorts yet. Add a folder of images, with its spreadsheet if there is one.",
                *demo * offer_demo,
            )
        ]
    return [
        html.Div([_card(cohort) for cohort in cohorts], className="cohort-grid"),
        html.Div(demo * offer_demo),
    ]


def _card(cohort: Cohort) -> Component:
    manifest = cohort.manifest
    facts = [counted(manifest.n_patients, "patient"), counted(manifest.n_images, "image")]
    facts += [f"{manifest.n_excluded:,} excluded"] * bool(manifest.n_excluded)
    details = dcc.Link("Details and editing", href=cohort_address(cohort), className="link-button")
    return box(
        _strip(cohort),
        heading(html.H2(dcc.Link(cohort.name, href=cohort_address(cohort))), simulated_badge(cohort)),
        html.P([KIND_TITLES[cohort.kind], " · ", details, html.Br(), " · ".join(facts)], className="hint"),
        html.Div([findings_link(cohort), study_link(cohort)], className="control-row"),
        className="cohort-card",
    )


def _strip(cohort: Cohort) -> Component:
    if not cohort.has_images:
        return html.Div("Measurements only", className="strip empty")
    if missing_roots(cohort):
        link = dcc.Link("The images have moved. Say where they are.", href=cohort_address(cohort, "edit"))
        return html.Div(link, className="strip empty")
    usable = np.flatnonzero(cohort.usable)
    rows = [int(part[len(part) // 2]) for part in np.array_split(usable, _PICTURES) if len(part)]
    pictures = [
        html.Img(src=image_address(cohort, row, 192), alt="") for row in rows if cohort.path(row).exists()
    ]
    return html.Div(pictures, className="strip")


def _under_way() -> list[Component]:
    """Running imports, then stopped ones, then uploads that no import has taken."""
    boxes, names, taken = [], set[str](), set[str]()
    for job, state in active_jobs():
        if job.request().lane == "import":
            order = order_of(job)
            show = dcc.Link("Show", href=f"/import?job={job.id}", className="button") if order else None
            boxes.append(box(heading(html.H2(job.request().title), show), job_progress(state)))
            names.update([order.name] if order else unfinished_imports())
            taken.update(order.uploads if order else ())
    if (demo := job_for(demo_request()).state()) and demo.phase == "failed":
        boxes.append(caution(f"The demo could not be built. {demo.message}"))
    boxes += map(caution, unreadable_cohorts())
    for name in sorted(set(unfinished_imports()) - names):
        text, resume = f"The import of {name} has not finished.", None
        if stopped := latest_import(name):
            resume = dcc.Link("Continue", href=f"/import?job={stopped.id}", className="button")
            taken.update(order.uploads if (order := order_of(stopped)) else ())
        else:
            text += " If it was stopped, the same command carries on."
        boxes.append(box(heading(html.P(text), resume, _discard("import", folder_for(name).name))))
    for upload, size in waiting_uploads().items():
        if upload not in taken:
            resume = dcc.Link("Continue", href=f"/add?upload={upload}", className="button")
            text = f"{file_size(size)} of uploaded files are not in a cohort yet."
            boxes.append(box(heading(html.P(text), resume, _discard("upload", upload))))
    return boxes


def _discard(what: str, identity: str) -> Component:
    return html.Button("Discard", id={"home": what, "of": identity}, className="button")


def _act(what: str, identity: str) -> None:
    if what == "demo":
        start(demo_request())
    elif what == "upload":
        discard_upload(identity)
    for name in unfinished_imports():
        if what == "import" and folder_for(name).name == identity and not find_cohort(name):
            with contextlib.suppress(InputError):  # It is running elsewhere, and stays listed.
                remove_with_results(name)


def _register(app: Dash) -> None:
    @app.callback(
        Output("home-work", "children"),
        Output("home-cohorts", "children"),
        Output("home-shown", "data"),
        Output("home-poll", "max_intervals"),
        Input("home-poll", "n_intervals"),
        Input("home-pressed", "data"),
        State("home-shown", "data"),
        prevent_initial_call=True,
    )
    def refresh(polls: int, _presses: int, shown: list[Any]) -> tuple[Any, ...]:
        importing, *_ = revision = _revision()
        return _under_way(), no_update if revision == shown else _cohorts(), revision, polls + importing

    @app.callback(
        Output("home-pressed", "data"),
        Input({"home": ALL, "of": ALL}, "n_clicks"),
        State("home-pressed", "data"),
        prevent_initial_call=True,
    )
    def act(_clicks: list[int], presses: int) -> int:
        button = pressed()
        _act(button["home"], button["of"])
        return presses + 1


PAGE = Page(path="/", title="Cohorts", order=0, layout=_layout, register=_register)
