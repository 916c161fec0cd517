"""Summarise a genome-wide association study that was run elsewhere."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.errors import InputError
from cohortlens.genetics.harmonise import harmonise
from cohortlens.genetics.summary import CHROMOSOMES, read_summary, variant_names
from cohortlens.progress import Progress, silent
from cohortlens.stats.bootstrap import Interval
from cohortlens.stats.regression import correlation

GENOME_WIDE = -math.log10(5e-8)
MOST_SIGNIFICANT = 1_000_000
MOST_LEADS = 5000
_MEDIAN_CHI_SQUARED = 0.454936423119572
_COLUMNS, _ROW_HEIGHT, _QQ_POINTS = 450, 0.25, 400


@dataclass(frozen=True)
class Replication:
    """`variants` are the leads as `harmonise` leaves them, with `replicated`: same sign, past Bonferroni."""

    variants: pd.DataFrame
    correlation: Interval


@dataclass(frozen=True)
class Gwas:
    """`points` (`chromosome`, `position`, `log_p`) hold one variant for each speck of a Manhattan plot.

    `lengths` are the chromosomes' last positions, from index 1. `qq` has `expected`, `observed` and the
    95% band of `expected` under the null, `low` and `high`. All p-values are -log10 p.
    """

    n_variants: int
    n_unusable: int
    n_significant: int
    inflation: float
    lengths: NDArray[np.int64]
    points: pd.DataFrame
    qq: pd.DataFrame
    leads: pd.DataFrame
    window_kb: int
    replication: Replication | None


def summarise_gwas(
    path: Path, *, replication: Path | None = None, window_kb: int = 500, progress: Progress = silent
) -> Gwas:
    """Read summary statistics once, keeping three numbers per variant and the significant rows in full."""
    from scipy.special import ndtri_exp

    places, strengths, significant, n_rows = [], [], [], 0
    for piece in read_summary(path):
        n_rows += len(piece)
        usable = piece["log_p"].notna() & piece["position"].notna() & (piece["chromosome"] > 0)
        places.append(piece.loc[usable, ["chromosome", "position"]].to_numpy(np.int32))
        strengths.append(piece["log_p"][usable].to_numpy())
        significant.append(piece[usable & (piece["log_p"] > GENOME_WIDE)])
        _check_count(significant, path)
        progress(f"Reading {path.name}", 0, 0)
    if not sum(map(len, strengths)):
        raise InputError(
            f"No row of {path.name} has a chromosome, a position and the p-value of an additive test."
        )
    (chromosome, position), log_p = np.concatenate(places).T, np.concatenate(strengths)
    del places, strengths

    lengths = np.zeros(len(CHROMOSOMES) + 1, np.int64)
    np.maximum.at(lengths, chromosome, position.astype(np.int64) + 1)
    drawn = _one_per_speck((np.cumsum(lengths) - lengths)[chromosome] + position, log_p)
    points = pd.DataFrame(
        {"chromosome": chromosome[drawn], "position": position[drawn], "log_p": log_p[drawn]}
    )
    log_p.sort()
    leads = lead_variants(pd.concat(significant, ignore_index=True), window_kb=window_kb)
    if replication and len(leads):
        progress(f"Reading {replication.name}", 0, 0)
    return Gwas(
        n_variants=len(log_p),
        n_unusable=n_rows - len(log_p),
        n_significant=sum(map(len, significant)),
        inflation=float(ndtri_exp(-np.median(log_p) * math.log(10) - math.log(2)) ** 2 / _MEDIAN_CHI_SQUARED),
        lengths=lengths,
        points=points.sort_values(["chromosome", "position"], ignore_index=True),
        qq=_quantiles(log_p),
        leads=leads.assign(variant=variant_names(leads)),
        window_kb=window_kb,
        replication=_replicate(leads, replication) if replication and len(leads) else None,
    )


def significant_variants(path: Path) -> pd.DataFrame:
    """The rows of a file with p < 5e-8."""
    pieces = []
    for piece in read_summary(path):
        pieces.append(piece[piece["log_p"] > GENOME_WIDE])
        _check_count(pieces, path)
    if not pieces:
        raise InputError(f"{path.name} holds no variants.")
    return pd.concat(pieces, ignore_index=True)


def lead_variants(significant: pd.DataFrame, *, window_kb: int) -> pd.DataFrame:
    """Take the strongest variant, set aside all within the window, and repeat. This knows nothing of linkage.

    Adds `n_significant`: the variants that each lead stands for. One with no known place is its own lead.
    """
    ordered = significant.sort_values(["chromosome", "position"], ignore_index=True)
    placed = (ordered["chromosome"] > 0) & ordered["position"].notna()
    place = (ordered["chromosome"].astype(float) * 2**40 + ordered["position"].fillna(2**39)).to_numpy()
    place = np.where(ordered["chromosome"] > 0, place, 0)
    free = np.ones(len(ordered), bool)
    leads: dict[int, int] = {}
    for index in np.argsort(-ordered["log_p"].to_numpy(), kind="stable"):
        if not free[index]:
            continue
        if len(leads) == MOST_LEADS:
            raise InputError(
                f"There are over {MOST_LEADS:,} lead variants. Widen the window, or check the p-values."
            )
        reach = 1000 * window_kb + 0.5
        near = (
            slice(*np.searchsorted(place, place[index] + np.array([-reach, reach])))
            if placed.iat[index]
            else [index]
        )
        leads[index] = int(free[near].sum())
        free[near] = False
    return (
        ordered.iloc[list(leads)]
        .assign(n_significant=list(leads.values()))
        .sort_index()
        .reset_index(drop=True)
    )


def _check_count(significant: list[pd.DataFrame], path: Path) -> None:
    if sum(map(len, significant)) > MOST_SIGNIFICANT:
        raise InputError(
            f"{path.name} has over {MOST_SIGNIFICANT:,} variants with p < 5e-8. Check its p-values."
        )


def _one_per_speck(along: NDArray[np.int64], log_p: NDArray[np.float64]) -> NDArray[np.intp]:
    """The strongest variant in each cell of a grid finer than a dot. Cells grow taller above p = 1e-10."""
    height = np.minimum(log_p, 10) / _ROW_HEIGHT + 20 * np.log(np.maximum(log_p / 10, 1))
    cell = height.astype(np.int32) * _COLUMNS + (along * _COLUMNS // (along.max() + 1)).astype(np.int32)
    strongest = np.zeros(cell.max() + 1)
    np.maximum.at(strongest, cell, log_p)
    tied = np.flatnonzero(log_p == strongest[cell])
    return np.asarray(tied[np.unique(cell[tied], return_index=True)[1]])


def _quantiles(ascending: NDArray[np.float64]) -> pd.DataFrame:
    from scipy.special import betaincinv

    count = len(ascending)
    ranks = np.unique(np.geomspace(1, count, _QQ_POINTS).round().astype(np.intp))
    # Under the null, the kth smallest of n p-values follows Beta(k, n - k + 1).
    low, high = (-np.log10(betaincinv(ranks, count - ranks + 1, tail)) for tail in (0.975, 0.025))
    expected = -np.log10((ranks - 0.5) / count)
    return pd.DataFrame({"expected": expected, "observed": ascending[-ranks], "low": low, "high": high})


def _replicate(leads: pd.DataFrame, path: Path) -> Replication:
    variants = harmonise(leads, path)
    tested = variants["beta_other"].notna()
    bonferroni = -math.log10(0.05 / max(tested.sum(), 1))
    replicated = (variants["beta"] * variants["beta_other"] > 0) & (variants["log_p_other"] > bonferroni)
    return Replication(
        variants.assign(variant=variant_names(variants), replicated=replicated),
        correlation(variants["beta"][tested], variants["beta_other"][tested]),
    )
