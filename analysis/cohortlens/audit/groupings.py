"""The ways in which an audit divides the images."""

import numpy as np
import pandas as pd

from cohortlens.cohorts.grouping import as_groups, with_missing
from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.selection import MISSING
from cohortlens.errors import NotEstimable
from cohortlens.xray.ppi import range_shares

MOST_PAIRS = 60
_FIRST = ("race", "group", "sex", "age", "rps_quintile", "site", "device", "view")


def audit_groupings(
    sample: Sample, label: str, *, pair: str | None = None, gray: tuple[int, int] | None = None
) -> dict[str, pd.Series]:
    """Categorical series by name: `sample.by`, what was asked for, then every other attribute.

    `pair` is crossed with `sample.by`. `gray` gives thirds of the share of pixels in that range. Images
    without a value form a group of their own.
    """
    # The pigment score is there as its quintiles.
    others = [name for name in sample.comparable() if name not in (label, "rps")]
    others.sort(key=lambda name: _FIRST.index(name) if name in _FIRST else len(_FIRST))
    groupings = {sample.by: sample.groups()} if sample.by != label else {}
    if pair and (pair := sample.pool.attribute(pair)) != sample.by:
        groupings[f"{sample.by} × {pair}"] = _crossed(sample.groups(), sample.groups(pair))
    if gray:
        shares = pd.Series(range_shares(sample, np.arange(len(sample)), gray).round(6))
        groupings[f"% of pixels at gray {gray[0]}–{gray[1]}"] = as_groups(shares)
    for name in others:
        if name not in groupings and len((groups := sample.groups(name)).cat.categories) > 1:
            groupings[name] = groups
    return {
        name: with_missing(groups, MISSING) if groups.hasnans else groups
        for name, groups in groupings.items()
    }


def _crossed(first: pd.Series, second: pd.Series) -> pd.Series:
    """Every combination, including those that no image has."""
    names = [f"{one}, {other}" for one in first.cat.categories for other in second.cat.categories]
    if len(names) > MOST_PAIRS or len(set(names)) < len(names):
        raise NotEstimable(
            f"These two attributes make {len(names)} combinations, and at most {MOST_PAIRS} distinct ones "
            "can be audited. Filter one of them to fewer values."
        )
    codes = first.cat.codes.astype(int) * len(second.cat.categories) + second.cat.codes
    return pd.Series(pd.Categorical.from_codes(codes.where(first.notna() & second.notna(), -1), names))
