"""What surrounds every page: navigation, running jobs, and the choice of page from the URL."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from dash import Dash, Input, Output, State, ctx, dcc, html, no_update
from dash.development.base_component import Component

from cohortlens.cohorts.store import find_cohort, list_cohorts
from cohortlens.errors import InputError
from cohortlens_app.catalogue.options import Query
from cohortlens_app.catalogue.query import format_query, parse_query, read_selection, write_selection
from cohortlens_app.jobs.state import active_jobs
from cohortlens_app.web import dialog
from cohortlens_app.web.controls import aria
from cohortlens_app.web.page import Page
from cohortlens_app.web.parts import message
from cohortlens_app.web.study_page import StudyPage

AnyPage = Page | StudyPage


def layout() -> Component:
    brand = dcc.Link([html.Img(src="/assets/logo.svg", alt=""), "CohortLens"], href="/", className="brand")
    theme = html.Button(
        "◐", id="theme-toggle", title="Light or dark theme", **aria(label="Light or dark theme")
    )
    navigation = html.Nav(id="navigation", **aria(label="Pages"))
    return html.Div(
        [
            dcc.Location("url", refresh=False),
            # `address` is the URL's parameters with the page's defaults: cards follow it.
            dcc.Store("address"),
            # `asked` is the same a round trip sooner, after a change that leaves the page standing.
            dcc.Store("asked"),
            # `here` adds what the browser alone has changed since, such as the gray range.
            dcc.Store("here"),
            # `settled` is a URL that the controls on the page already show.
            dcc.Store("settled"),
            dcc.Store("cohort-arrived"),
            dcc.Store("title"),
            dcc.Interval(id="activity-poll", interval=2000, disabled=True),
            html.Header(
                [brand, navigation, html.Span(id="activity", className="hint"), theme], className="top"
            ),
            html.P(id="trouble", className="caution", role="alert"),
            html.Main(id="page"),
            dialog.layout(),
        ]
    )


def _navigation(pages: Sequence[AnyPage], current: AnyPage | None, query: Query) -> list[Component]:
    """Links that carry the selection to each page that can show it."""
    kinds = {cohort.name: cohort.kind for cohort in list_cohorts()}
    chosen = {kinds.get(name) for name in query.get("cohort", ())}
    try:
        carried = format_query(write_selection(read_selection(query)))
    except InputError:
        carried = ""
    # Pages without a place in the bar are reached from the first one.
    place = (current.order or 0) if current else None
    return [
        dcc.Link(
            page.title,
            href=page.path + (carried if chosen and chosen <= set(page.kinds) else ""),
            className="current" if page.order == place else "",
        )
        for page in sorted(
            (page for page in pages if page.order is not None), key=lambda page: page.order or 0
        )
    ]


def _title(page: AnyPage | None, query: Query) -> str:
    """What tells this view from others among the browser's tabs, history and bookmarks."""
    names = [cohort.name for name in query.get("cohort", ()) if (cohort := find_cohort(name))]
    tab = page.tab(query).title if isinstance(page, StudyPage) and query.get("tab") else ""
    return " · ".join(filter(None, [", ".join(names), tab, page.title if page else "", "CohortLens"]))


def _draw(page: AnyPage | None, query: Query) -> list[Component]:
    home = dcc.Link("Go to the cohorts", href="/", className="button")
    if page is None:
        return [message("There is no page at this address.", home)]
    try:
        heading = [html.H1(page.title, className="visually-hidden")] if isinstance(page, StudyPage) else []
        return [*heading, page.layout(query)]
    except InputError as error:
        return [message(str(error), home, tone="warning")]


def register(app: Dash, pages: Sequence[AnyPage]) -> None:
    by_path = {page.path: page for page in pages}

    @app.callback(
        Output("page", "children"),
        Output("navigation", "children"),
        Output("title", "data"),
        Output("address", "data"),
        Output("here", "data"),
        Output("settled", "data", allow_duplicate=True),
        Output("activity-poll", "disabled"),
        Input("url", "pathname"),
        Input("url", "search"),
        Input("cohort-arrived", "data"),
        State("settled", "data"),
        prevent_initial_call="initial_duplicate",
    )
    def show_page(path: str, search: str, _arrived: int, settled: str | None) -> tuple[Any, ...]:
        page, asked = by_path.get(path), parse_query(search)
        query = page.complete(asked) if isinstance(page, StudyPage) else asked
        unchanged = search == settled and list(ctx.triggered_prop_ids) == ["url.search"]
        # A fresh key makes the browser build the page anew instead of reusing the last one's state.
        content = no_update if unchanged else html.Div(_draw(page, query), key=uuid4().hex)
        address = format_query(query)
        links, title = _navigation(pages, page, query), _title(page, query)
        return content, links, title, address, address, None, not _background_work()

    app.clientside_callback(
        "title => { document.title = title }", Input("title", "data"), prevent_initial_call=True
    )

    # The address bar names the cohorts that a page chose itself, so that a copied link shows the same.
    app.clientside_callback(
        'address => { history.replaceState(null, "", location.pathname + address) }',
        Input("address", "data"),
        prevent_initial_call=True,
    )

    @app.callback(
        Output("activity", "children"),
        Output("activity-poll", "disabled", allow_duplicate=True),
        Output("cohort-arrived", "data"),
        Input("activity-poll", "n_intervals"),
        State("url", "pathname"),
        State("address", "data"),
        prevent_initial_call=True,
    )
    def show_activity(polls: int, path: str, address: str) -> tuple[str, bool, Any]:
        titles, page, query = _background_work(), by_path.get(path), parse_query(address)
        arrived = isinstance(page, StudyPage) and page.complete(query) != query
        return f"{titles[0]}…" if titles else "", not titles, polls if arrived else no_update


def _background_work() -> list[str]:
    requests = [job.request() for job, _ in active_jobs()]
    return [request.title for request in requests if not request.for_a_page]
