"""Which pages there are, and where each view is shown."""

import importlib
import pkgutil

from cohortlens_app.catalogue.options import Query
from cohortlens_app.catalogue.query import format_query
from cohortlens_app.web import pages
from cohortlens_app.web.page import Page
from cohortlens_app.web.study_page import StudyPage


def all_pages() -> list[Page | StudyPage]:
    """The `PAGE` of every module under `pages` that has one."""
    modules = pkgutil.walk_packages(pages.__path__, f"{pages.__name__}.")
    return [
        page for module in modules if (page := getattr(importlib.import_module(module.name), "PAGE", None))
    ]


def view_address(view: str, query: Query) -> str | None:
    """The address of the tab that has this view's card, with these parameters."""
    for page in all_pages():
        for tab in page.tabs if isinstance(page, StudyPage) else ():
            if any(card.view == view for card in tab.cards):
                return page.path + format_query({**query, "tab": [tab.name]})
    return None
