"""Cohort names, the folders that they map to, and the lock on each."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import xxhash
from filelock import FileLock, Timeout

from cohortlens.cohorts.storage.manifest import MANIFEST
from cohortlens.errors import InputError
from cohortlens.paths import data_folder

MAX_NAME_LENGTH = 80
LOCK_PATIENCE_SECONDS = 2


def cohorts_folder() -> Path:
    """Return the folder that holds one folder per cohort."""
    return data_folder() / "cohorts"


def checked_name(name: str) -> str:
    """Return a cohort name without stray spaces, or say why it cannot be one."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not name:
        raise InputError("Give the cohort a name.")
    if len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise InputError(f"A cohort's name has at most {MAX_NAME_LENGTH} printable characters.")
    return name


def vacant_folder(name: str) -> Path:
    """Choose the folder for a new cohort: always the same one, so that an import can resume.

    The name is the user's text, so only its ASCII letters and digits reach the file system.
    """
    slug = "-".join(re.findall("[a-z0-9]+", name.lower()))[:24].strip("-") or "cohort"
    attempt = 0
    while True:
        digest = xxhash.xxh32_hexdigest(name.encode(), seed=attempt)
        folder = cohorts_folder() / f"{slug}-{digest[:6]}"
        if not (folder / MANIFEST).exists():  # A renamed cohort keeps its folder.
            return folder
        attempt += 1


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the only writer of a cohort. Re-entrant; the system frees the lock of a killed process."""
    locks = cohorts_folder() / ".locks"
    locks.mkdir(parents=True, exist_ok=True)
    lock = FileLock(locks / folder.name, timeout=LOCK_PATIENCE_SECONDS, is_singleton=True)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            "This cohort is being imported or changed elsewhere. Try again when that is done."
        ) from None
    try:
        yield
    finally:
        lock.release()
