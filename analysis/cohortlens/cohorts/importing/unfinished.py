"""Imports that have started and not yet committed."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from cohortlens.cohorts.importing.keeping import KEPT, PENDING
from cohortlens.cohorts.storage.manifest import MANIFEST
from cohortlens.cohorts.storage.places import cohorts_folder, locked
from cohortlens.errors import InputError

_NAME_FILE = "name.txt"


@contextlib.contextmanager
def writing(folder: Path, name: str) -> Iterator[None]:
    """Hold a cohort for an import. What a failed one measured stays, for the next try."""
    pending = folder / PENDING
    with explained_disk_errors(), locked(folder):
        try:
            pending.mkdir(parents=True, exist_ok=True)
            (pending / _NAME_FILE).write_text(name, "utf-8")
            yield
        finally:
            if [path.name for path in pending.glob("*")] in ([], [_NAME_FILE]):
                listed = (folder / MANIFEST).exists()
                if listed or not (folder / KEPT).exists():
                    shutil.rmtree(pending if listed else folder, ignore_errors=True)


@contextlib.contextmanager
def explained_disk_errors() -> Iterator[None]:
    """Turn a full or read-only disk into a message."""
    try:
        yield
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        raise InputError(
            f"Stopped: {error.strerror or error}{where}. No cohort was changed. Put that right and start "
            "again: what was measured is kept."
        ) from error


def unfinished_imports() -> list[str]:
    """Name the new cohorts whose import is running, or was stopped and can be resumed."""
    names = []
    for path in cohorts_folder().glob(f"*/{PENDING}/{_NAME_FILE}"):
        if not (path.parents[1] / MANIFEST).exists():
            with contextlib.suppress(OSError):
                names.append(path.read_text("utf-8"))
    return sorted(filter(None, names))
