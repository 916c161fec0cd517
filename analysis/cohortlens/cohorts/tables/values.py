"""Turn a column of text into an attribute: numbers, or groups with one spelling each."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import pandas as pd

from cohortlens.cohorts.grouping import FEW_VALUES
from cohortlens.cohorts.tables.matching import loose_id
from cohortlens.cohorts.tables.numbers import DecimalMark, parse_number, parse_numbers, unreadable
from cohortlens.cohorts.tables.vocabulary import RACE_PATTERNS, SPELLINGS, WORDS, plain

# A number outside these is a slip, or a code such as -999 for "not known".
_POSSIBLE = {"age": (0, 120), "bmi": (5, 200), "kvp": (10, 500), "exposure": (0, 5000)}
_AGES_CAPPED_FROM = 80
_YEARS_PER_UNIT = {"y": 1, "m": 1 / 12, "w": 7 / 365.25, "d": 1 / 365.25}
_AGE = re.compile(
    r"(?P<over>>=?|≥)?\s*(?P<number>[\d.,]+)\s*(?P<plus>\+)?\s*"
    r"(?P<unit>y|yo|yrs?|years?(?: old)?|m|mos?|months?|w|wks?|weeks?|d|days?)?\.?",
    re.IGNORECASE,
)
_UNIT = r"(?i)\s*(kvp?|mas|kg/m(2|²|\^2))$"
_NEGATION = re.compile(r"\b(?:non|not)[- ]?(?:hispanic|latin[oaxe]|white|black)(?:(?: or |/)latin[oaxe]\b)?")
# A few typing slips do not make a measurement into a set of groups.
_MOSTLY = 0.9
_MOST_GROUPS = 1000


@dataclass(frozen=True, eq=False)
class Reading:
    """A column as float64 or text, and the cells that were set to missing, each with its reason."""

    values: pd.Series
    rejected: pd.Series = field(default_factory=lambda: pd.Series(dtype="str"))


def read_column(text: pd.Series, *, role: str | None = None, decimal: DecimalMark = ".") -> Reading:
    """Interpret a column by its role, or by its content if it has none."""
    if pd.api.types.is_numeric_dtype(text):
        return Reading(text.astype("float64"))
    if plain(role or str(text.name)) not in WORDS["places"]:
        text = text.mask(text == "NA")
    if role in ("patient", "study"):
        return Reading(_read_ids(text))
    if spellings := SPELLINGS.get(role or ""):
        known = recode(text, lambda value: _spelled(value, spellings))
        return Reading(merge_spellings(known))
    if role == "age":
        return _read_ages(text, decimal)
    if role in ("kvp", "exposure", "bmi"):
        text = text.str.replace(_UNIT, "", regex=True)
    elif role is not None or _looks_like_ids(text):
        return Reading(merge_spellings(text))
    numbers = parse_numbers(_without_shared_unit(text), decimal)
    reading = _numbers_if_mostly(text, numbers, expected=role is not None)
    # A column that is mostly out of range holds classes, or has another unit.
    if role is not None and numbers.dropna().between(*_POSSIBLE[role]).mean() >= 0.5:
        return _without_impossible(reading, text, role)
    return reading


def recode(text: pd.Series, change: Callable[[str], str | None]) -> pd.Series:
    """Apply `change` once to each distinct value of a text column."""
    codes, distinct = pd.factorize(text)
    changed = pd.array([change(value) for value in distinct.tolist()], dtype="str")
    return pd.Series(changed.take(codes, allow_fill=True), index=text.index, name=text.name)


def merge_spellings(text: pd.Series) -> pd.Series:
    """Give values that differ only in case or spacing their commonest spelling."""
    if text.nunique() > _MOST_GROUPS:  # These are ids or free text, where case can matter.
        return text
    counts = text.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    commonest: dict[str, str] = {}
    merged = {}
    for value in counts.index.tolist():
        tidy = " ".join(unicodedata.normalize("NFC", value).split())
        merged[value] = commonest.setdefault(tidy.casefold(), tidy)
    return recode(text, merged.__getitem__)


def race_group(spelling: str) -> str | None:
    """Suggest the group for a self-reported race: None if unknown or refused, itself if unfamiliar."""
    text = _NEGATION.sub(" ", unicodedata.normalize("NFKC", spelling).casefold().replace("_", " ")).strip(
        " ,/-"
    )
    groups = [group for group, pattern in RACE_PATTERNS.items() if pattern.search(text)]
    if not text.strip(" ,/-") and plain(spelling):
        return spelling  # "Non-Hispanic" says something, but names no group.
    named = [group for group in groups if group]
    if not named:
        return None if groups else spelling
    return named[0] if len(named) == 1 or named[0] == "Hispanic" else "Multiple"


def suggested_or_chosen(chosen: Mapping[str, str | None]) -> Callable[[str], str | None]:
    """Return the grouping of race in which the user's choices override `race_group`."""
    folded = {spelling.casefold(): group for spelling, group in chosen.items()}
    return lambda spelling: folded.get(spelling.casefold(), race_group(spelling))


