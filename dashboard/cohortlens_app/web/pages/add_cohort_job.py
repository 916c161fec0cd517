"""An import while it runs, and how it ended."""

from typing import Any

from dash import ALL, Dash, Input, Output, State, dcc, html, no_update
from dash.development.base_component import Component

from cohortlens.cohorts.importing.ledger import PASSED_OVER, read_ledger
from cohortlens.cohorts.store import open_cohort
from cohortlens.errors import InputError
from cohortlens_app.catalogue.options import Query
from cohortlens_app.catalogue.query import format_query
from cohortlens_app.figures.cohorts import tally, without_flags
from cohortlens_app.jobs import state as jobs
from cohortlens_app.jobs.control import cancel, start
from cohortlens_app.jobs.imports import Order, order_of
from cohortlens_app.web.page import Page
from cohortlens_app.web.pages.cohort_parts import (
    STUDY_PAGES,
    box,
    caution,
    cohort_address,
    findings_link,
    first,
    go_to,
    pressed,
    sheet,
    study_link,
)
from cohortlens_app.web.parts import data_table, job_progress, poll


def _open(identity: str) -> tuple[jobs.Job, Order, jobs.State]:
    job = jobs.Job(identity) if identity.isalnum() else None
    if job and (order := order_of(job)) and (state := job.state()):
        return job, order, state
    raise InputError("This import is no longer known. Its cohort, if it finished, is on the home page.")


def _layout(query: Query) -> Component:
    job, order, state = _open(first(query, "job"))
    return sheet(
        html.H1(job.request().title),
        box(
            html.Div(_status(state), id="import-status", className="stack"),
            html.Div(_actions(order, state), id="import-actions", className="control-row"),
        ),
        dcc.Store("import-job", data=job.id),
        dcc.Store("import-active", data=state.active),
        dcc.Store("import-pressed", data=0),
        poll("import-poll", times=int(state.active)),
    )


def _status(state: jobs.State) -> list[Component]:
    if state.active:
        return [job_progress(state), html.P("You can leave this page: the import goes on.", className="hint")]
    if state.phase == "failed":
        return [caution(without_flags(state.message))]
    if state.phase != "done":
        return [html.P("The import was stopped, and no cohort was changed. What was measured is kept.")]
    cohort = open_cohort(state.message)
    entries = read_ledger(cohort)
    kinds = entries.groupby("kind", sort=False).agg(
        entries=("item", "size"),
        item=("item", "first"),
        reason=("reason", lambda reasons: without_flags(reasons.iloc[0])),
    )
    kinds = kinds.reset_index().set_axis(["Ledger", "Entries", "First", "Reason"], axis=1)
    return [html.P(tally(cohort, entries)), *([data_table(kinds)] if len(kinds) else [])]


def _actions(order: Order, state: jobs.State) -> list[Component]:
    if state.active:
        return [html.Button("Cancel", id={"import": "cancel"}, className="button")]
    if state.phase == "done":
        cohort = open_cohort(state.message)
        ledger = dcc.Link("See the ledger", href=cohort_address(cohort, "ledger"), className="button large")
        return [findings_link(cohort, "large"), study_link(cohort, "large"), ledger]
    files = {
        "to": [order.name] * order.extend,
        "folder": [order.folder] * bool(order.folder),
        "upload": order.uploads,
    }
    return [
        html.Button(
            "Try again" if state.phase == "failed" else "Resume",
            id={"import": "resume"},
            className="button primary",
        ),
        dcc.Link("Back to the preview", href="/add" + format_query(files), className="button"),
    ]


def _move_on(order: Order, state: jobs.State) -> bool:
    """Go straight to the cohort, unless the user has something to read first."""
    cohort = open_cohort(state.message)
    if (read_ledger(cohort)["kind"] != PASSED_OVER).any():
        return False
    go_to("/cohort" if order.extend else STUDY_PAGES[cohort.kind][0], {"cohort": [cohort.name]})
    return True


def _register(app: Dash) -> None:
    @app.callback(
        Output("import-status", "children"),
        Output("import-actions", "children"),
        Output("import-active", "data"),
        Output("import-poll", "max_intervals"),
        Input("import-poll", "n_intervals"),
        Input("import-pressed", "data"),
        State("import-job", "data"),
        State("import-active", "data"),
        prevent_initial_call=True,
    )
    def follow(polls: int, _pressed: int, identity: str, was_active: bool) -> tuple[Any, ...]:
        _, order, state = _open(identity)
        if state.phase == "done" and was_active and _move_on(order, state):
            return no_update, no_update, False, polls
        # Buttons that were redrawn at every poll could not be clicked, or keep the focus.
        actions = no_update if state.active and was_active else _actions(order, state)
        return _status(state), actions, state.active, polls + state.active

    @app.callback(
        Output("import-pressed", "data"),
        Input({"import": ALL}, "n_clicks"),
        State("import-job", "data"),
        State("import-pressed", "data"),
        prevent_initial_call=True,
    )
    def act(_clicks: list[int], identity: str, presses: int) -> int:
        job = _open(identity)[0]
        if pressed()["import"] == "cancel":
            cancel(job)
        else:
            start(job.request())
        return presses + 1


PAGE = Page(path="/import", title="Import", layout=_layout, register=_register)
