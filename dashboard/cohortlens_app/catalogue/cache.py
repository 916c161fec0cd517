"""Keep results on disk until the cohort, the selection or the code changes."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import diskcache
from filelock import FileLock

import cohortlens
from cohortlens.cohorts.store import folder_for, remove_cohort
from cohortlens.paths import cache_folder
from cohortlens_app.catalogue import codec

SIZE_LIMIT = 4 * 2**30


class _BytesOnly(diskcache.Disk):  # type: ignore[misc]
    """Refuses the rows that diskcache would unpickle."""

    def fetch(self, mode: int, filename: str | None, value: object, read: bool) -> Any:
        if mode == diskcache.core.MODE_PICKLE:
            raise OSError("The cache holds bytes only.")
        return super().fetch(mode, filename, value, read)

    def get(self, key: object, raw: bool) -> Any:
        return super().get(key, raw=True)


@cache
def code_version() -> str:
    """A digest of the code that computes results."""
    digest = hashlib.sha256()
    for folder in (Path(cohortlens.__file__).parent, Path(__file__).parent):
        for path in sorted(folder.rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _open() -> diskcache.Cache:
    folder = cache_folder() / "results"
    if not (folder / diskcache.core.DBNAME).exists():  # The cache may be deleted at any time.
        _set_up.cache_clear()
    return _set_up(folder)


@cache
def _set_up(folder: Path) -> diskcache.Cache:
    return diskcache.Cache(folder, disk=_BytesOnly, size_limit=SIZE_LIMIT)


def cached(key: str) -> Any | None:
    """The stored result, if there is one."""
    with _open() as store:
        content = store.get(key)
    return None if content is None else codec.loads(content)


def remember(key: str, compute: Callable[[], object]) -> Any:
    """The stored result, computed first if need be. Equal requests at one time compute it once."""
    if (result := cached(key)) is not None:
        return result
    with FileLock(cache_folder() / "locks" / hashlib.sha256(key.encode()).hexdigest()):
        if (result := cached(key)) is not None:
            return result
        result = compute()
        content = codec.dumps(result)
        with _open() as store:
            store.set(key, content)
        return result


def remove_with_results(name: str) -> None:
    """Delete a cohort and every stored result that it is part of: they can hold its ids and pixels."""
    cohort_key = folder_for(name).name
    remove_cohort(name)
    with _open() as store:
        for key in [key for key in store if cohort_key in str(key).split(".")]:
            store.delete(key)
