"""Paper-mode runs on disk. They are data, not cache: they hold hours of training."""

import hashlib
import json
import re
import shutil
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.selection import Selection
from cohortlens.errors import InputError
from cohortlens.files import write_atomically
from cohortlens.models.recipe import BACKBONE_TITLES, Recipe
from cohortlens.models.weights import weights_id
from cohortlens.paths import data_folder
from cohortlens.transfer.design import FOLDS, Design
from cohortlens.transfer.features import content_keys
from cohortlens.transfer.labels import Label
from cohortlens.transfer.predictions import Fit

SETTINGS = "run.json"
SCORES = "scores.npy"
TABLE = "scores.parquet"
WEIGHTS = ".safetensors"


@dataclass(frozen=True)
class Run:
    """The settings of a run: enough to start it again, which resumes it. Cohorts are named by key."""

    id: str
    started: str
    selection: Selection
    label: str
    positive: tuple[str, ...]
    blank_is_negative: bool
    recipe: Recipe
    seed: int
    populations: tuple[str, ...]
    models: tuple[str, ...]

    @property
    def folder(self) -> Path:
        return data_folder() / "runs" / self.id

    @property
    def finished(self) -> bool:
        return (self.folder / TABLE).exists()

    @property
    def title(self) -> str:
        backbone = BACKBONE_TITLES[self.recipe.backbone]
        return (
            f"{self.label} in {', '.join(self.populations)}: {backbone}, up to {self.recipe.epochs} epochs "
            f"({self.id})"
        )

    @property
    def deleted_at(self) -> str:
        """When an earlier run with these settings was deleted, if one was: its results no longer count."""
        mark = self.folder.with_suffix(".deleted")
        return mark.read_text() if mark.exists() else ""

    def lock(self) -> FileLock:
        """Held by whichever process is training this run."""
        return FileLock(self.folder.with_suffix(".lock"))

    def fit_file(self, model: str, fold: int, suffix: str) -> Path:
        return self.folder / f"model{self.models.index(model)}-fold{fold}{suffix}"

    def fit(self, model: str, fold: int) -> Fit:
        """How far one network has come."""
        path = self.fit_file(model, fold, ".json")
        return (
            Fit(**_with_tuples(path.read_bytes()) | {"model": model}) if path.exists() else Fit(model, fold)
        )

    def fits(self) -> tuple[Fit, ...]:
        return tuple(self.fit(model, fold) for model in self.models for fold in range(FOLDS))

    def record(self, fit: Fit) -> None:
        write_atomically(self.fit_file(fit.model, fit.fold, ".json"), [json.dumps(asdict(fit)).encode()])

    def save(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self.folder / SETTINGS, [json.dumps(asdict(self), indent=1).encode()])

    def scores(self) -> pd.DataFrame:
        """One row per tested image and model: cohort (its key), image, train, test, truth, unit, score."""
        if not self.finished:
            raise InputError(f"Run {self.id} has not finished. Resume it on the Cross-population page.")
        return pd.read_parquet(self.folder / TABLE)


def describe_run(sample: Sample, label: Label, design: Design, recipe: Recipe, seed: int) -> Run:
    """The run that trains this design. Its id follows from what is learned, and from nothing else.

    So asking again finds the same run, even after a rename or an edit to a column that plays no part.
    """
    settings = (weights_id(recipe.backbone, recipe.weights), asdict(replace(recipe, weights=None)), seed)
    models = tuple(model.name for model in design.models)
    digest = hashlib.sha256(repr((settings, content_keys(sample, design.positions))).encode())
    for array in (
        design.truth,
        design.fold,
        *(mask for model in design.models for mask in (model.learns, model.tested)),
    ):
        digest.update(array.astype("i1").tobytes())
    run = Run(
        id=digest.hexdigest()[:10],
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        selection=replace(
            sample.selection, cohorts=tuple(cohort.key for cohort in sample.cohorts), by=sample.by
        ),
        label=label.attribute,
        positive=label.chosen,
        blank_is_negative=label.blank_is_negative,
        recipe=recipe,
        seed=seed,
        populations=design.populations,
        models=models,
    )
    return replace(run, started=open_run(run.id).started) if (run.folder / SETTINGS).exists() else run


def open_run(run_id: str) -> Run:
    """The run with this id."""
    path = data_folder() / "runs" / run_id / SETTINGS
    if not re.fullmatch("[0-9a-f]+", run_id) or not path.is_file():
        known = ", ".join(run.id for run in list_runs()) or "none yet"
        raise InputError(f"There is no run {run_id!r}. Runs: {known}.")
    fields = _with_tuples(path.read_bytes())
    return Run(
        **fields | {"selection": Selection(**fields["selection"]), "recipe": Recipe(**fields["recipe"])}
    )


def list_runs() -> list[Run]:
    """Every run, finished or not, newest first."""
    runs = [open_run(path.parent.name) for path in data_folder().glob(f"runs/{'[0-9a-f]' * 10}/{SETTINGS}")]
    return sorted(runs, key=lambda run: run.started, reverse=True)


def remove_run(run_id: str) -> None:
    """Delete a run with its weights."""
    run = open_run(run_id)
    try:
        with run.lock().acquire(blocking=False):
            run.folder.with_suffix(".deleted").write_text(datetime.now(UTC).isoformat())
            shutil.rmtree(run.folder)
    except Timeout:
        raise InputError(f"Run {run_id} is training. Cancel it before deleting it.") from None


def _with_tuples(content: bytes) -> Any:
    """Parse JSON with tuples for the lists in its objects, as the frozen dataclasses expect."""
    return json.loads(
        content,
        object_pairs_hook=lambda pairs: {
            name: tuple(value) if isinstance(value, list) else value for name, value in pairs
        },
    )
