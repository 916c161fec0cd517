"""Match the names in a table to images: by path, by file name, or by stem."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortlens.cohorts.tables.vocabulary import WORDS

UNMATCHED = -1
AMBIGUOUS = -2
IMAGE_SUFFIX = re.compile(
    r"\.(?:png|jpe?g|jfif|tiff?|dcm|dicom|ima|bmp|webp|jp2|ppm|pgm|gif)$", re.IGNORECASE
)

Parts = tuple[str, ...]


def clean_path(text: str) -> str:
    """Spell a path one way, whichever system wrote it."""
    parts = unicodedata.normalize("NFC", text).replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))


def loose_id(text: str) -> str:
    """Undo what spreadsheets do to ids: `007`, `7` and `7.0` are all `7`."""
    number = re.fullmatch(r"0*(\d+?)(?:[.,]0+)?", text)
    return number[1] if number else text.casefold()


def _without_extension(paths: pd.Series) -> pd.Series:
    return paths.str.lower().str.replace(IMAGE_SUFFIX.pattern, "", regex=True)


def _without_zeros(paths: pd.Series) -> pd.Series:
    return _without_extension(paths).str.replace(r"(^|/)0*(\d+?)(?:[.,]0+)?$", r"\1\2", regex=True)


def _file_names(paths: pd.Series) -> pd.Series:
    return paths.str.replace(r"^.*[/\\]", "", regex=True)


# From the strictest reading of a name to the most forgiving.
_SPELLINGS: tuple[Callable[[pd.Series], pd.Series], ...] = (
    lambda paths: paths,
    lambda paths: paths.str.lower(),
    _without_extension,
    _without_zeros,
)


def match_images(values: pd.Series, images: Iterable[str]) -> NDArray[np.intp]:
    """Return, for each value, its position in `images`, or else UNMATCHED or AMBIGUOUS.

    A value may be the image's path, the end of it, or a longer path that ends with it. Letter case,
    the extension and leading zeros are ignored only for values that match nothing otherwise.
    """
    index = pd.Index(images, dtype="str")
    if index.is_unique and (exact := index.get_indexer(values)).min(initial=0) >= 0:
        return np.asarray(exact, np.intp)
    paths = pd.Series(index)
    codes, distinct = pd.factorize(values)
    names = pd.Series([clean_path(value) for value in distinct.tolist()], dtype="str")
    found = np.full(len(names) + 1, UNMATCHED, np.intp)  # Missing values have code -1: the last.
    with_folder = names.str.contains("/", regex=False).to_numpy()
    for moved, spell in product((False, True), _SPELLINGS):
        waiting = np.flatnonzero((found[:-1] == UNMATCHED) & (with_folder | (not moved)))
        taken = np.unique(found[found >= 0])
        # Folders that disagree are a sign of a moved collection only if they never agree.
        if not len(waiting) or len(taken) == len(paths) or (moved and (found[:-1] >= 0)[with_folder].any()):
            continue
        matches = _match(spell(paths), spell(names.iloc[waiting]), moved=moved)
        if moved and AMBIGUOUS in matches:  # Names repeat, so a lone namesake proves nothing.
            found[waiting] = np.minimum(matches, UNMATCHED)
            break
        found[waiting] = np.where(np.isin(matches, taken), UNMATCHED, matches)
    return np.asarray(found[codes])


def _match(paths: pd.Series, names: pd.Series, *, moved: bool) -> NDArray[np.intp]:
    """Settle at once the bare names that one file has, and compare folders only for the others."""
    codes, _ = pd.factorize(pd.concat([_file_names(paths), _file_names(names)]))
    of_path, of_name = codes[: len(paths)], codes[len(paths) :]
    namesakes = np.bincount(of_path, minlength=codes.max() + 1)
    path_with = np.full(len(namesakes), UNMATCHED, np.intp)
    path_with[of_path] = np.arange(len(paths))
    matches = path_with[of_name]
    unsure = (matches >= 0) & ((namesakes[of_name] > 1) | names.str.contains("/", regex=False).to_numpy())
    if unsure.any():
        rows = np.flatnonzero(np.isin(of_path, of_name[unsure]))
        settled = np.array(
            _match_folders(_split(paths.iloc[rows]), _split(names[unsure]), moved=moved), np.intp
        )
        matches[unsure] = np.where(settled >= 0, rows[settled.clip(0)], settled)
    return np.asarray(matches)


def _split(paths: pd.Series) -> list[Parts]:
    return [tuple(path.split("/")) for path in paths.tolist()]


def _match_folders(paths: Sequence[Parts], names: Sequence[Parts], *, moved: bool) -> list[int]:
    whole = _index(enumerate(paths))
    endings: dict[int, dict[Parts, int]] = {}

    def ending_with(end: Parts) -> int:
        if len(end) not in endings:
            endings[len(end)] = _index((row, path[-len(end) :]) for row, path in enumerate(paths))
        return endings[len(end)].get(end, UNMATCHED)

    def find(name: Parts) -> tuple[int, bool]:
        for start in range(len(name)):
            match = whole.get(name[start:], UNMATCHED)
            if match == UNMATCHED and (moved or start == 0):
                match = ending_with(name[start:])
            if match >= 0 and start > 0 and _in_other_splits(name, paths[match]):
                break
            if match != UNMATCHED:
                return match, start > 0
        return UNMATCHED, False

    results = {name: find(name) for name in names}
    claims = Counter(match for match, _ in results.values())
    # a/1.png and b/1.png cannot both be the one 1.png that is here.
    return [
        AMBIGUOUS if match >= 0 and shortened and claims[match] > 1 else match
        for match, shortened in map(results.__getitem__, names)
    ]


def _in_other_splits(name: Parts, path: Parts) -> bool:
    """test/1.png is not a moved train/1.png."""
    ours, theirs = (
        {part.casefold() for part in parts[:-1]}.intersection(WORDS["splits"]) for parts in (name, path)
    )
    return bool(ours and theirs and ours.isdisjoint(theirs))


def _index(entries: Iterable[tuple[int, Parts]]) -> dict[Parts, int]:
    index: dict[Parts, int] = {}
    for row, key in entries:
        index[key] = AMBIGUOUS if key in index else row
    return index


def stems(paths: pd.Series) -> pd.Series:
    """Return the most forgiving spelling of each file name, to screen many columns quickly."""
    return _without_zeros(_file_names(paths))


def among(values: pd.Series, others: pd.Series) -> NDArray[np.bool_]:
    """Like `isin`, which turns every one of `others` into a Python object first."""
    return np.asarray(pd.Index(others.dropna().unique()).get_indexer(values) >= 0)


def match_ids(values: pd.Series, ids: pd.Series) -> pd.Series:
    """Spell each patient or study id as `ids` does. Those that are not among them stay as they are."""
    known = set(ids.dropna().unique().tolist())
    given = set(values.dropna().unique().tolist())
    if given <= known or known <= given:
        return values
    free = sorted(known - given)
    spellings = _index((row, (loose_id(text),)) for row, text in enumerate(free))
    matches = {text: spellings.get((loose_id(text),), UNMATCHED) for text in given - known}
    respelled = {text: free[match] for text, match in matches.items() if match >= 0}
    return values.map(respelled).astype("str").fillna(values)
