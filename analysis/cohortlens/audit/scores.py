"""Models' scores for the images of a sample: from the user's table, or from a cross-population study."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.tables.matching import AMBIGUOUS, UNMATCHED, match_images
from cohortlens.cohorts.tables.numbers import parse_numbers
from cohortlens.cohorts.tables.reading import read_table
from cohortlens.cohorts.tables.roles import assign_roles, columns_for
from cohortlens.cohorts.tables.table import Table
from cohortlens.errors import InputError
from cohortlens.transfer.labels import NO, Label, label_choices, read_label
from cohortlens.transfer.predictions import Predictions
from cohortlens.transfer.runs import Run

USED = "matched to a selected image"
_SCORE_WORDS = frozenset(
    {
        "score",
        "scores",
        "prob",
        "probs",
        "proba",
        "probability",
        "pred",
        "prediction",
        "predicted",
        "logit",
        "output",
        "risk",
        "confidence",
        "p",
    }
)


@dataclass(frozen=True)
class Scores:
    """One array for each model, aligned with the sample and NaN where an image has no score.

    `labels` holds the label of each model, where the source tells it. `fates` has a row for each row of the
    source: its `row` number, the image `name` that it gave, and its `fate`.
    """

    source: str
    models: dict[str, NDArray[np.float64]]
    fates: pd.DataFrame
    labels: dict[str, Label] = field(default_factory=dict)
    cross_fitted: bool = False
    notes: tuple[str, ...] = ()


def read_scores(sample: Sample, path: Path) -> Scores:
    """Read a table with a column of images and a column of scores for each model or label.

    A table may instead name the model or label of each row in a column of its own.
    """
    table = read_table(path)
    images = pd.concat([cohort.rows["image"] for cohort in sample.cohorts], ignore_index=True)
    roles = assign_roles(table, images)
    if len(image_columns := columns_for(roles, "image")) != 1:
        raise InputError(
            f"{table.name} needs one column of image names, and one row for each image. Its columns are "
            f"{table.column_list()}."
        )
    names = table.cells[image_columns[0]]
    columns = _score_columns(table, sample, [column for column in table.columns if column not in roles])
    wide = _spread(table, names, pd.DataFrame({column: table.numbers(column) for column in columns}))
    cohort_column = table.find("cohort")
    scores = _align(sample, table.name, names, table.cells[cohort_column] if cohort_column else None, wide)
    labels = {
        model: read_label(sample, label) for model in scores.models if (label := _label_in(model, sample))
    }
    return Scores(scores.source, scores.models, scores.fates, labels, notes=(*table.notes, *scores.notes))


def model_name(row: str) -> str:
    """What an audit calls a row of the cross-population matrix."""
    return f"trained on {row}"


def scores_of_run(sample: Sample, run: Run) -> Scores:
    """The test-set scores of a finished paper-mode run."""
    long = run.scores().assign(train=lambda table: table["train"].map(model_name))
    wide = long.pivot(index=["cohort", "image"], columns="train", values="score")[
        long["train"].unique()
    ].reset_index()
    scores = _align(
        sample,
        f"run {run.id}",
        wide["image"],
        wide["cohort"].replace({cohort.key: cohort.name for cohort in sample.cohorts}),
        wide.drop(columns=["cohort", "image"]),
    )
    label = read_label(
        sample, run.label, positive=run.positive, blank_is_negative=run.blank_is_negative, either_way=True
    )
    return Scores(scores.source, scores.models, scores.fates, dict.fromkeys(scores.models, label))


def scores_of_study(sample: Sample, predictions: Predictions, label: Label) -> Scores:
    """The scores of a cross-population study of this very sample."""
    design, models = predictions.design, {}
    for row, values in zip(design.rows, predictions.scores, strict=True):
        models[model_name(row)] = aligned = np.full(len(sample), np.nan)
        aligned[design.positions] = values
    tested = design.positions[design.models[0].tested]
    fates = pd.DataFrame({"row": tested, "name": sample.rows["image"].to_numpy()[tested], "fate": USED})
    return Scores(
        predictions.method, models, fates, dict.fromkeys(models, label), cross_fitted=not design.held_out
    )


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


def _label_in(model: str, sample: Sample) -> str | None:
    """The label that a column such as `Effusion` or `resnet_effusion_score` is named after."""
    named = [
        label
        for label in label_choices(sample)
        if f" {' '.join(_words(label))} " in f" {' '.join(_words(model))} "
    ]
    return max(named, key=len, default=None)


def _score_columns(table: Table, sample: Sample, free: list[str]) -> list[str]:
    """The columns that hold scores, the likeliest first. Ids, folds and true labels are whole numbers."""
    ranks = {}
    copied = set(sample.attributes) - set(label_choices(sample))
    for column in free:
        numbers, words = parse_numbers(table.cells[column], table.decimal).dropna(), _words(column)
        named = not _SCORE_WORDS.isdisjoint(words)
        if named and not len(numbers) and len(free) == 1:
            table.numbers(column)  # names the cell that is no number
        if len(numbers) and (named or ((numbers % 1 != 0).any() and column not in copied)):
            ranks[column] = (bool((numbers % 1 == 0).all()), not named, _scores_health(column))
    if not ranks:
        raise InputError(
            f"{table.name} has no column of scores. Name it 'score', and write numbers with a decimal point. "
            f"Its columns are {table.column_list()}."
        )
    return sorted(ranks, key=ranks.__getitem__)


def _scores_health(column: str) -> bool:
    """Whether a column is the negative class's, as `prob0` and `p_normal` are."""
    return not NO.isdisjoint(re.findall(r"[a-z]+|\d+", column.casefold())[-1:])


