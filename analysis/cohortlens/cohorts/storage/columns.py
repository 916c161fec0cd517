"""The columns of a cohort's rows: the fixed ones, and the two types that attributes take."""

import re
from collections.abc import Iterable, Sequence

import pandas as pd

from cohortlens.errors import InputError

FIXED_COLUMNS = ("image", "status", "reason", "patient", "digest")
_COMPUTED_COLUMNS = re.compile(
    r"cohort|row|person|unit|rps|rps_quintile|rps_scale|gradable|quality_reason|count_\d+"
    # What is measured in a fundus photograph:
    r"|lab_[lab]|(eroded|dilated)_[ab]|(vessel|disc)_area|(black|clipped|fundus_hue)_share"
    r"|(rimless_)?roughness|vessel_(visibility|reach)|sharpness"
)


def is_reserved(column: str) -> bool:
    """Tell whether CohortLens itself fills a column of this name."""
    return column in FIXED_COLUMNS or _COMPUTED_COLUMNS.fullmatch(column) is not None


def find_attribute(name: str, attributes: Sequence[str]) -> str:
    """Return the attribute of this name, in whatever letter case it was typed."""
    if name in attributes:
        return name
    for attribute in attributes:
        if attribute.casefold() == name.strip().casefold():
            return attribute
    raise InputError(f"There is no attribute {name!r}. Choose from: {', '.join(attributes)}.")


def natural_order(values: Iterable[str]) -> list[str]:
    """Sort as people do: ignoring case, and "Stage 2" before "Stage 10"."""
    return sorted(values, key=lambda text: (re.sub(r"\d+", _padded, text.casefold()), text))


def _padded(number: re.Match[str]) -> str:
    return number[0].zfill(20)


def as_attribute(values: pd.Series) -> pd.Series:
    """Return numbers as float64 and all else as a category of text, keeping a given order."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.rename_categories(values.cat.categories.astype("str"))
    if pd.api.types.is_numeric_dtype(values):
        return values.astype("float64")
    text = values.astype("str")
    order = pd.Index(natural_order(text.dropna().unique().tolist()), dtype="str")
    return text.astype(pd.CategoricalDtype(order))


def complete_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Put the fixed columns first, filling in those that are absent, and type the attributes."""
    rows = rows.reset_index(drop=True)
    width = len(str(len(rows)))
    if "image" not in rows:
        rows["image"] = [f"image-{row:0{width}}" for row in range(len(rows))]
    defaults = {"status": "ok", "reason": "", "patient": None, "digest": None}
    rows = rows.assign(**{name: value for name, value in defaults.items() if name not in rows})
    fixed = {name: rows[name].astype("str") for name in FIXED_COLUMNS}
    attributes = {name: as_attribute(rows[name]) for name in rows.columns if name not in fixed}
    return pd.DataFrame(fixed | attributes)
