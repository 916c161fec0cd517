"""Look variants up in a second study, and express its effects for the same allele."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cohortlens.errors import InputError
from cohortlens.genetics.summary import read_summary

AMBIGUOUS_FREQUENCY = 0.46
"""Above this minor allele frequency, the strand of an A/T or C/G variant cannot be told."""

_OTHER_STRAND = {"A": "T", "T": "A", "C": "G", "G": "C"}


def harmonise(variants: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Add `beta_other`, `se_other` and `log_p_other` from the file, and an `action` for every variant.

    `variants` are rows of `read_summary`. A variant is found by its rs number, or by its position where
    either side has none. Where it is dropped, the new numbers are NaN and `action` says why.
    """
    variants = _with_keys(variants).reset_index(drop=True)
    numbers, places = variants["rs"].dropna(), variants["place"].dropna()
    pieces = []
    for piece in map(_with_keys, read_summary(path)):
        pieces.append(piece[piece["rs"].isin(numbers) | piece["place"].isin(places)])
    if not pieces:
        raise InputError(f"{path.name} holds no variants.")
    found = pd.concat(pieces, ignore_index=True)

    def look_up(variant: Any) -> tuple[float, float, float, str]:
        unnumbered = found["rs"].isna() | pd.isna(variant.rs)
        return _align(
            variant, found[(found["rs"] == variant.rs) | (unnumbered & (found["place"] == variant.place))]
        )

    added = pd.DataFrame(
        map(look_up, variants.itertuples()), columns=["beta_other", "se_other", "log_p_other", "action"]
    )
    return variants.drop(columns=["rs", "place"]).join(added)


def _with_keys(variants: pd.DataFrame) -> pd.DataFrame:
    """`rs` is the id that two files can share. FinnGen lists several, of which the first is taken."""
    first = variants["variant"].str.replace(r",.*", "", regex=True).str.lower()
    place = (variants["chromosome"].astype(float) * 2**31 + variants["position"]).where(
        variants["chromosome"] > 0
    )
    return variants.assign(rs=first.where(first.str.startswith("rs") | place.isna()), place=place)


def _align(variant: Any, candidates: pd.DataFrame) -> tuple[float, float, float, str]:
    def dropped(why: str) -> tuple[float, float, float, str]:
        return math.nan, math.nan, math.nan, f"dropped: {why}"

    if pd.isna([variant.beta, variant.se, variant.effect_allele, variant.other_allele]).any():
        return dropped("it lacks an effect, a standard error or an allele")
    if candidates.empty:
        return dropped("not in the second file")
    candidates = candidates.dropna(subset=["beta", "se", "effect_allele", "other_allele"])
    if candidates.empty:
        return dropped("the second file lacks its effect, standard error or alleles")
    alleles = (variant.effect_allele.upper(), variant.other_allele.upper())
    opposite = tuple(_OTHER_STRAND.get(allele, "") for allele in alleles)
    readings = [
        (alleles, 1, "kept"),
        (alleles[::-1], -1, "alleles swapped"),
        (opposite, 1, "strand flipped"),
        (opposite[::-1], -1, "strand flipped and alleles swapped"),
    ]
    for pair, sign, action in readings:
        fits = candidates[
            (candidates["effect_allele"].str.upper() == pair[0])
            & (candidates["other_allele"].str.upper() == pair[1])
        ].drop_duplicates(["beta", "se"])
        if len(fits) > 1:
            return dropped("the second file has it twice, with different effects")
        if fits.empty:
            continue
        other = fits.iloc[0]
        if opposite == alleles[::-1]:
            frequencies = np.array([variant.eaf, other["eaf"] if sign > 0 else 1 - other["eaf"]])
            if np.isnan(frequencies).any():
                return dropped("palindromic, with no allele frequency")
            if np.minimum(frequencies, 1 - frequencies).round(9).max() > AMBIGUOUS_FREQUENCY:
                return dropped(f"palindromic, with minor allele frequency above {AMBIGUOUS_FREQUENCY}")
            if (frequencies[0] > 0.5) != (frequencies[1] > 0.5):
                sign, action = -sign, "palindromic, strand flipped by allele frequency"
        return sign * other["beta"], other["se"], other["log_p"], action
    return dropped("its alleles differ between the files")
