"""The list of kept paper-mode runs: open, resume, audit or delete one."""

from pathlib import Path
from typing import Any

from dash import MATCH, Dash, Input, Output, ctx, dcc, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.store import find_cohort
from cohortlens.errors import InputError
from cohortlens.models.recipe import BACKBONE_TITLES
from cohortlens.transfer.runs import Run, remove_run
from cohortlens_app.catalogue.options import Query, write_options
from cohortlens_app.catalogue.query import format_query, write_selection
from cohortlens_app.catalogue.transfer.insight import runs_on
from cohortlens_app.catalogue.transfer.options import ProtocolOptions
from cohortlens_app.web.parts import message

_HEADINGS = ("Run", "Started (UTC)", "Label", "Populations", "Backbone", "Settings", "Trained", "")


def _selection(run: Run) -> dict[str, list[str]]:
    """The run's selection, with its cohorts under their present names."""
    names = [cohort.name if (cohort := find_cohort(key)) else key for key in run.selection.cohorts]
    return write_selection(run.selection) | {"cohort": names}


def _address(run: Run) -> str:
    """The page with the very settings that lead to this run."""
    recipe = run.recipe
    options = ProtocolOptions(
        label=run.label,
        positive=run.positive,
        blank_is_negative=run.blank_is_negative,
        mode="paper",
        backbone=recipe.backbone,
        weights=Path(Path(recipe.weights).name) if recipe.weights else None,
        epochs=recipe.epochs,
        patience=recipe.patience,
        batch_size=recipe.batch_size,
        learning_rate=recipe.learning_rate,
        seed=run.seed,
    )
    tab = "matrix" if run.finished else "training"
    return "/transfer" + format_query(_selection(run) | write_options(options) | {"tab": [tab]})


def _row(run: Run) -> Component:
    recipe, fits = run.recipe, run.fits()
    audit = "/audit" + format_query(_selection(run) | {"run": [run.id]})
    delete = dcc.ConfirmDialogProvider(
        html.Button("Delete", className="button"),
        id={"run": run.id, "part": "delete"},
        message=f"Delete run {run.id} and its weights? This cannot be undone.",
    )
    actions = [
        dcc.Link("Open" if run.finished else "Resume", href=_address(run), className="button"),
        dcc.Link("Audit", href=audit, className="button") if run.finished else None,
        delete,
    ]
    cells: list[Any] = [
        run.id,
        run.started[:16].replace("T", " "),
        run.label,
        "; ".join([", ".join(run.populations), *run.selection.where]),
        BACKBONE_TITLES[recipe.backbone] + (f" from {Path(recipe.weights).name}" if recipe.weights else ""),
        f"{recipe.epochs} epochs, patience {recipe.patience}, batch {recipe.batch_size}, rate "
        f"{recipe.learning_rate:g}, seed {run.seed}",
        f"{sum(bool(fit.scores) for fit in fits)} of {len(fits)}",
        html.Div(actions, className="control-row", id={"run": run.id, "part": "actions"}),
    ]
    return html.Tr([html.Td(cell) for cell in cells])


def kept_runs(sample: Sample, _: Query) -> Component:
    """A table of the runs on these cohorts."""
    if not (runs := runs_on(sample)):
        return message(
            "Paper-mode runs are kept here with their settings. To start one, switch the mode to Paper on "
            "the Training tab."
        )
    table = html.Table(
        [html.Thead(html.Tr([html.Th(name) for name in _HEADINGS])), html.Tbody([_row(run) for run in runs])],
        className="data",
    )
    return html.Section(
        [html.Header(html.H2("Kept runs")), html.Div(table, className="table-scroll", tabIndex=0)],
        className="view",
    )


def register(app: Dash) -> None:
    @app.callback(
        Output({"run": MATCH, "part": "actions"}, "children"),
        Input({"run": MATCH, "part": "delete"}, "submit_n_clicks"),
        prevent_initial_call=True,
    )
    def delete(confirmed: int | None) -> Any:
        if not confirmed:
            raise PreventUpdate
        try:
            remove_run(ctx.triggered_id["run"])
        except InputError as error:
            return str(error)
        return "Deleted."
