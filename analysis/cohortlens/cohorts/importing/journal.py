"""Measurements written down as they are made, so that a stopped import resumes."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from cohortlens.imaging.measure import Measurement

_COMMIT_SECONDS = 0.25
_TABLE = """CREATE TABLE IF NOT EXISTS measured
    (stamp TEXT PRIMARY KEY, about TEXT, counts BLOB, thumbnail BLOB, masks BLOB)"""


class Journal:
    """Measurements by stamp, which stands for one file in one state, measured in one way."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._committed = time.monotonic()

    def entries(self) -> Iterator[tuple[str, Measurement]]:
        """Yield what earlier runs measured."""
        for stamp, about, counts, thumbnail, masks in self._connection.execute("SELECT * FROM measured"):
            yield stamp, Measurement(**json.loads(about), counts=counts, thumbnail=thumbnail, masks=masks)

    def add(self, stamp: str, measured: Measurement) -> None:
        """Write one measurement down. A kill loses at most the last quarter of a second."""
        about = json.dumps({"digest": measured.digest, "header": measured.header, "values": measured.values})
        self._connection.execute(
            "INSERT OR REPLACE INTO measured VALUES (?, ?, ?, ?, ?)",
            (stamp, about, measured.counts, measured.thumbnail, measured.masks),
        )
        if time.monotonic() - self._committed > _COMMIT_SECONDS:
            self._connection.commit()
            self._committed = time.monotonic()


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    """Open the journal in `folder`, and keep what it was given however the block ends."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "journal.sqlite"
    try:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA synchronous = OFF")
            connection.execute(_TABLE)
            try:
                yield Journal(connection)
            finally:
                connection.commit()
            empty = not connection.execute("SELECT 1 FROM measured LIMIT 1").fetchone()
        if empty:
            path.unlink()
    except sqlite3.OperationalError as error:
        raise OSError(str(error)) from error
    except sqlite3.DatabaseError as error:  # Only a power cut can leave it unreadable.
        path.unlink()
        raise OSError("the record of the stopped import was damaged, and has been cleared") from error
