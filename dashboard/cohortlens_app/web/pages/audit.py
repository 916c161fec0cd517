"""The model audit page."""

from collections.abc import Sequence
from dataclasses import replace

from dash import html
from dash.development.base_component import Component

from cohortlens.cohorts.demo.places import demo_predictions
from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.store import KINDS, Cohort
from cohortlens.errors import InputError
from cohortlens_app.catalogue.audit import QUICK_RUN, AuditOptions, model_choices
from cohortlens_app.catalogue.options import Query, fields_of
from cohortlens_app.catalogue.transfer.insight import runs_on
from cohortlens_app.web.card import Card, study_for
from cohortlens_app.web.controls import control
from cohortlens_app.web.pages.transfer_controls import dropdown, label_controls
from cohortlens_app.web.study_page import StudyPage, Tab, first_cohort


def _opens_on(available: Sequence[Cohort]) -> Query:
    """The user's own cohort, or else the demo cohort that comes with a model."""
    own = [cohort for cohort in available if not cohort.simulated]
    return first_cohort(own or [cohort for cohort in available if demo_predictions(cohort)] or available)


def _models(query: Query) -> list[str]:
    """The columns of scores that the chosen source offers."""
    try:
        study, _ = study_for("audit-gaps", query)
        return model_choices(study.sample, study.options)
    except InputError:
        return []  # the cards say what is wrong


def _source(sample: Sample, query: Query) -> Component:
    """Where the scores come from, which of them to audit, and against which label."""
    table = next(field for field in fields_of(AuditOptions) if field.name == "predictions")
    if demo_predictions(sample.cohorts[0]) and not query.get("run"):
        table = replace(table, option=replace(table.option, unset="The demo's models"))
    runs = {QUICK_RUN: "Quick mode"} | {run.id: run.title for run in runs_on(sample) if run.finished}
    controls = [
        control(table, sample, query),
        dropdown("run", "Or a cross-population run", runs, query, unset="None"),
    ]
    models = _models(query)
    if len(models) > 1 or query.get("model"):
        controls.append(dropdown("model", "Model", models, query, unset="Automatic"))
    if query.get("compare") or query.get("tab") == ["versus"]:
        controls.append(
            dropdown(
                "compare",
                "Compare with",
                models,
                query,
                unset="Choose" if len(models) > 1 else "No second model",
            )
        )
    return html.Div([*controls, *label_controls(sample, query, unset="Automatic")], className="toolbar")


PAGE = StudyPage(
    path="/audit",
    title="Model audit",
    order=4,
    kinds=KINDS,
    opens_on=_opens_on,
    tabs=(
        Tab(
            "groups",
            "By group",
            (
                Card("audit-gaps", controls=("metric", "attribute", "pair", "reference")),
                Card("audit-confusions", controls=("threshold", "target_sensitivity")),
            ),
            above=_source,
        ),
        Tab(
            "metrics",
            "Every metric",
            (Card("audit-metrics", controls=("threshold", "target_sensitivity")),),
            above=_source,
        ),
        Tab("versus", "Two models", (Card("audit-versus", controls=("metric", "attribute")),), above=_source),
        Tab(
            "precision",
            "Patients needed",
            (Card("audit-precision", controls=("metric", "margin")),),
            above=_source,
        ),
        Tab("rows", "Matching", (Card("audit-rows"),), above=_source),
    ),
)
