"""Every finding links to a page and tab that exist, with options that their analyses accept."""

import importlib

import pytest

from cohortlens.cohorts.demo.places import FUNDUS, ROP, XRAY
from cohortlens_app.catalogue.index import find_analysis, find_view
from cohortlens_app.catalogue.query import parse_query
from cohortlens_app.catalogue.study import Study
from cohortlens_app.web.pages.findings import address_of


@pytest.mark.parametrize(
    ("cohorts", "paths"),
    [
        ([XRAY], {"/findings", "/audit", "/xray", "/cohort"}),
        ([FUNDUS], {"/pigment"}),
        (list(ROP), {"/findings", "/transfer"}),
    ],
)
def test_links_lead_to_the_attribute_that_was_found(demo, cohorts, paths):
    study = Study.from_query(find_analysis("findings"), {"cohort": cohorts})
    result, visited = study.result(), set()
    for finding in result.findings:
        path, _, search = address_of(finding, study, result.label).partition("?")
        query = parse_query(search)
        visited.add(path)
        assert query["cohort"] == cohorts
        if path == "/cohort":
            continue
        tabs = {
            tab.name: tab for tab in importlib.import_module(f"cohortlens_app.web.pages.{path[1:]}").PAGE.tabs
        }
        tab = tabs[query.get("tab", list(tabs))[0]]
        shown = Study.from_query(find_view(tab.cards[0].view)[0], query)
        assert path == "/findings" or shown.sample.by == finding.attribute
    assert visited == paths