def _spelled(value: str, spellings: Mapping[str, str]) -> str | None:
    key = plain(value)
    if key in WORDS["unknown"]:
        return None
    return spellings.get(key, loose_id(value) if value[0].isdigit() else value)


def _read_ids(text: pd.Series) -> pd.Series:
    text = text.mask(text.str.lower().isin((*WORDS["placeholder_ids"], "-", "?")))
    # A column of whole numbers with gaps comes out of pandas as 7.0.
    if text.dropna().str.fullmatch(r"\d+([.,]0)?").all():
        return text.str.replace(r"[.,]0$", "", regex=True)
    return text


def _looks_like_ids(text: pd.Series) -> bool:
    """Leading zeros and very long digit strings would not survive as numbers."""
    return bool(text.str.fullmatch(r"0\d+|\d{16,}").any())


def _without_shared_unit(text: pd.Series) -> pd.Series:
    """Read `1650 g` as a number where the whole column is in grams."""
    first = next(iter(text.dropna().head(1)), "")
    unit = re.fullmatch(r"-?[\d.,]+ ?([^\W\d][\w/]{0,5})", first)
    if unit and text.dropna().str.endswith(unit[1]).all() and text.nunique() > FEW_VALUES:
        return text.str.removesuffix(unit[1]).str.rstrip()
    return text


def _read_ages(text: pd.Series, decimal: DecimalMark) -> Reading:
    years = parse_numbers(text, decimal)
    written = text[text.notna() & years.isna()]
    in_years = {value: _age_in_years(value, decimal) for value in written.unique()}
    years = years.fillna(written.map(in_years).astype("float64"))
    return _without_impossible(_numbers_if_mostly(text, years, expected=True), text, "age")


def _without_impossible(reading: Reading, text: pd.Series, role: str) -> Reading:
    if not pd.api.types.is_numeric_dtype(reading.values):
        return reading
    low, high = _POSSIBLE[role]
    impossible = (reading.values < low) | (reading.values > high)
    reasons = "'" + text[impossible] + f"' is not a possible {role} ({low} to {high})"
    return Reading(reading.values.mask(impossible), pd.concat([reading.rejected, reasons]))


def _age_in_years(text: str, decimal: DecimalMark) -> float:
    """Read DICOM's `058Y` and `006M`, `3 weeks`, and the `>89` of de-identified tables. `50+` is a band."""
    if not (age := _AGE.fullmatch(text)):
        return math.nan
    unit = (age["unit"] or "y")[0].lower()
    years = (parse_number(age["number"], decimal) + (age["over"] == ">")) * _YEARS_PER_UNIT[unit]
    return math.nan if (age["over"] or age["plus"]) and years < _AGES_CAPPED_FROM else years


def _numbers_if_mostly(text: pd.Series, numbers: pd.Series, *, expected: bool) -> Reading:
    wrong = unreadable(text, numbers)
    share = numbers.count() / max(1, numbers.count() + len(wrong))
    measured = share >= 0.5 if expected else share >= _MOSTLY and numbers.nunique() > FEW_VALUES
    if share == 1 or measured:
        if numbers.nunique() <= _MOST_GROUPS:  # As a group, 0.14300000000000002 is 0.143.
            numbers = numbers.map({value: float(f"{value:.15g}") for value in numbers.unique()}).astype(
                "float64"
            )
        return Reading(numbers, "'" + wrong + "' is not a number")
    return Reading(merge_spellings(text))
