"""The page that a cohort opens on: its findings, each linked to the view that shows it."""

from dash import dcc, html
from dash.development.base_component import Component

from cohortlens.audit.findings.finding import Finding
from cohortlens.audit.findings.scan import FindingsResult
from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.store import KINDS
from cohortlens.transfer.labels import label_choices
from cohortlens_app.catalogue.options import Query, as_texts
from cohortlens_app.catalogue.query import format_query, write_selection
from cohortlens_app.catalogue.study import Study
from cohortlens_app.figures.drawing import Drawing
from cohortlens_app.figures.findings.scan import HEADINGS
from cohortlens_app.web.card import Card
from cohortlens_app.web.pages.transfer_controls import label_controls
from cohortlens_app.web.study_page import StudyPage, Tab

FIRST_SHOWN = 10
PRESSING = ("leak", "shortcut", "model")


def address_of(finding: Finding, study: Study, label: str | None) -> str:
    """The page and parameters that show a finding, under the study's own filters."""
    path, parameters = _destination(finding, study, label)
    query = write_selection(study.sample.selection) | {
        name: as_texts(value) for name, value in parameters.items()
    }
    if finding.attribute != study.sample.by:
        query.pop("bands", None)
    return path + format_query({name: values for name, values in query.items() if values})


def _destination(finding: Finding, study: Study, label: str | None) -> tuple[str, dict[str, object]]:
    sample, options, by = study.sample, study.options, {"by": finding.attribute}
    kind, labelled = sample.cohorts[0].kind, {"label": label, "positive": options.positive}
    match finding.topic:
        case "leak" | "duplicates":
            cohorts = [*sample.selection.cohorts, *as_texts(finding.cohort)]
            return "/findings", {"tab": "duplicates", "cohort": cohorts, "split": options.split}
        case "model":
            return "/audit", {
                **by,
                **labelled,
                "model": finding.model,
                "metric": finding.metric,
                "predictions": options.predictions,
            }
        case "exclusions":
            return "/cohort", {"cohort": finding.cohort, "where": None, "by": None}
        case "quality gate":
            return "/pigment", {**by, "tab": "quality"}
        case "pigment range":
            return "/pigment", {**by, "tab": "coverage"}
        case "shortcut":
            return "/findings", {
                **labelled,
                "tab": "shortcuts",
                "split": options.split,
                "predictions": options.predictions,
            }
    if kind == "fundus":
        return "/pigment", {**by, "tab": "associations" if finding.adjust else None, "adjust": finding.adjust}
    if kind == "rop":
        return (
            ("/transfer", {**by, **labelled})
            if finding.topic == "acquisition"
            else ("/findings", {"tab": "shortcuts", **labelled})
        )
    if finding.adjust:
        return "/xray", {**by, "tab": "machine", "adjust": finding.adjust}
    if finding.topic in ("too few", "not detected"):
        return "/xray", {**by, "tab": "tests"}
    return "/xray", {**by, "gray": finding.gray and "..".join(as_texts(finding.gray))}


def _linked_list(study: Study, result: FindingsResult, _drawing: Drawing) -> Component:
    lines = [
        html.Li(
            dcc.Link(
                [
                    html.Span(
                        HEADINGS[finding.topic],
                        className="topic pressing" if finding.topic in PRESSING else "topic",
                    ),
                    html.Span(finding.text),
                ],
                href=address_of(finding, study, result.label),
            )
        )
        for finding in result.findings
    ]
    first, rest = lines[:FIRST_SHOWN], lines[FIRST_SHOWN:]
    more = html.Details(
        [html.Summary(f"{len(rest)} more"), html.Ul(rest, className="findings")], className="fold"
    )
    return html.Div([html.Ul(first, className="findings"), more if rest else None])


def _label(sample: Sample, query: Query) -> Component:
    likeliest = next(iter(label_choices(sample)), "None")
    return html.Div(label_controls(sample, query, unset=likeliest), className="toolbar")


PAGE = StudyPage(
    path="/findings",
    title="Findings",
    order=None,
    kinds=KINDS,
    compares=False,
    tabs=(
        Tab("findings", "Findings", (Card("findings", body=_linked_list),), above=_label),
        Tab("shortcuts", "Shortcut risks", (Card("shortcuts", 7), Card("findings-scan", 5)), above=_label),
        Tab(
            "duplicates",
            "Duplicates",
            (Card("duplicates", controls=("pairs",)), Card("split-leaks", controls=("split",))),
        ),
    ),
)