def _spread(table: Table, names: pd.Series, scores: pd.DataFrame) -> pd.DataFrame:
    """Give each model or label of a long table a column of its own."""
    keys = [
        column
        for column in map(table.find, ("model", "label", "finding"))
        if column
        and column not in scores
        and (column == table.find("model") or _varies_within_images(table.cells[column], names))
    ]
    if not keys:
        return scores
    key = (
        table.cells[keys].fillna("unnamed").agg(" ".join, axis=1)
        if len(keys) > 1
        else table.cells[keys[0]].fillna("unnamed")
    )
    if key.nunique() > 100:
        raise InputError(
            f"Column {keys[0]!r} of {table.name} names {key.nunique():,} models; at most 100 can be read."
        )
    return pd.DataFrame(
        {
            name if scores.shape[1] == 1 else f"{name} {column}": values.where(key == name)
            for column, values in scores.items()
            for name in key.unique()
        }
    )


def _varies_within_images(values: pd.Series, names: pd.Series) -> bool:
    """Tells a column that says which label a row scores from one that holds each image's true label."""
    return bool(parse_numbers(values).isna().all() and (values.groupby(names).nunique() > 1).any())


def _match(sample: Sample, names: pd.Series, cohorts: pd.Series | None) -> NDArray[np.intp]:
    """Each name's position among all rows of the sample's cohorts, end to end."""
    paths = [cohort.rows["image"] for cohort in sample.cohorts]
    if cohorts is None or not cohorts.isin([cohort.name for cohort in sample.cohorts]).any():
        return match_images(names, pd.concat(paths, ignore_index=True))
    found, start = np.full(len(names), UNMATCHED, np.intp), 0
    for cohort, images in zip(sample.cohorts, paths, strict=True):
        own = (cohorts == cohort.name).to_numpy()
        matches = match_images(names[own], images)
        found[own] = np.where(matches < 0, matches, start + matches)
        start += len(images)
    return found


def _align(
    sample: Sample, source: str, names: pd.Series, cohorts: pd.Series | None, values: pd.DataFrame
) -> Scores:
    found = _match(sample, names, cohorts)
    if not (found >= 0).any():
        problem = "fits several images" if (found == AMBIGUOUS).any() else "matches no image"
        raise InputError(
            f"Every name in {source} {problem} of {', '.join(cohort.name for cohort in sample.cohorts)} "
            f"(first name: {next(iter(names), '')!r}). Choose the cohort that was scored, and give names "
            "with their folders."
        )
    starts = np.cumsum([0, *(len(cohort.rows) for cohort in sample.cohorts)])
    position_of = np.full(starts[-1], -1)
    position_of[starts[sample.rows["cohort"].cat.codes] + sample.rows["row"]] = np.arange(len(sample))
    usable = np.concatenate([cohort.rows["status"] == "ok" for cohort in sample.cohorts])
    positions = np.where(found >= 0, position_of[found.clip(0)], -1)

    fate = np.select(
        [
            found == UNMATCHED,
            found == AMBIGUOUS,
            ~usable[found.clip(0)],
            positions < 0,
            values.isna().all(axis=1),
            values.assign(**{"": found}).duplicated(),
        ],
        [
            "no image of this name",
            "name fits several images",
            "image excluded or not found at import",
            "image outside the filters",
            "no score",
            "repeats an earlier row",
        ],
        USED,
    )
    used = fate == USED
    by_image = values[used].groupby(positions[used])
    if (clash := (by_image.max() > by_image.min()).any(axis=1)).any():
        rows = names[used][positions[used] == clash.idxmax()]
        raise InputError(
            f"{source} gives {rows.iloc[0]!r} different scores (rows {rows.index[0]} and {rows.index[1]}). "
            "Keep one row for each image, or name each row's model in a column 'model'."
        )
    aligned = by_image.first().reindex(range(len(sample)))
    return Scores(
        source,
        {str(model): aligned[model].to_numpy(np.float64) for model in aligned},
        pd.DataFrame({"row": names.index, "name": names.to_numpy(), "fate": fate}),
    )
