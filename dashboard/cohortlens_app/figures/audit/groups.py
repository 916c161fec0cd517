"""A model's results group by group."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from cohortlens.audit.model import OVERALL, Audit
from cohortlens.audit.precision import patients_needed
from cohortlens.audit.scores import USED
from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.selection import MISSING
from cohortlens.stats.bootstrap import Interval
from cohortlens.stats.correction import ALPHA
from cohortlens.stats.metrics import METRIC_NAMES, METRICS, Metric
from cohortlens_app.figures.audit.boxes import Panel, confusion_grid, mistaken_images
from cohortlens_app.figures.audit.forest import NEUTRAL, Line, forest
from cohortlens_app.figures.audit.wording import (
    metric_phrase,
    metric_title,
    percent,
    signed,
    signed_or_thin,
    with_limits,
)
from cohortlens_app.figures.drawing import Drawing
from cohortlens_app.figures.style import Style, group_styles
from cohortlens_app.figures.text import counted, listed, p_value

_USUAL_ATTRIBUTES = 4
_MOST_PANELS = 4


def threshold_phrase(audit: Audit) -> str:
    """The threshold and where it came from."""
    aim = audit.target_sensitivity
    return f"a threshold of {audit.threshold:.3g}" + (
        f", set on these images for {aim:.0%} sensitivity" if aim else ""
    )


def _drawing(audit: Audit, more: str = "") -> Callable[..., Drawing]:
    """A drawing with the size and the caption that all views of an audit share."""
    caption = (
        f"Model {audit.model!r} for {audit.label}, at {threshold_phrase(audit)} in every group. 95% "
        "intervals are from a bootstrap of patients"
        + (", widened by √2 because the scores are cross-fitted." if audit.cross_fitted else ".")
    )
    return partial(
        Drawing,
        caption=f"{caption} {more}".strip(),
        n_patients=int(audit.table["n_patients"].iat[0]),
        n_images=len(audit.positions),
    )


def _interval(row: pd.Series, column: str) -> Interval:
    return Interval(row[column], row[f"{column}_low"], row[f"{column}_high"])


def _panel(audit: Audit, row: pd.Series) -> Panel:
    members = audit.members(row["attribute"], row["group"])
    return Panel(_named(row), audit.positions[members], audit.truth[members], audit.scores[members])


def _named(row: pd.Series) -> str:
    if row.name == 0:
        return "All images"
    group, attribute = row["group"], row["attribute"]
    return str(group) if attribute.casefold() in group.casefold().split() else f"{group} ({attribute})"


def _largest_gap(audit: Audit, metric: Metric) -> pd.Series | None:
    """Among the gaps that survive correction, the widest."""
    clear = audit.table[audit.table[f"{metric}_p_adjusted"] < ALPHA]
    return clear.loc[clear[f"{metric}_gap"].abs().idxmax()] if len(clear) else None


def _shown(audit: Audit, metric: Metric, attributes: tuple[str, ...]) -> pd.DataFrame:
    """All images, then the chosen attributes; by default the first few and any with a clear gap."""
    table = audit.table
    clear = table.loc[table[f"{metric}_p_adjusted"] < ALPHA, "attribute"]
    wanted = [name for name in attributes if name in audit.groups] or [
        *audit.groups.columns[:_USUAL_ATTRIBUTES],
        *clear,
    ]
    # Pairs and gray ranges are there only because they were asked for.
    wanted += [name for name in audit.groups if " × " in name or name.startswith("% of pixels")]
    return table[(table.index == 0) | table["attribute"].isin(wanted)]


def _lines(
    audit: Audit,
    sample: Sample,
    rows: pd.DataFrame,
    column: str,
    describe: Callable[[pd.Series], tuple[str, str]],
) -> list[Line]:
    lines = []
    for attribute, block in rows.groupby("attribute", sort=False):
        styles = group_styles(sample, attribute) if attribute in sample.attributes else {}
        for index, (_, row) in enumerate(block.iterrows()):
            overall = row.name == 0
            text, aside = ("–", row["reason"]) if np.isnan(row[column]) else describe(row)
            lines.append(
                Line(
                    "" if overall else attribute,
                    f"{'All' if overall else row['group']} ({row['n_patients']:,})",
                    _interval(row, column),
                    text,
                    styles.get(row["group"], NEUTRAL if styles or overall else Style.nth(index)),
                    thin=bool(row["reason"]),
                    aside=aside,
                    images=partial(lambda row: mistaken_images(_panel(audit, row), audit.threshold), row),
                )
            )
    return lines


def _columns(table: pd.DataFrame, *stems: str) -> pd.DataFrame:
    wanted = [f"{stem}{end}" for stem in stems for end in ("", "_low", "_high")]
    return table[
        ["attribute", "group", "n", "n_patients", *(name for name in wanted if name in table), "reason"]
    ]


def gaps(audit: Audit, sample: Sample, metric: Metric, attributes: tuple[str, ...]) -> Drawing:
    """The forest plot of one metric."""

    def describe(row: pd.Series) -> tuple[str, str]:
        p = row[f"{metric}_p_adjusted"]
        value = with_limits(_interval(row, metric)) + (" *" if p < ALPHA else "")
        if row["group"] == row["reference"]:
            return value, "" if row.name == 0 else "reference"
        return value, "too few to tell" if np.isnan(p) else f"gap {signed(_interval(row, f'{metric}_gap'))}"

    overall, rows = _interval(audit.table.iloc[0], metric), _shown(audit, metric, attributes)
    plot = forest(
        _lines(audit, sample, rows, metric, describe), axis=METRIC_NAMES[metric], rule=overall.value
    )
    sentence = (
        f"{metric_title(metric)} for {audit.label} is {with_limits(overall)} overall (scores: "
        f"{audit.model}). {_gap_sentence(audit, metric)}"
    )
    if np.isnan(overall.value):
        sentence = f"{metric_title(metric)} cannot be computed for these scores at {threshold_phrase(audit)}."
    data = _columns(rows, metric, f"{metric}_gap", f"{metric}_p_adjusted").assign(reference=rows["reference"])
    starred = (
        "Brackets after a group give its patients; * marks a gap to the reference with a corrected p < 0.05."
    )
    return _drawing(audit, starred)(sentence=sentence, data=data, notes=audit.notes, **plot)


def _gap_sentence(audit: Audit, metric: Metric) -> str:
    table = audit.table
    tested = table[table[f"{metric}_p_adjusted"].notna()]
    untested = int((table["group"] != table["reference"]).sum()) - len(tested)
    thin = f" Over all attributes, {counted(untested, 'group')} had too few patients to tell." * bool(
        untested
    )
    if (row := _largest_gap(audit, metric)) is not None:
        return (
            f"For {_named(row)} it is {row[metric]:.2f}, a gap of {signed(_interval(row, f'{metric}_gap'))} "
            f"to {row['reference']} ({p_value(row[f'{metric}_p_adjusted'])}, corrected for "
            f"{counted(len(tested), 'comparison')}).{thin}"
        )
    if not len(tested):
        return thin.strip() or "There is no attribute to compare groups by."
    room = tested[[f"{metric}_gap_low", f"{metric}_gap_high"]].abs().max(axis=None)
    return (
        f"No gap is clear after correcting for {counted(len(tested), 'comparison')}, though the intervals "
        f"leave room for gaps of up to {room:.2f}.{thin}"
    )


def confusions(audit: Audit, sample: Sample) -> Drawing:
    """The confusion matrices of the groups being compared, or of their pairs if those were asked for."""
    names = (
        [name for name in audit.groups if name.startswith(f"{sample.by} × ")] + list(audit.groups) + [OVERALL]
    )
    rows = audit.table[(audit.table["attribute"] == names[0]) & (audit.table["n"] > 0)]
    panels = [_panel(audit, row) for _, row in rows.iterrows()]
    plot = confusion_grid(panels, audit.threshold, columns=min(max(len(panels), 2), _MOST_PANELS))
    known = rows.dropna(subset="underdiagnosis").sort_values("underdiagnosis")
    ends = [
        f"{row['fn']:,} of {row['fn'] + row['tp']:,} ({percent(row['underdiagnosis'])}) for {_named(row)}"
        for _, row in known.iloc[sorted({0, len(known) - 1}, reverse=True)].iterrows()
    ]
    sentence = f"At {threshold_phrase(audit)}, the positive images missed are {' and '.join(ends)}."
    data = rows[["attribute", "group", "threshold", "tp", "fn", "fp", "tn"]]
    return _drawing(audit)(sentence=sentence, data=data, **plot)


def _unbroken(found: Interval) -> str:
    """An interval that wraps only before its bracket."""
    return with_limits(found).replace(" to ", "\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}")


def all_metrics(audit: Audit) -> Drawing:
    """Every metric in every group, as a table."""
    table = audit.table
    reading = table[["attribute", "group", "n_patients"]].set_axis(["Attribute", "Group", "Patients"], axis=1)
    for metric in METRICS:
        reading[metric_title(metric)] = [_unbroken(_interval(row, metric)) for _, row in table.iterrows()]
    clear = [
        metric_phrase(metric)
        for metric in METRICS
        if metric != "prevalence" and _largest_gap(audit, metric) is not None
    ]
    verdict = (
        f"There are clear gaps in {listed(clear)}."
        if clear
        else "No gap in performance is clear, but wide intervals do not rule one out."
    )
    sentence = (
        f"{counted(len(table) - 1, 'group')} of {counted(audit.groups.shape[1], 'attribute')}. {verdict}"
    )
    return _drawing(audit)(
        sentence=sentence, data=table, table=reading.assign(Note=table["reason"]), notes=audit.notes
    )


def versus(audit: Audit, sample: Sample, metric: Metric, attributes: tuple[str, ...]) -> Drawing:
    """The paired difference between two models, overall and by group."""
    if audit.compared is None:
        return _drawing(audit)(
            sentence="Choose a second model to compare with.", data=_columns(audit.table.head(0))
        )
    column, rows = f"{metric}_versus", _shown(audit, metric, attributes)

    def describe(row: pd.Series) -> tuple[str, str]:
        return signed_or_thin(_interval(row, column)), ""

    axis = f"{metric_title(metric)}: {audit.model} minus {audit.compared}"
    plot = forest(_lines(audit, sample, rows, column, describe), axis=axis, rule=0)
    sentence = (
        f"On the same images, the {metric_phrase(metric)} of {audit.model!r} differs from that of "
        f"{audit.compared!r} by {signed(_interval(rows.iloc[0], column))}."
    )
    notes = ("The intervals of the groups are not corrected for their number.",)
    return _drawing(audit)(sentence=sentence, data=_columns(rows, column), notes=notes, **plot)


def sample_size(audit: Audit, metric: Metric, margin: float) -> Drawing:
    """How many more patients each group needs."""
    table = audit.table
    needed = pd.Series(
        [
            patients_needed(metric, _interval(row, metric), row["n_patients"], margin=margin)
            for _, row in table.iterrows()
        ],
        dtype=float,
    )
    # A group with no estimate of its own is assumed to be like the whole sample.
    overall = _interval(table.iloc[0], metric)
    borrowed = needed.isna()
    needed = needed.fillna(
        np.ceil(table["n_patients"].iat[0] * ((overall.high - overall.low) / 2 / margin) ** 2)
    )
    data = table[["attribute", "group", "n_patients"]].assign(
        margin_now=(table[f"{metric}_high"] - table[f"{metric}_low"]) / 2,
        patients_needed=needed,
        more_patients=(needed - table["n_patients"]).clip(lower=0),
        basis=np.where(borrowed, "all images", "this group"),
    )
    goal = f"{metric_phrase(metric)} to within ±{margin:g}"
    short = data[(data["more_patients"] > 0) & (data.index > 0)]
    # Nobody would recruit patients whose attribute is unknown.
    known = short[short["group"] != MISSING]
    if len(short):
        worst = short.loc[(known if len(known) else short)["more_patients"].idxmax()]
        sentence = (
            f"To know {goal}, {len(short)} of {counted(len(data) - 1, 'group')} need more patients; "
            f"{_named(worst)} needs the most, about {worst['more_patients']:,.0f} more."
        )
    else:
        sentence = (
            f"Every group has enough patients to know {goal}."
            if needed.notna().all()
            else f"There is no estimate of {metric_phrase(metric)} to plan from."
        )
    headings = [
        "Attribute",
        "Group",
        "Patients now",
        "Margin now (±)",
        "Patients needed",
        "More patients",
        "Estimated from",
    ]
    return _drawing(audit)(sentence=sentence, data=data, table=data.round(2).set_axis(headings, axis=1))


def accounting(audit: Audit) -> Drawing:
    """What became of every row of scores and of every selected image."""
    fates = audit.fates.groupby("fate", sort=False)
    rows = [("rows of scores", fate, len(block)) for fate, block in fates]
    rows += [("selected images", "audited", len(audit.positions))]
    rows += [("selected images", why, len(positions)) for why, positions in audit.left_out.items()]
    data = pd.DataFrame(rows, columns=["counted", "outcome", "count"])
    examples = [
        "" if fate == USED else ", ".join(map(str, block["row"].head(6))) + (", …" if len(block) > 6 else "")
        for fate, block in fates
    ]
    reading = data.rename(columns=str.capitalize).assign(Rows=examples + [""] * (len(data) - len(examples)))
    sentence = (
        f"{(audit.fates['fate'] == USED).sum():,} of {counted(len(audit.fates), 'row')} match a selected "
        f"image, and {counted(len(audit.positions), 'image')} have both a score and a certain label."
    )
    return _drawing(audit)(sentence=sentence, data=data, table=reading)
