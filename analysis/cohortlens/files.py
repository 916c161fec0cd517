"""Write a file whole or not at all."""

import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from os import fsync
from pathlib import Path

Chunk = bytes | memoryview


def write_atomically(path: Path, chunks: Iterable[Chunk]) -> None:
    """Write a file so that a kill or a full disk leaves either the old one or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f"{uuid.uuid4().hex}.tmp")
    try:
        with unfinished.open("wb") as file:
            file.writelines(chunks)
            file.flush()
            fsync(file.fileno())
        _replace(unfinished, path)
    finally:
        unfinished.unlink(missing_ok=True)


def _replace(new: Path, old: Path) -> Path:
    """Windows refuses to replace a file for the moment that another process is reading it."""
    for wait in (0.01, 0.03, 0.1, 0.3):
        with suppress(PermissionError):
            return new.replace(old)
        time.sleep(wait)
    return new.replace(old)
