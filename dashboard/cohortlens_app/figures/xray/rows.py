"""Charts with one labelled row per test or model, and the words that go with a family of MANOVAs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cohortlens.stats.correction import ALPHA
from cohortlens.xray.comparison import Basis
from cohortlens_app import theme
from cohortlens_app.figures.text import escape, interval, label, listed, p_value

ROW_HEIGHT = 34
EFFECT_AXIS = "Effect size (0 none, 1 complete separation)"
EFFECT_CAPTION = (
    "The effect size is Pillai's trace rescaled so that chance gives 0 and complete separation 1."
)
ACCENT, FAINT = theme.GROUP_COLOURS[0], theme.GROUP_COLOURS[-1]


def name_rows(figure: go.Figure, names: Sequence[str], *, width: int = 34) -> None:
    """Label rows 0, 1, ... from the top down, and make the figure as tall as they need."""
    figure.update_yaxes(
        tickvals=list(range(len(names))),
        ticktext=[label(name, width) for name in names],
        tickfont={"color": theme.INK},
        range=[len(names) - 0.5, -0.5],
        showgrid=False,
        fixedrange=True,
    )
    figure.update_layout(height=ROW_HEIGHT * len(names) + 90, showlegend=False)


def effect_bars(table: pd.DataFrame) -> go.Bar:
    """Each test's effect size with its corrected p-value, in gray where that is not significant."""
    return go.Bar(
        x=table["effect_size"].fillna(0),
        y=np.arange(len(table)),
        orientation="h",
        width=0.5,
        marker={"color": np.where(table["p_adjusted"] <= ALPHA, ACCENT, FAINT).tolist()},
        text=[escape(_bar_text(row)) for _, row in table.iterrows()],
        textposition="outside",
        textfont={"color": theme.INK},
        cliponaxis=False,
        hoverinfo="text",
    )


def effect_axis(table: pd.DataFrame, *, room: float) -> dict[str, object]:
    """An axis that leaves room for the text beside the longest bar, with no tick above 1 or at its end."""
    end = max(float(table["effect_size"].fillna(0).max()), 0.2) * room
    step = next((step for step in (0.1, 0.2) if end / step < 4), 0.5)
    return {"range": [0, end], "tickvals": np.arange(0, min(0.9 * end, 1.01), step).round(1).tolist()}


def dots(table: pd.DataFrame, name: str, colours: Sequence[str] | str = ACCENT) -> go.Scatter:
    """The column `name` as dots, with `name_low` to `name_high` as whiskers."""
    value, low, high = (table[column] for column in (name, f"{name}_low", f"{name}_high"))
    return go.Scatter(
        x=value,
        y=np.arange(len(table)),
        mode="markers",
        marker={"color": colours, "size": 9},
        error_x={
            "array": high - value,
            "arrayminus": value - low,
            "color": FAINT,
            "thickness": 1.5,
            "width": 0,
        },
        text=intervals(table, name),
        hoverinfo="text",
        cliponaxis=False,
    )


def intervals(table: pd.DataFrame, name: str) -> list[str]:
    """The column `name` with its limits, for reading."""
    limits = table[[name, f"{name}_low", f"{name}_high"]].to_numpy(float).tolist()
    return [interval(value, low, high) for value, low, high in limits]


def readable_tests(table: pd.DataFrame, names: dict[str, Sequence[str]]) -> pd.DataFrame:
    """A family of MANOVAs as a paper would list them."""
    ran = table["df_num"].notna()
    shown = pd.DataFrame(
        {
            **{heading: list(column) for heading, column in names.items()},
            "Patients": table["n_patients"],
            "Bins": table["bins"],
            "Pillai": table["pillai"],
            "F": table["f"],
            "df": (table["df_num"].astype(str) + ", " + table["df_den"].astype(str)).where(ran, "–"),
            "p by F": table["p_f"],
            "p": table["p"],
            "p, corrected": table["p_adjusted"],
            "Effect size": table["effect_size"].round(3),
        }
    )
    return with_notes(shown, table)


def with_notes(shown: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Add the first sentence of each row's note, if any row has one. The rest is advice for a whole page."""
    notes = table["note"].str.replace(r"(?<=\.) .*", "", regex=True)
    return shown.assign(Note=notes) if notes.any() else shown


def adjusted_for(basis: Basis) -> str:
    """`, adjusted for view and age`, or nothing."""
    return f", adjusted for {listed(basis.adjust)}" if basis.adjust else ""


def permuted(basis: Basis, permutations: int) -> str:
    """How the p-values were made."""
    within = f" within strata of {listed(basis.adjust)}" if basis.adjust else ""
    return f"p-values come from up to {permutations:,} permutations of patients{within}"


def _bar_text(row: pd.Series) -> str:
    if np.isnan(row["effect_size"]):
        return "cannot be tested"
    if np.isnan(row["p_adjusted"]):
        return f"{row['effect_size']:.2f}, for comparison only"
    return f"{row['effect_size']:.2f}, {p_value(row['p_adjusted'])}" + (
        " (few patients)" if row["note"] else ""
    )
