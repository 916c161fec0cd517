"""Write a file whole or not at all."""

import uuid
from collections.abc import Iterable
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
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
