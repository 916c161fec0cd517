"""The names and spellings that CohortLens recognises, loaded from vocabulary.toml."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.resources import files

Codes = Mapping[str, Mapping[str, str]]
"""For each attribute, what each code means."""


def plain(text: str) -> str:
    """Reduce a name to its letters and digits, so that `Patient ID` equals `patient_id`."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


@dataclass(frozen=True)
class Codebook:
    """The numeric codes of a public set, which is recognised by its columns."""

    name: str
    columns: frozenset[str]
    codes: Codes


@dataclass(frozen=True)
class PathPattern:
    """A way in which file paths hold attributes. No `kinds` means every kind of cohort."""

    pattern: str
    kinds: tuple[str, ...]
    codes: Codes


def _plain_names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(plain, names))


_DATA = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))

ROLE_NAMES = {role: _plain_names(names) for role, names in _DATA["roles"].items()}
WORDS = {topic: _plain_names(words) for topic, words in _DATA["words"].items()}
SPELLINGS: Codes = {
    role: {plain(spelling): value for value, spellings in values.items() for spelling in spellings}
    for role, values in _DATA["spellings"].items()
}
RACE_PATTERNS = {group: re.compile(pattern) for group, pattern in _DATA["race"].items()}
CODEBOOKS = tuple(
    Codebook(book["name"], frozenset(_plain_names(book["columns"])), book["codes"])
    for book in _DATA["codebooks"]
)
PATH_PATTERNS = tuple(
    PathPattern(path["pattern"], tuple(path.get("kinds", ())), path.get("codes", {}))
    for path in _DATA["paths"]
)
