"""One card shows any view of any analysis, and runs the job behind it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dash import ALL, MATCH, Dash, Input, Output, State, ctx, dcc, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from cohortlens.errors import InputError, NotEstimable
from cohortlens_app.catalogue.entry import AnyView
from cohortlens_app.catalogue.index import find_view
from cohortlens_app.catalogue.options import Query, fields_of
from cohortlens_app.catalogue.query import SelectionOptions, format_query, parse_query
from cohortlens_app.catalogue.study import Study
from cohortlens_app.figures.drawing import Drawing
from cohortlens_app.jobs import control as jobs
from cohortlens_app.jobs.analyses import study_request
from cohortlens_app.web.address import HERE
from cohortlens_app.web.downloads import download_menu
from cohortlens_app.web.parts import data_table, graph, job_progress, message
from cohortlens_app.web.tables import with_stored_tables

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
    return Study.from_query(analysis, with_stored_tables(analysis, query)), found


def graph_id(view: str) -> dict[str, str]:
    """The id of a card's graph, for a page's own callbacks."""
    return {"graph": view}


def frame(card: Card, controls: Sequence[Component]) -> Component:
    """A card before its content arrives."""
    view = find_view(card.view)[1]
    heading = html.Header([html.H2(view.title), html.Div(list(controls), className="card-controls")])
    return html.Section(
        [
            heading,
            html.Div(
                message("Loading…"), id={"card": card.view, "part": "content"}, className="card-content"
            ),
            dcc.Store(id={"card": card.view, "part": "shown"}),
            dcc.Interval(id={"card": card.view, "part": "poll"}, interval=700, disabled=True),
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
    return [*parts, html.Footer([explanation, size, download_menu(view.name, parameters, drawing)])]


def _figure_and_table(card: Card, drawing: Drawing) -> list[Component]:
    parts = []
    if drawing.figure is not None:
        parts.append(graph(drawing.figure, graph_id(card.view), **(card.graph_properties or {})))
    if drawing.table is not None:
        parts.append(data_table(drawing.table))
    return parts


def _while_waiting(card: Card, study: Study, action: str | None) -> tuple[list[Component], bool]:
    """Start, follow or cancel the job for a result. Returns what to show and whether to look again."""

    def button(text: str, does: str) -> Component:
        return html.Button(text, id={"card": card.view, "action": does}, className="button")

    request = study_request(study)
    job = jobs.job_for(request)
    if action == "cancel":
        jobs.cancel(job)
    state, question = job.state(), study.question
    if state and state.phase == "done" and study.ready_result() is not None:
        return [job_progress(state)], True
    stopped = state is not None and state.phase in ("failed", "cancelled")
    if action == "start" or not (stopped or question or (state and state.active)):
        state = jobs.start(request).state()

    if state and state.active:
        job.watch()
        live = study.analysis.live(study.sample, study.options) if study.analysis.live else None
        waiting = html.Div([job_progress(state), button("Cancel", "cancel")], className="message")
        return [waiting, *(_figure_and_table(card, live) if live else [])], True
    if state and state.phase == "failed":
        return [message(state.message, button("Try again", "start"), tone="warning")], False
    text = question or "This was cancelled."
    resumable = question and state and state.phase != "done"
    # Another card of the same analysis may start the job, so this one keeps looking.
    return [message(text, button("Resume" if resumable else "Start", "start"))], True


def register(app: Dash, cards: Mapping[str, Card]) -> None:
    @app.callback(
        Output({"card": MATCH, "part": "content"}, "children"),
        Output({"card": MATCH, "part": "poll"}, "disabled"),
        Output({"card": MATCH, "part": "shown"}, "data"),
        Input("address", "data"),
        Input({"card": MATCH, "part": "poll"}, "n_intervals"),
        Input({"card": MATCH, "action": ALL}, "n_clicks"),
        State({"card": MATCH, "part": "shown"}, "data"),
        HERE,
    )
    def show(
        _address: str, _polls: int, _clicks: list[int], shown: str | None, here: str
    ) -> tuple[Any, bool, Any]:
        card, query = cards[ctx.outputs_list[0]["id"]["card"]], parse_query(here)
        parameters = own_parameters(card.view, query)
        clicked = ctx.triggered_id and ctx.triggered[0]["value"] and "action" in ctx.triggered_id
        if parameters == shown and not clicked:
            raise PreventUpdate
        try:
            study, view = study_for(card.view, query)
            if (result := study.ready_result()) is not None:
                return _content(card, study, view, result, parameters), True, parameters
            action = ctx.triggered_id["action"] if clicked else None
            content, again = _while_waiting(card, study, action)
            return content, not again, None
        except InputError as error:
            return (
                message(str(error), tone="plain" if isinstance(error, NotEstimable) else "warning"),
                True,
                parameters,
            )
