"""One card shows any view of any analysis, and runs the job behind it."""

import contextlib
import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dash import ALL, MATCH, Dash, Input, Output, State, ctx, dcc, html, no_update
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate
from plotly.io.json import to_json_plotly

from cohortlens.errors import InputError, NotEstimable
from cohortlens_app.catalogue.entry import AnyView
from cohortlens_app.catalogue.index import find_view
from cohortlens_app.catalogue.options import Query, fields_of
from cohortlens_app.catalogue.query import SelectionOptions, format_query, parse_query
from cohortlens_app.catalogue.study import Study
from cohortlens_app.figures.drawing import Drawing
from cohortlens_app.jobs import control as jobs
from cohortlens_app.jobs.analyses import study_request
from cohortlens_app.web.address import HERE, in_turn
from cohortlens_app.web.downloads import download_menu
from cohortlens_app.web.parts import data_table, graph, job_progress, message, poll
from cohortlens_app.web.tables import with_table_paths

Body = Callable[[Study, Any, Drawing], Component]


@dataclass(frozen=True)
class Card:
    """A view on a page. `width` is in twelfths, and `controls` are the options shown in its heading."""

    view: str
    width: int = 12
    controls: tuple[str, ...] = ()
    body: Body | None = None
    """Draws the study, its result and its drawing in place of the figure and table."""
    needs: tuple[str, ...] = ()
    """If given, the card appears only once the URL has one of these parameters."""
    graph_properties: Mapping[str, Any] | None = None


def study_for(view: str, query: Query) -> tuple[Study, AnyView]:
    """The study behind a view, as a URL asks for it."""
    analysis, found = find_view(view)
    return Study.from_query(analysis, with_table_paths(analysis, query)), found


def graph_id(view: str) -> dict[str, str]:
    """The id of a card's graph, for a page's own callbacks."""
    return {"graph": view}


def _part(view: Any, part: str, first: bool) -> dict[str, Any]:
    return {"card": view, "part": part, "first": first}


def frame(card: Card, controls: Sequence[Component], *, first: bool) -> Component:
    """A card before its content arrives. The `first` of a page hears of a change before the others."""
    view = find_view(card.view)[1]
    heading = html.Header([html.H2(view.title), html.Div(list(controls), className="card-controls")])
    return html.Section(
        [
            heading,
            html.Div(message("Loading…"), id=_part(card.view, "content", first), className="card-content"),
            dcc.Store(id=_part(card.view, "shown", first)),
            poll(_part(card.view, "poll", first)),
        ],
        id=f"view-{card.view}",
        className=f"view span-{card.width}",
    )


def own_parameters(view: str, query: Query) -> str:
    """The part of the URL that a view depends on."""
    fields = (*fields_of(SelectionOptions), *fields_of(find_view(view)[0].options))
    return format_query(
        {name: query[name] for name in ("cohort", *(field.name for field in fields)) if name in query}
    )


def _content(card: Card, study: Study, view: AnyView, result: Any, parameters: str) -> list[Component]:
    drawing = study.draw(view, result)
    parts: list[Component] = [html.P(drawing.sentence, className="sentence")]
    parts += [html.P(note, className="caution") for note in drawing.notes if note not in study.sample.notes]
    parts += [card.body(study, result, drawing)] if card.body else _figure_and_table(card, drawing)
    explanation = html.Details(
        [
            html.Summary("How to read this"),
            html.P(view.how_to_read),
            None if drawing.later else html.P(drawing.caption),
        ],
        className="fold",
    )
    size = html.Span(
        study.size(drawing) + (" · simulated" if study.sample.simulated else ""), className="hint"
    )
    to_keep = drawing.has_figure or drawing.table is not None or len(drawing.data)
    actions = download_menu(view.name, parameters, drawing) if to_keep else None
    return [*parts, html.Footer([explanation, size, actions])]


def _figure_and_table(card: Card, drawing: Drawing) -> list[Component]:
    parts = []
    if drawing.figure is not None:
        parts.append(graph(drawing.figure, graph_id(card.view), **(card.graph_properties or {})))
    if drawing.table is not None:
        parts.append(data_table(drawing.table))
    return parts


def _while_waiting(card: Card, study: Study) -> list[Component]:
    """Start the job for a result unless that is the user's to decide, and show how it stands."""

    def button(text: str, does: str) -> Component:
        return html.Button(text, id={"card": card.view, "action": does}, className="button")

    request = study_request(study)
    job = jobs.job_for(request)
    state = job.state()
    if state and state.phase == "done" and study.ready_result() is not None:
        return [job_progress(state)]
    if not study.question and (state is None or state.phase in ("done", "interrupted")):
        state = jobs.start(request).state()

    if state and state.active:
        job.watch()
        live = study.analysis.live(study.sample, study.options) if study.analysis.live else None
        waiting = html.Div([job_progress(state), button("Cancel", "cancel")], className="message")
        return [waiting, *(_figure_and_table(card, live) if live else [])]
    if state and state.phase == "failed":
        return [message(state.message, button("Try again", "start"), tone="warning")]
    resumable = study.question and state and state.phase != "done"
    return [
        message(study.question or "This was cancelled.", button("Resume" if resumable else "Start", "start"))
    ]


def _fill(card: Card, query: Query, polls: int, shown: str | None) -> tuple[Any, int, str]:
    """A card's content, the poll at which it stops looking, and a mark of what it now shows."""
    parameters = own_parameters(card.view, query)
    try:
        study, view = study_for(card.view, query)
        if (result := study.ready_result()) is not None:
            return _content(card, study, view, result, parameters), polls, parameters
        # A card keeps looking even when its job has stopped, since another card may start it again.
        waiting = _while_waiting(card, study)
        look = hashlib.sha256(to_json_plotly(waiting).encode()).hexdigest()
        return no_update if look == shown else waiting, polls + 1, look
    except InputError as error:
        tone: Any = "plain" if isinstance(error, NotEstimable) else "warning"
        return message(str(error), tone=tone), polls, parameters


def register(app: Dash, cards: Mapping[str, Card]) -> None:
    def show(_address: str, polls: int, shown: str | None, here: str) -> tuple[Any, int, str | None]:
        card, query = cards[ctx.outputs_list[0]["id"]["card"]], parse_query(here)
        if own_parameters(card.view, query) == shown:
            raise PreventUpdate
        with in_turn(here):
            return _fill(card, query, polls, shown)

    for first in (True, False):
        app.callback(
            Output(_part(MATCH, "content", first), "children"),
            Output(_part(MATCH, "poll", first), "max_intervals"),
            Output(_part(MATCH, "shown", first), "data"),
            Input("asked" if first else "address", "data"),
            Input(_part(MATCH, "poll", first), "n_intervals"),
            State(_part(MATCH, "shown", first), "data"),
            HERE,
        )(show)

    @app.callback(Input({"card": ALL, "action": ALL}, "n_clicks"), HERE, prevent_initial_call=True)
    def act(_clicks: list[int], here: str) -> None:
        if not ctx.triggered[0]["value"]:
            return
        # If the cohort has gone meanwhile, the card's next look says so.
        with contextlib.suppress(InputError):
            request = study_request(study_for(ctx.triggered_id["card"], parse_query(here))[0])
            if ctx.triggered_id["action"] == "start":
                jobs.start(request)
            else:
                jobs.cancel(jobs.job_for(request))
