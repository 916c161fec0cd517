"""What a module under `pages` offers, as `PAGE`."""

from collections.abc import Callable
from dataclasses import dataclass

from dash import Dash
from dash.development.base_component import Component

from cohortlens.cohorts.store import Kind
from cohortlens_app.catalogue.options import Query


@dataclass(frozen=True, kw_only=True)
class Page:
    path: str
    title: str
    layout: Callable[[Query], Component]
    """Draws the page from the parameters of its URL. An `InputError` is shown as a message."""
    order: int | None = None
    """Its place in the navigation bar, if it has one."""
    kinds: tuple[Kind, ...] = ()
    """The kinds of cohort whose selection follows the user to this page."""
    register: Callable[[Dash], None] | None = None
    """Adds the page's own callbacks and routes."""
