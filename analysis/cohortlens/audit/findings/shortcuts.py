"""Shortcut risks: attributes that show in the pixels and also go with the disease label."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from cohortlens.audit.findings.finding import PEOPLE, SCAN_ALPHA, Finding, scan_permutations
from cohortlens.audit.findings.pixels import Visibility
from cohortlens.cohorts.sample import Sample
from cohortlens.stats.correction import holm
from cohortlens.transfer.labels import Label
from cohortlens.xray.acquisition import WEAKEST_TIE, Tie, acquisition_attributes, measure_tie


def attribute_table(
    sample: Sample, scanned: Sequence[Visibility], label: Label | None, *, seed: int
) -> pd.DataFrame:
    """Each attribute's visibility and, with a label, its tie to it.

    Columns: the fields of `Visibility`, visible, cramers_v, p_tie_adjusted, tie (in words), restates_label
    and shortcut.
    """
    table = pd.DataFrame(map(asdict, scanned), columns=list(Visibility.__annotations__))
    table["visible"] = pd.Series([found.visible for found in scanned], dtype=bool)
    ties = [_tie(sample, found.attribute, label, scan_permutations(len(scanned)), seed) for found in scanned]
    table["cramers_v"] = pd.Series([tie.cramers_v if tie else np.nan for tie in ties], dtype=float)
    table["p_tie_adjusted"] = holm([tie.p if tie else np.nan for tie in ties])
    table["tie"] = pd.Series([tie.example if tie else "" for tie in ties], dtype="str")
    table["restates_label"] = pd.Series(
        [_restates(sample, found.attribute, label) for found in scanned], dtype=bool
    )
    tied = (table["p_tie_adjusted"] <= SCAN_ALPHA) & (table["cramers_v"] >= WEAKEST_TIE)
    return table.assign(shortcut=table["visible"] & tied & ~table["restates_label"])


def shortcut_findings(table: pd.DataFrame, label: Label) -> list[Finding]:
    """A finding for each shortcut in a table of attributes."""
    return [
        Finding(
            topic="shortcut",
            text=f"A model for {label.title} could learn {row['attribute']} instead: it shows in the "
            f"pixels, and {row['tie']}.",
            strength=row["effect_size"] * row["cramers_v"],
            attribute=row["attribute"],
        )
        for _, row in table[table["shortcut"]].iterrows()
    ]


def _tie(sample: Sample, attribute: str, label: Label | None, permutations: int, seed: int) -> Tie | None:
    if label is None or attribute == label.attribute:
        return None
    codes = np.where(label.known, label.truth, -1)
    values = pd.Series(pd.Categorical.from_codes(codes, ["absent", "present"]), name=label.title)
    return measure_tie(sample, sample.groups(attribute), values, permutations=permutations, seed=seed)


def _restates(sample: Sample, attribute: str, label: Label | None) -> bool:
    """Whether a value settles the label, as a grade or `No Finding` does. That is logic, not a shortcut.

    A site or a population that settles the label is, on the contrary, the worst shortcut there is.
    """
    if label is None or attribute.casefold() in PEOPLE or attribute in acquisition_attributes(sample):
        return False
    shares = (
        pd.Series(label.truth)
        .groupby(sample.groups(attribute).where(label.known), observed=True)
        .agg(["mean", "size"])
    )
    # By chance alone, a group is all of one kind only if it is small or the label is rare.
    rarer = min(label.truth.sum(), (label.known & ~label.truth).sum()) / max(label.known.sum(), 1)
    return attribute == label.attribute or bool(
        (shares["mean"].isin([0, 1]) & (shares["size"] * rarer >= 10)).any()
    )
