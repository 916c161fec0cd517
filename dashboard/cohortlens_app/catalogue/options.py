"""Options of analyses. One dataclass drives the flags, the URL, the controls and the cache key."""

import math
import types
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from cohortlens.cohorts.grouping import format_number
from cohortlens.cohorts.sample import Sample
from cohortlens.cohorts.selection import parse_range
from cohortlens.errors import InputError

Query = Mapping[str, Sequence[str]]
"""Parameters as text, as they stand in a URL or on the command line."""

O = TypeVar("O")  # noqa: E741


@dataclass(frozen=True)
class Option:
    """Describes a field, as in `folds: Annotated[int, Option("Folds", low=2, high=10)] = 5`.

    A field is a str, int, float, bool, Path or Literal of strings; one of those or None; or a tuple of them.
    """

    label: str
    help: str = ""
    choices: Callable[[Sample], Sequence[str]] | None = None
    """What the page offers, where that depends on the cohorts."""
    names: Mapping[str, str] | None = None
    """How the page words each choice."""
    unset: str = "Automatic"
    """How the page words None or an empty tuple."""
    low: float | None = None
    high: float | None = None
    step: float | None = None
    control: Literal["auto", "slider", "next", "hidden"] = "auto"
    """`next` is a button that adds one, for reshuffling."""
    when: tuple[str, str] | None = None
    """The page shows the control only while this other option has this value."""
    display: bool = False
    """It changes how a result is drawn, not the result, so it stays out of the cache key."""


@dataclass(frozen=True)
class Field:
    """One option, with what its annotation says."""

    name: str
    option: Option
    default: Any
    type: type
    many: bool
    literals: tuple[str, ...]

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def read(self, texts: Sequence[str]) -> Any:
        values = [self._read_one(text) for text in texts if text != ""]
        if self.many:
            return tuple(dict.fromkeys(values) if self.type is str else values)
        return values[-1] if values else self.default

    def _read_one(self, text: str) -> Any:
        if self.literals and text not in self.literals:
            raise InputError(
                f"{self.option.label} cannot be {text!r}. Choose from: {', '.join(self.literals)}."
            )
        if self.type is bool:
            return text.lower() in {"1", "true", "yes"}
        if self.type not in (int, float):
            return self.type(text)
        low = -math.inf if self.option.low is None else self.option.low
        high = math.inf if self.option.high is None else self.option.high
        try:
            if math.isfinite(number := self.type(text)) and low <= number <= high:
                return number
        except (ValueError, OverflowError):
            pass
        limits = "".join(
            f", {word} {end:,.10g}"
            for word, end in [("at least", low), ("at most", high)]
            if math.isfinite(end)
        )
        kind = "a whole number" if self.type is int else "a number"
        raise InputError(f"{self.option.label} must be {kind}{limits}, not {text!r}.")


def as_texts(value: object) -> list[str]:
    """A value as it stands in a URL."""
    if isinstance(value, list | tuple):
        return [text for item in value for text in as_texts(item)]
    if isinstance(value, bool):
        return ["yes" if value else "no"]
    if isinstance(value, float):
        return [format_number(value)]
    return [] if value is None else [str(value)]


def _describe_fields(options: type) -> tuple[Field, ...]:
    hints = get_type_hints(options, include_extras=True)
    described = []
    for field in fields(options):
        kind, option = get_args(hints[field.name])
        many = get_origin(kind) is tuple
        if many or get_origin(kind) in (Union, types.UnionType):
            kind = get_args(kind)[0]
        literals = get_args(kind) if get_origin(kind) is Literal else ()
        described.append(Field(field.name, option, field.default, str if literals else kind, many, literals))
    return tuple(described)


fields_of: Callable[[type], tuple[Field, ...]] = cache(_describe_fields)
"""The fields of an options dataclass."""


def read_options(options: type[O], query: Query) -> O:
    """Options from text. Parameters that belong to other analyses are passed over."""
    return options(
        **{field.name: field.read(query[field.name]) for field in fields_of(options) if field.name in query}
    )


def write_options(options: object, *, display: bool = True) -> dict[str, list[str]]:
    """The options that differ from their defaults, as text. `display=False` leaves out display options."""
    return {
        field.name: as_texts(value) or [""]
        for field in fields_of(type(options))
        if (value := getattr(options, field.name)) != field.default and (display or not field.option.display)
    }


def files_of(options: object) -> list[Path]:
    """The files that options name."""
    named = [getattr(options, field.name) for field in fields_of(type(options)) if field.type is Path]
    return [Path(text) for text in as_texts(named)]


def gray_range(text: str | None) -> tuple[int, int] | None:
    """Read a `Gray` option."""
    if not text:
        return None
    low, high = parse_range(text)
    low, high = math.ceil(min(max(low, 0), 256)), math.floor(max(min(high, 255), -1))
    if low > high:
        raise InputError(f"The gray range {text} holds no value from 0 to 255.")
    return low, high


def other_attributes(sample: Sample) -> list[str]:
    """The attributes that can be compared, but for the one being compared."""
    return [name for name in sample.comparable() if name != sample.by]


# Options that several studies share. Fields of the same name on one page are one control.
Seed = Annotated[int, Option("Seed", "Seed of every random step.", low=0, high=2**32 - 1)]
Reference = Annotated[
    str | None,
    Option("Reference group", "The group that others are compared with.", Sample.levels, unset="The largest"),
]
Adjust = Annotated[
    tuple[str, ...], Option("Adjust for", "Covariates to hold constant.", other_attributes, unset="Nothing")
]
Gray = Annotated[
    str | None,
    Option("Gray range", "Gray values to highlight, as LOW..HIGH.", control="hidden", display=True),
]


@dataclass(frozen=True)
class NoOptions:
    """For an analysis that needs only a selection."""
