"""Read an attribute as a yes-or-no label."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.grouping import by_value, drop_empty
from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.selection import parse_range
from cohortlens.errors import InputError, NotEstimable
from cohortlens.wording import first_few

YES = frozenset({"1", "yes", "y", "true", "positive", "pos", "present", "abnormal"})
NO = frozenset(
    {
        "0",
        "no",
        "n",
        "false",
        "negative",
        "neg",
        "absent",
        "normal",
        "none",
        "healthy",
        "control",
        "no finding",
    }
)
UNCERTAIN = frozenset({"uncertain", "unknown", "equivocal", "indeterminate", "ungradable", "?"})
USUAL_LABELS = ("label", "stage", "rop", "retinopathy", "disease", "diagnosis", "finding")
VISIBLE_STAGES = frozenset({"1", "2", "3"})
LATE_STAGES = frozenset({"4", "5"})


@dataclass(frozen=True)
class Label:
    """A label for each image of a sample. `truth` means something only where `known`.

    `positive` holds the values that count as yes, and `chosen` those of them that the user named.
    """

    attribute: str
    positive: tuple[str, ...]
    chosen: tuple[str, ...]
    blank_is_negative: bool
    truth: NDArray[np.bool_]
    known: NDArray[np.bool_]
    uncertain: NDArray[np.bool_]
    notes: tuple[str, ...]

    @property
    def title(self) -> str:
        """The positive class in words: `stage`, or `sex = male`."""
        plain = len(self.positive) == 1 and self.positive[0].casefold() in YES
        return self.attribute if plain else f"{self.attribute} = {' or '.join(self.positive)}"


def _as_text(values: pd.Series) -> pd.Series:
    return drop_empty(by_value(values))


def _uncertain(levels: list[str]) -> set[str]:
    # CheXpert and MIMIC-CXR write -1 for uncertain. Without a 0 beside it, -1 may just as well mean no.
    coded = {"-1"} if {"-1", "0"} <= set(levels) <= {"-1", "0", "1"} else set()
    return coded | {level for level in levels if level.casefold() in UNCERTAIN}


def _evident_positive(levels: list[str]) -> tuple[str, ...]:
    """The positive values where the spelling leaves no doubt, else nothing."""
    certain = [level for level in levels if level not in _uncertain(levels)]
    others = tuple(level for level in certain if level.casefold() not in NO)
    if all(level.casefold() in YES for level in others):
        return others or ("1",)
    return others if len(others) == 1 < len(certain) else ()


def _is_rop_stage(sample: Sample, attribute: str) -> bool:
    infants = all(cohort.kind == "rop" for cohort in sample.cohorts)
    return (
        infants and attribute.casefold() == "stage" and set(label_values(sample, attribute)) <= set("012345")
    )


def looks_like_label(values: pd.Series) -> bool:
    """Whether the spelling of an attribute's values shows which of them mean yes."""
    return 2 <= values.nunique() <= 6 and bool(_evident_positive(list(_as_text(values).cat.categories)))


def label_values(sample: Sample, attribute: str) -> list[str]:
    """The values of an attribute before filtering, as text."""
    return list(_as_text(sample.pool.rows[attribute]).cat.categories)


def label_choices(sample: Sample) -> tuple[str, ...]:
    """The attributes that read as a yes-or-no label by themselves, likeliest first."""

    def rank(name: str) -> tuple[int, bool]:
        return -len(sample.pool.recording(name)), name.casefold() not in USUAL_LABELS

    names = [name for name in sample.attributes if name not in ("cohort", "treated")]
    return tuple(
        sorted(
            (
                name
                for name in names
                if looks_like_label(sample.pool.rows[name]) or _is_rop_stage(sample, name)
            ),
            key=rank,
        )
    )


def likeliest_label(sample: Sample) -> str | None:
    """The label to use when none is named."""
    choices = label_choices(sample)
    return min(choices, key=lambda name: name == sample.by, default=None)


def read_label(
    sample: Sample,
    attribute: str | None = None,
    *,
    positive: tuple[str, ...] = (),
    blank_is_negative: bool = False,
    either_way: bool = False,
) -> Label:
    """Read `attribute`, or the likeliest label, with the values or ranges in `positive` as yes.

    Without `positive`, the spelling must show which value is yes. With `either_way`, the second of any
    two values is taken: harmless where a model is then trained on that choice.
    """
    if not (attribute := attribute or likeliest_label(sample)):
        raise NotEstimable(
            "No attribute here reads as a yes-or-no label (such as 0 and 1). Choose the label, and the "
            "values of it that count as positive."
        )
    attribute = sample.pool.attribute(attribute)
    # The values are those before filtering, so that a filter never changes what counts as positive.
    text = _as_text(sample.pool.rows[attribute])
    levels = list(text.cat.categories)
    values = text.take(sample.pool_positions)
    uncertain, notes = _uncertain(levels), []
    chosen = positive
    if chosen:
        wanted = {level for choice in positive for level in _named(attribute, levels, choice)}
    elif _is_rop_stage(sample, attribute):
        wanted = set(VISIBLE_STAGES)
        positive = tuple(level for level in levels if level in wanted) or ("1",)
    else:
        positive = _evident_positive(levels) or (tuple(levels[1:]) if either_way and len(levels) == 2 else ())
        if not positive:
            shown = first_few(levels, most=8)
            raise NotEstimable(
                f"It is not clear which values of {attribute!r} ({shown}) count as positive. "
                "Name them, or a range such as 2..4, in the option 'positive'."
            )
        wanted = set(positive)

    left_out = np.zeros(len(sample), bool)
    if _is_rop_stage(sample, attribute):
        # A detached retina is never a negative example, whichever stages count as positive.
        left_out = values.isin(LATE_STAGES - wanted).to_numpy() | _treated(sample)
    doubtful = values.isin(uncertain - wanted).to_numpy()
    blank = values.isna().to_numpy()
    if blank_is_negative:
        # A cohort that lacks the column says nothing, which is not the same as a blank cell.
        blank = blank & ~sample.values("cohort").isin(sample.pool.recording(attribute)).to_numpy()
    for mask, why in (
        (blank, f"have no value for {attribute}"),
        (doubtful, f"have an uncertain {attribute}"),
        (left_out, "show stage 4 or 5 or a treated eye"),
    ):
        if mask.any():
            notes.append(f"{mask.sum():,} images {why} and are left out.")
    known = ~(blank | doubtful | left_out)
    truth = values.isin(wanted).to_numpy() & known
    return Label(attribute, positive, chosen, blank_is_negative, truth, known, doubtful, tuple(notes))


def _treated(sample: Sample) -> NDArray[np.bool_]:
    if "treated" not in sample.attributes:
        return np.zeros(len(sample), bool)
    treatment = _as_text(sample.values("treated")).astype("str").str.casefold()
    return np.asarray(treatment.notna() & ~treatment.isin(NO | UNCERTAIN))


def _named(attribute: str, levels: list[str], choice: str) -> list[str]:
    """The levels that a value, a numeric range or one of several `|`-joined findings picks out."""
    wanted = choice.strip().casefold()
    found = [level for level in levels if wanted in (level.casefold(), *level.casefold().split("|"))]
    numbers = pd.to_numeric(pd.Series(levels), errors="coerce")
    if not found and numbers.notna().all():
        found = [
            level
            for level, inside in zip(levels, numbers.between(*parse_range(choice)), strict=True)
            if inside
        ]
    if not found:
        raise InputError(f"No image has {attribute} {choice!r}. Its values include: {first_few(levels)}.")
    return found
