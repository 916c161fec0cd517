"""A page of the filter panel and tabs of cards."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dash import Dash, dcc, html
from dash.development.base_component import Component

from cohortlens.cohorts.sample import Sample, select
from cohortlens.cohorts.store import Cohort, Kind, list_cohorts
from cohortlens.errors import InputError
from cohortlens_app.catalogue.index import find_view
from cohortlens_app.catalogue.options import Query, as_texts, fields_of
from cohortlens_app.catalogue.query import format_query, read_selection
from cohortlens_app.catalogue.study import SIMULATED
from cohortlens_app.figures.text import listed
from cohortlens_app.web.address import change_id
from cohortlens_app.web.card import Card, frame
from cohortlens_app.web.controls import aria, control
from cohortlens_app.web.panel import cohort_picker, selection_controls
from cohortlens_app.web.parts import message

_KIND_NAMES = {"xray": "x-ray", "fundus": "fundus", "rop": "ROP"}


@dataclass(frozen=True)
class Tab:
    """`controls` are options shown above the cards. Options that are named nowhere are folded away."""

    name: str
    title: str
    cards: tuple[Card, ...]
    controls: tuple[str, ...] = ()
    above: Callable[[Sample, Query], Component | None] | None = None
    """Anything else that goes above the cards."""


def first_cohort(available: Sequence[Cohort]) -> Query:
    """Open on one cohort: the user's own before the demo's, and one with images before one without."""
    return {"cohort": [min(available, key=lambda cohort: (cohort.simulated, not cohort.has_images)).name]}


@dataclass(frozen=True, kw_only=True)
class StudyPage:
    """What a module under `pages` offers as `PAGE` when the page shows analyses."""

    path: str
    title: str
    order: int | None
    kinds: tuple[Kind, ...]
    tabs: tuple[Tab, ...]
    opens_on: Callable[[Sequence[Cohort]], Query] = first_cohort
    """The parameters to use when the URL names no cohort, given those of the right kinds."""
    compares: bool = True
    """Whether the page has a use for the attribute to compare by."""
    register: Callable[[Dash], None] | None = None

    def complete(self, query: Query) -> Query:
        """The URL's parameters, with the page's own choice of cohorts if it names none."""
        available = self._available()
        return (
            query if any(query.get("cohort", ())) or not available else {**self.opens_on(available), **query}
        )

    def layout(self, query: Query) -> Component:
        available = self._available()
        if not available:
            wanted = f"{_KIND_NAMES[self.kinds[0]]} cohort" if len(self.kinds) == 1 else "cohort"
            add = dcc.Link("Add a cohort", href="/add", className="button primary")
            return message(f"There is no {wanted} yet. This page opens as soon as one is ready.", add)
        panel = [cohort_picker(available, query)]
        main: list[Component | None]
        try:
            sample = select(read_selection(query))
            panel += selection_controls(sample, query, compares=self.compares)
            main = self._main(sample, query)
        except InputError as error:
            known = [name for name in query["cohort"] if name in {cohort.name for cohort in available}]
            again = dcc.Link(
                "Start again", href=self.path + format_query({"cohort": known}), className="button"
            )
            main = [message(str(error), again, tone="warning")]
        return html.Div(
            [
                html.Aside(panel, className="panel", **aria(label="Selection")),
                html.Div(main, className="study-main"),
            ],
            className="study",
        )

    def tab(self, query: Query) -> Tab:
        return next((tab for tab in self.tabs if [tab.name] == query.get("tab")), self.tabs[0])

    def _available(self) -> list[Cohort]:
        return [cohort for cohort in list_cohorts() if cohort.kind in self.kinds]

    def _main(self, sample: Sample, query: Query) -> list[Component | None]:
        tab = self.tab(query)
        fields = {
            field.name: field
            for card in tab.cards
            for field in fields_of(find_view(card.view)[0].options)
            if field.option.control != "hidden"
        }

        values = {name: as_texts(field.default) for name, field in fields.items()} | dict(query)
        conditions = {name: field.option.when for name, field in fields.items() if field.option.when}
        deciding = {other for other, _ in conditions.values()}
        for name, (other, value) in conditions.items():
            if value not in values.get(other, ()):
                del fields[name]

        def controls(names: Sequence[str]) -> list[Component]:
            return [
                control(fields.pop(name), sample, query, redraw=name in deciding)
                for name in names
                if name in fields
            ]

        toolbar = controls(tab.controls)
        shown = [card for card in tab.cards if not card.needs or any(query.get(name) for name in card.needs)]
        cards = [frame(card, controls(card.controls), first=card is shown[0]) for card in shown]
        expert = controls(list(fields))
        fold = html.Details(
            [html.Summary("Expert options"), html.Div(expert, className="toolbar")], className="fold expert"
        )
        return [
            html.Div([self._tab_bar(tab), _simulated_badge(sample)], className="tab-row"),
            html.Div(toolbar, className="toolbar") if toolbar else None,
            tab.above(sample, query) if tab.above else None,
            html.Div(cards, className="cards"),
            fold if expert else None,
        ]

    def _tab_bar(self, current: Tab) -> Component:
        buttons = [
            html.Button(
                tab.title,
                id=change_id({"tab": [tab.name]}, "tab"),
                **aria(current="true" if tab is current else "false"),
            )
            for tab in self.tabs
        ]
        return html.Nav(buttons if len(buttons) > 1 else [], className="tab-bar", **aria(label="Sections"))


def _simulated_badge(sample: Sample) -> Component | None:
    names = [cohort.name for cohort in sample.cohorts if cohort.simulated]
    return html.Span(SIMULATED, className="badge-simulated", title=listed(names)) if names else None
