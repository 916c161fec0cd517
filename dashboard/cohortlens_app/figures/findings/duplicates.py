"""Copies, and patients on both sides of a split, shown side by side."""

import math

import pandas as pd
import plotly.graph_objects as go

from cohortlens.audit.duplicates import DuplicatesResult
from cohortlens.cohorts.sample import Sample
from cohortlens.errors import NotEstimable
from cohortlens_app.figures.drawing import Drawing, Images, Opens
from cohortlens_app.figures.gallery import Tile, gallery
from cohortlens_app.figures.text import cell, counted, listed

PAIRS_SHOWN = 5


def named_pairs(result: DuplicatesResult, sample: Sample) -> pd.DataFrame:
    """The pairs with their files, cohorts and patients."""
    names = {
        f"{column}_{side}": sample.rows[column].iloc[result.pairs[f"position_{side}"]].to_numpy()
        for column in ("image", "cohort", "patient")
        for side in "ab"
    }
    return pd.concat([pd.DataFrame(names), result.pairs.drop(columns=["position_a", "position_b"])], axis=1)


def draw_duplicates(result: DuplicatesResult, sample: Sample, page: int) -> Drawing:
    pairs = result.pairs
    data = pairs.drop(columns=["position_a", "position_b"])
    caption = (
        "Identical images have the same pixels. Near copies are proposed by a 256-bit perceptual hash and "
        "confirmed by the correlation of their thumbnails' fine detail. Cropped, turned or mirrored copies "
        "are not found."
    )
    if sample.rows["digest"].isna().all():
        raise NotEstimable("These cohorts came without their images, so there is nothing to compare.")
    if pairs.empty:
        return Drawing(sentence="No duplicates were found.", data=data, caption=caption, notes=result.notes)
    details = {
        "identical": (pairs["match"] == "identical").sum(),
        "with conflicting labels": (pairs["conflicts"] != "").sum(),
        "filed under two patients": (~pairs["same_patient"]).sum() * sample.rows["patient"].notna().any(),
        f"on both sides of {result.split}": pairs["across_split"].sum(),
        "across cohorts": pairs["across_cohorts"].sum(),
    }
    parts = [f"{number:,} {what}" for what, number in details.items() if number]
    shown, which = _page(pairs, page)
    captions = [_telling_attribute(pair, sample, result.split) for _, pair in shown.iterrows()]
    figure, opens = _side_by_side(sample, shown, captions, list(shown["match"]))
    return Drawing(
        sentence=f"Found {counted(len(pairs), 'pair')} of "
        f"copies{': ' + listed(parts) if parts else ''}.{which}",
        data=data,
        figure=figure,
        caption=caption,
        notes=result.notes,
        opens=opens,
        per_image=True,
    )


def draw_leaks(result: DuplicatesResult, sample: Sample, page: int) -> Drawing:
    if result.split is None:
        raise NotEstimable(
            "No attribute looks like a split into training and test images. Choose one as Split."
        )
    leaks, crossing = result.leaks, int(result.pairs["across_split"].sum())
    data = pd.DataFrame(
        {"split": [result.split], "patients_on_both_sides": len(leaks), "pairs_of_copies": crossing}
    )
    if sample.rows["patient"].isna().all():
        return Drawing(
            sentence=f"Without patient ids, nothing can tell whether {result.split} keeps patients apart.",
            data=data,
        )
    if leaks.empty:
        return Drawing(sentence=f"No patient has images on two sides of {result.split}.", data=data)
    shown, which = _page(leaks, page)
    figure, opens = _side_by_side(sample, shown, [result.split] * len(shown), ["one patient"] * len(shown))
    return Drawing(
        sentence=f"Images of {counted(len(leaks), 'patient')} lie on two sides of {result.split}.{which}",
        data=data,
        figure=figure,
        opens=opens,
    )


def _page(pairs: pd.DataFrame, page: int) -> tuple[pd.DataFrame, str]:
    start = page % math.ceil(len(pairs) / PAIRS_SHOWN) * PAIRS_SHOWN
    shown = pairs.iloc[start : start + PAIRS_SHOWN]
    return shown, f" Showing {start + 1}–{start + len(shown)}." if len(shown) < len(pairs) else ""


def _telling_attribute(pair: pd.Series, sample: Sample, split: str | None) -> str | None:
    """The attribute to print under a pair: the one whose disagreement matters most."""
    if pair["conflicts"]:
        return next(name for name in sample.attributes if f"{pair['conflicts']}, ".startswith(f"{name}, "))
    return split if pair["across_split"] else "cohort" if pair["across_cohorts"] else None


def _side_by_side(
    sample: Sample, pairs: pd.DataFrame, attributes: list[str | None], kinds: list[str]
) -> tuple[go.Figure | None, Opens | None]:
    if not all(cohort.has_images for cohort in sample.cohorts):
        return None, None
    positions = pairs[["position_a", "position_b"]].to_numpy().tolist()
    tiles = [
        [
            Tile(pair[side], f"{name}: {cell(sample.rows[name].iloc[pair[side]])}" if name else "")
            for pair, name in zip(positions, attributes, strict=True)
        ]
        for side in (0, 1)
    ]
    figure, _ = gallery(sample, tiles, columns=kinds, side=180)
    conflicts = list(pairs.get("conflicts", [""] * len(pairs)))

    def opens(_trace: int, point: int) -> Images:
        index = point % len(positions)
        note = f"Their labels conflict in {conflicts[index]}." if conflicts[index] else ""
        return Images(f"Pair {pairs.index[index] + 1}: {kinds[index]}", positions[index], note=note)

    return figure, opens
