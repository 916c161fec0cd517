"""The ranked findings, and the plot of shortcut risks."""

import numpy as np
import pandas as pd

from cohortlens.audit.findings.finding import SCAN_ALPHA, Topic
from cohortlens.audit.findings.pixels import MOST_PER_GROUP
from cohortlens.audit.findings.scan import FindingsResult
from cohortlens.cohorts.sample import Sample
from cohortlens.errors import NotEstimable
from cohortlens_app import theme
from cohortlens_app.figures.drawing import Drawing
from cohortlens_app.figures.style import Style, new_figure
from cohortlens_app.figures.text import counted, escape, listed

HEADINGS: dict[Topic, str] = {
    "leak": "Split leak",
    "shortcut": "Shortcut risk",
    "model": "Model gap",
    "visible": "In the pixels",
    "duplicates": "Duplicates",
    "exclusions": "Exclusions",
    "quality gate": "Exclusions",
    "acquisition": "Acquisition",
    "explained": "Confounded",
    "pigment range": "Pigment range",
    "thin": "Thin group",
    "disease": "Label",
    "too few": "Too few to tell",
    "not detected": "Not detected",
}
SCAN_CAPTION = (
    "Each attribute is tested against the pixels by MANOVA on one image per patient, at most "
    f"{MOST_PER_GROUP:,} patients a group. Permutation p-values are corrected over all attributes by Holm's "
    f"method and must reach {SCAN_ALPHA:g}. Effect sizes run from 0 (chance) to 1 (complete separation)."
)
LONGEST_NAME = 16


def draw_findings(result: FindingsResult, sample: Sample, _: object) -> Drawing:
    data = pd.DataFrame(
        [
            (rank, found.topic, found.attribute, found.text)
            for rank, found in enumerate(result.findings, start=1)
        ],
        columns=["rank", "topic", "attribute", "finding"],
    )
    scanned = result.attributes
    tested = int(scanned["p"].notna().sum())
    sentence = (
        f"Of {counted(tested, 'attribute')} tested, {scanned['visible'].sum() or 'none'} can be seen in the "
        "pixels."
    )
    if not tested:
        sentence = "No attribute here forms two groups that could be tested against the pixels."
    searched = all(cohort.has_images for cohort in sample.cohorts)
    if searched and not any(found.topic == "duplicates" for found in result.findings):
        sentence += " No duplicates were found."
    return Drawing(
        sentence=sentence,
        data=data,
        table=pd.DataFrame({"Topic": data["topic"].map(HEADINGS), "Finding": data["finding"]}),
        caption=SCAN_CAPTION,
        notes=result.notes,
    )


def draw_shortcuts(result: FindingsResult, _sample: Sample, _: object) -> Drawing:
    if result.label is None:
        raise NotEstimable(
            "No attribute reads as a yes-or-no disease label. Choose one, and its positive values."
        )
    scanned = result.attributes
    table = scanned[~scanned["restates_label"]].dropna(subset=["effect_size", "cramers_v"])
    if table.empty:
        raise NotEstimable(
            f"There is no attribute besides {result.label} that a model could learn in its place."
        )
    figure = new_figure(
        x="Visible in the pixels (effect size)", y=f"Tied to {result.label} (Cramér's V)", height=380
    )
    right, top = (max(table[column].max() * 1.25, 0.3) for column in ("effect_size", "cramers_v"))
    names = _names_that_fit(table, right, top)
    kinds = {
        "Shortcut risk": (table["shortcut"], Style.nth(1)),
        "Visible only": (table["visible"] & ~table["shortcut"], Style.nth(0)),
        "Not detected in the pixels": (~table["visible"] & ~table["too_few"], Style.nth(7)),
        "Too few patients to tell": (~table["visible"] & table["too_few"], Style.nth(3)),
    }
    for name, (members, style) in kinds.items():
        own = table[members]
        figure.add_scatter(
            x=own["effect_size"],
            y=own["cramers_v"],
            name=name,
            mode="markers+text",
            marker=style.marker(10),
            text=[names.get(attribute, "") for attribute in own["attribute"]],
            # Attributes that are not detected crowd the left edge.
            textposition=np.where(own["effect_size"] < 0.15 * right, "top right", "top center"),
            cliponaxis=False,
            hovertext=[escape(attribute) for attribute in own["attribute"]],
            hovertemplate="%{hovertext}: effect size %{x:.2f}, V %{y:.2f}<extra></extra>",
        )
    figure.update_xaxes(range=[-0.06 * right, right], zeroline=True, zerolinecolor=theme.GRID)
    figure.update_yaxes(range=[-0.05 * top, top]).update_layout(showlegend=True)
    risks = list(table.loc[table["shortcut"], "attribute"])
    sentence = f"No attribute was found to be both visible in the pixels and tied to {result.label}."
    if risks:
        sentence = f"Both visible in the pixels and tied to {result.label}: {listed(risks)}."
    return Drawing(
        sentence=sentence,
        data=table.drop(columns=["reason", "restates_label"]),
        figure=figure,
        caption=f"{SCAN_CAPTION} Ties to the label are tested and corrected likewise. Attributes that "
        "settle the label by definition, such as a grade, are left out.",
    )


def _names_that_fit(table: pd.DataFrame, right: float, top: float) -> dict[str, str]:
    """Labels for the dots that matter, the most pressing first, skipping any that would cover another."""
    names: dict[str, str] = {}
    taken: list[tuple[float, float]] = []
    notable = table[table["visible"] | (table["p_tie_adjusted"] <= SCAN_ALPHA)]
    notable = notable.assign(short=notable["attribute"].map(len) <= LONGEST_NAME)
    for _, row in notable.sort_values(["shortcut", "short", "cramers_v"], ascending=False).iterrows():
        x, y, name = row["effect_size"] / right, row["cramers_v"] / top, row["attribute"]
        if all(abs(x - other_x) > 0.25 or abs(y - other_y) > 0.07 for other_x, other_y in taken):
            names[name] = escape(name if row["short"] else f"{name[:6]}…{name[7 - LONGEST_NAME :]}")
            taken.append((x, y))
    return names


def draw_scan(result: FindingsResult, _sample: Sample, _: object) -> Drawing:
    table = result.attributes.sort_values(["visible", "effect_size"], ascending=False)
    verdict = np.select(
        [table["reason"] != "", table["visible"], table["too_few"]],
        [table["reason"], "Visible", "Too few patients to tell"],
        "Not detected",
    )
    shown = pd.DataFrame(
        {
            "Attribute": table["attribute"],
            "Patients": table["n_patients"],
            "Effect size": table["effect_size"].round(2),
            "p, corrected": table["p_adjusted"],
            "In the pixels": verdict,
        }
    )
    untested = int((table["reason"] != "").sum())
    return Drawing(
        sentence=f"The scan covers {counted(len(table), 'attribute')}"
        + (f"; {untested} could not be tested." if untested else "."),
        data=table,
        table=shown,
        caption=SCAN_CAPTION,
    )
