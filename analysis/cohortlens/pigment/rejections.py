"""Whom the quality gate rejects: by group, by pigment, and at each strictness."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.scales import QUINTILES
from cohortlens.errors import NotEstimable
from cohortlens.imaging.fundus.gate import MOST_STRICT, REASONS, RULES, rejection_reasons
from cohortlens.pigment.patients import scale_of
from cohortlens.stats.bootstrap import NO_INTERVAL, Interval, wilson_interval


@dataclass(frozen=True)
class Rejected:
    """The photographs of one group that fail: their positions, their share, and counts by `REASONS`."""

    name: str
    n_images: int
    positions: NDArray[np.intp]
    share: Interval
    reasons: tuple[int, ...]


@dataclass(frozen=True)
class Rejections:
    """`curves` is (groups, strictness): the share of each group that each strictness would reject."""

    overall: Rejected
    groups: tuple[Rejected, ...]
    quintiles: tuple[Rejected, ...]
    strictness: NDArray[np.float64]
    curves: NDArray[np.float64]
    notes: tuple[str, ...]


def rejection_rates(sample: Sample) -> Rejections:
    """Count the rejected photographs. One has no score, so its quintile comes from its colour as measured."""
    scale = scale_of(sample)
    rows = sample.rows.assign(group=sample.groups())
    measures = [rule.measure for rule in RULES if rule.measure in rows]
    checked = rows[measures].notna().any(axis=1)
    if not checked.any():
        raise NotEstimable(
            "These colours were imported from a table, so their quality was not measured here."
        )
    notes = []
    if not checked.all():
        notes.append(f"{(~checked).sum():,} colours imported from a table have no quality measures.")
    rows = rows[checked]
    if ungrouped := int(rows["group"].isna().sum()):
        notes.append(f"{ungrouped:,} photographs have no {sample.by} and are in no group.")

    groups = {name: (rows["group"] == name).to_numpy() for name in rows["group"].cat.categories}
    quintile = scale.quintile(scale.score(rows["lab_a"], rows["lab_b"]))
    strictness = np.linspace(0, MOST_STRICT, 21).round(2)
    failing = pd.DataFrame(
        {each: rejection_reasons(rows[measures], strictness=each).notna() for each in strictness}
    )
    counted = rows[["unit", "quality_reason"]]
    return Rejections(
        overall=_count("All", counted),
        groups=tuple(_count(name, counted[member]) for name, member in groups.items()),
        quintiles=tuple(_count(name, counted[quintile == k]) for k, name in enumerate(QUINTILES)),
        strictness=strictness,
        curves=failing.groupby(rows["group"], observed=False).mean().to_numpy(np.float64),
        notes=tuple(notes),
    )


def _count(name: str, rows: pd.DataFrame) -> Rejected:
    failed = rows["quality_reason"].notna()
    reasons = rows["quality_reason"].value_counts()
    return Rejected(
        name=name,
        n_images=len(rows),
        positions=rows.index[failed].to_numpy(np.intp),
        share=_clustered_share(failed, rows["unit"]),
        reasons=tuple(int(reasons.get(reason, 0)) for reason in REASONS),
    )


def _clustered_share(failed: pd.Series, patients: pd.Series) -> Interval:
    """Wilson's interval at the effective sample size, since a patient's photographs tend to fail together."""
    if failed.empty:
        return NO_INTERVAL
    share = float(failed.mean())
    residuals = (failed - share).groupby(patients).sum()
    variance = float((residuals**2).sum()) / len(failed) ** 2
    size = min(share * (1 - share) / variance, len(failed)) if variance > 1e-20 else len(residuals)
    return wilson_interval(share, size)
