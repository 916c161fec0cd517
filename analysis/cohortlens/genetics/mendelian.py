"""Mendelian randomisation from a harmonised table, or from two files of summary statistics."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cohortlens.cohorts.tables.reading import read_table
from cohortlens.cohorts.tables.vocabulary import WORDS
from cohortlens.errors import InputError, NotEstimable
from cohortlens.genetics import estimators
from cohortlens.genetics.estimators import Effects
from cohortlens.genetics.gwas import lead_variants, significant_variants
from cohortlens.genetics.harmonise import harmonise
from cohortlens.genetics.summary import variant_names
from cohortlens.stats.bootstrap import Z_95

EFFECTS = ["beta_exposure", "se_exposure", "beta_outcome", "se_outcome"]
MOST_VARIANTS = 2000


@dataclass(frozen=True)
class Randomisation:
    """`methods` has a row each for ivw, weighted_median, weighted_mode and egger.

    `variants` holds those used, for the allele that raises the exposure, with each one's own `ratio` and
    `f`, and the IVW estimate `without` it; both with `_low` and `_high`. `actions` says what became of
    every variant that was offered.
    """

    methods: pd.DataFrame
    variants: pd.DataFrame
    actions: pd.DataFrame
    mean_f: float
    i_squared_gx: float


def read_harmonised(path: Path) -> pd.DataFrame:
    """Read `EFFECTS` and variant names. TwoSampleMR's spelling works too, and its `mr_keep` is obeyed."""
    table = read_table(path)
    effects = pd.DataFrame({name: table.numbers(table.require(name)) for name in EFFECTS})
    for column in ("id.exposure", "id.outcome"):
        if (found := table.find(column)) and table.cells[found].nunique() > 1:
            raise InputError(
                f"{table.name} has several values of {found}. Keep one exposure and one outcome."
            )
    named = table.find("variant", "snp", "rsid", "id")
    rows = "row " + effects.index.to_series().astype("str")
    effects.insert(0, "variant", table.cells[named].fillna(rows) if named else rows)
    if len(twice := effects["variant"][effects["variant"].duplicated()]):
        raise InputError(f"{table.name} lists {twice.iloc[0]} twice. Each variant can count only once.")
    summary = effects["variant"].str.lower().isin(WORDS["summaries"])
    effects["action"] = np.where(summary, "dropped: a summary row", "kept")
    if keep := table.find("mr_keep"):
        effects.loc[table.cells[keep].str.lower().isin(["false", "0"]), "action"] = (
            "dropped: mr_keep is false"
        )
    return effects.reset_index(drop=True)


def harmonise_files(exposure: Path, outcome: Path, *, window_kb: int = 10_000) -> pd.DataFrame:
    """Take the exposure's genome-wide significant leads as instruments, and look them up in the outcome."""
    leads = lead_variants(significant_variants(exposure), window_kb=window_kb)
    if leads.empty:
        raise NotEstimable(f"{exposure.name} has no variant with p < 5e-8 to serve as an instrument.")
    found = harmonise(leads, outcome)
    effects = found[["beta", "se", "beta_other", "se_other"]].set_axis(EFFECTS, axis=1)
    return found[["effect_allele", "other_allele"]].assign(
        variant=variant_names(found), **effects, action=found["action"]
    )


def mendelian_randomisation(harmonised: pd.DataFrame, *, seed: int = 0) -> Randomisation:
    """The effect on the outcome of one unit of exposure. Either function above gives the table."""
    from scipy.special import chdtrc, ndtr

    numbers = harmonised[EFFECTS]
    valid = (
        np.isfinite(numbers).all(axis=1)
        & (numbers.filter(like="se_") > 0).all(axis=1)
        & (numbers["beta_exposure"] != 0)
    )
    dropped = harmonised["action"].str.startswith("dropped")
    unusable = "dropped: a number is missing, or a standard error or the exposure effect is zero"
    actions = harmonised.assign(action=harmonised["action"].where(valid | dropped, unusable))
    used = harmonised[valid & ~dropped].reset_index(drop=True)
    if used.empty:
        reasons = actions["action"].value_counts()
        raise NotEstimable(
            "No variant can be used" + "".join(f"; {n} {why}" for why, n in reasons.items()) + "."
        )
    if len(used) > MOST_VARIANTS:
        raise InputError(
            f"There are {len(used):,} variants; the limit is {MOST_VARIANTS:,}. Keep independent ones only."
        )

    effects, rng = Effects(*used[EFFECTS].to_numpy().T).oriented(), np.random.default_rng(seed)
    enough, none = len(used) >= 3, estimators.Estimate(math.nan, math.nan)
    estimates = {
        "ivw": estimators.inverse_variance(effects),
        "weighted_median": estimators.weighted_median(effects, rng) if enough else none,
        "weighted_mode": estimators.weighted_mode(effects, rng) if enough else none,
        "egger": estimators.egger(effects) if enough else none,
    }
    found = pd.DataFrame(map(asdict, estimates.values()))
    variants = _per_variant(used["variant"], effects)
    methods = pd.DataFrame(
        {
            "method": list(estimates),
            "n_variants": len(used),
            "estimate": found["value"],
            "se": found["se"],
            "low": found["value"] - Z_95 * found["se"],
            "high": found["value"] + Z_95 * found["se"],
            "p": 2 * ndtr(-(found["value"] / found["se"]).abs()),
            "q": found["q"],
            "p_q": chdtrc(found["df"].where(found["df"] > 0), found["q"]),
            "i_squared": list(map(estimators.i_squared, found["q"], found["df"])),
            "intercept": found["intercept"],
            "intercept_se": found["intercept_se"],
            "p_intercept": 2 * ndtr(-(found["intercept"] / found["intercept_se"]).abs()),
            "reason": np.where(found["value"].isna(), "needs three variants that differ in strength", ""),
        }
    )
    return Randomisation(
        methods, variants, actions, float(variants["f"].mean()), estimators.i_squared_gx(effects)
    )


def _per_variant(names: pd.Series, effects: Effects) -> pd.DataFrame:
    table = pd.DataFrame({"variant": names, **dict(zip(EFFECTS, asdict(effects).values(), strict=True))})
    table["f"] = (effects.x / effects.se_x) ** 2
    others = [
        estimators.inverse_variance(effects.without(index)) for index in range(len(names)) if len(names) > 1
    ]
    without = np.array([(each.value, each.se) for each in others] or [(math.nan, math.nan)]).T
    ratio = np.array([effects.y, effects.se_y]) / effects.x
    for name, (value, se) in {"ratio": ratio, "without": without}.items():
        table[name], table[f"{name}_low"], table[f"{name}_high"] = value, value - Z_95 * se, value + Z_95 * se
    return table
