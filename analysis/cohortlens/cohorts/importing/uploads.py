"""Files on their way from a browser.

An upload is one stream of bytes, its files end to end, so that a thousand small files cost no more
requests than one large one. Files are stored by number: the names that a browser sends are labels.
"""

import json
import re
import shutil
import time
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import IO

import xxhash
from filelock import FileLock

from cohortlens.cohorts.importing.keeping import check_free_space
from cohortlens.cohorts.importing.source import MAX_UNPACKED_BYTES, LooseFiles, SourceFile
from cohortlens.cohorts.tables.matching import clean_path
from cohortlens.errors import InputError
from cohortlens.files import write_atomically
from cohortlens.paths import data_folder

MAX_UPLOAD_FILES = 1_000_000
KEPT_DAYS = 7
_COPY_BYTES = 1024**2
_FILES_PER_FOLDER = 1000


@dataclass(frozen=True)
class Upload:
    """`ends[i]` is the place in the stream where file `i` ends."""

    folder: Path
    names: tuple[str, ...]
    ends: tuple[int, ...]

    @property
    def id(self) -> str:
        """What the browser and the URL call this upload."""
        return self.folder.name

    def received(self) -> int:
        """How many bytes of the stream have arrived."""
        return int((self.folder / "received").read_bytes())

    def path(self, index: int) -> Path:
        """Where one file is stored."""
        return self.folder / str(index // _FILES_PER_FOLDER) / str(index)

    def start(self, index: int) -> int:
        """The place in the stream where one file starts."""
        return self.ends[index - 1] if index else 0


def uploads_folder() -> Path:
    """Return the folder of uploads that no cohort has taken yet."""
    return data_folder() / "uploads"


def begin_upload(files: Sequence[tuple[str, int, int]]) -> Upload:
    """Start an upload of (name, size, time of last change), or find the one that these files began."""
    if not files:
        raise InputError("There are no files in what was dropped.")
    total = sum(size for _, size, _ in files)
    if len(files) > MAX_UPLOAD_FILES or total > MAX_UNPACKED_BYTES:
        raise InputError(
            f"An upload holds at most {MAX_UPLOAD_FILES:,} files and {MAX_UNPACKED_BYTES // 1024**4} TB. "
            "Name the folder instead: it is read in place."
        )
    _forget_old_uploads()
    index = json.dumps(files).encode()
    folder = uploads_folder() / xxhash.xxh3_128_hexdigest(index)
    if (folder / "index.json").exists():
        check_free_space(total - open_upload(folder.name).received())
        return open_upload(folder.name)
    check_free_space(total)
    upload = _read_index(folder, index)
    for position, (_, size, _) in enumerate(files):
        if position % _FILES_PER_FOLDER == 0:
            upload.path(position).parent.mkdir(parents=True, exist_ok=True)
        if size == 0:
            upload.path(position).touch()
    write_atomically(folder / "received", [b"0"])
    write_atomically(folder / "index.json", [index])
    return upload


def open_upload(identity: str) -> Upload:
    """Open an upload by its id."""
    folder = uploads_folder() / identity
    if not re.fullmatch("[0-9a-f]{32}", identity) or not (folder / "index.json").exists():
        raise InputError("These files are no longer on the server. Drop them again.")
    return _open(folder)


@lru_cache(maxsize=4)
def _open(folder: Path) -> Upload:
    return _read_index(folder, (folder / "index.json").read_bytes())


def _read_index(folder: Path, index: bytes) -> Upload:
    names, sizes, _ = zip(*json.loads(index), strict=True)
    return Upload(folder, tuple(map(clean_path, names)), tuple(accumulate(sizes)))


def receive(upload: Upload, offset: int, stream: IO[bytes]) -> int:
    """Store the bytes from `offset` on, if that is where the upload stands. Returns where it now stands."""
    with FileLock(upload.folder / "lock"):
        if offset != (position := upload.received()):
            return position
        while position < upload.ends[-1]:
            index = bisect_right(upload.ends, position)
            if not (piece := stream.read(min(_COPY_BYTES, upload.ends[index] - position))):
                break
            within = position - upload.start(index)
            with upload.path(index).open("r+b" if within else "wb") as file:
                file.seek(within)
                file.write(piece)
            position += len(piece)
        write_atomically(upload.folder / "received", [str(position).encode()])
        return position


def uploaded_files(identities: Sequence[str]) -> LooseFiles:
    """Return complete uploads as something to import. A dropped folder counts as the source itself."""
    files, label = list[SourceFile](), ""
    for upload in map(open_upload, dict.fromkeys(identities)):
        if upload.received() < upload.ends[-1]:
            raise InputError("This upload is not complete. Drop the same files again, and it carries on.")
        tops = {name.partition("/")[0] for name in upload.names if "/" in name}
        top = min(tops) if len(tops) == 1 and not files else ""
        archives = [name for name in upload.names if name.lower().endswith(".zip")]
        # The label is offered as the cohort's name, and an image's name may be a patient's id.
        label = label or top or (Path(archives[0]).stem if archives else "")
        files += [
            SourceFile(
                name.removeprefix(f"{top}/"), upload.path(index), upload.ends[index] - upload.start(index)
            )
            for index, name in enumerate(upload.names)
        ]
    return LooseFiles(label or "Uploaded files", files)


def waiting_uploads() -> dict[str, int]:
    """Return the bytes received of each upload that no cohort has taken."""
    return {path.parent.name: int(path.read_bytes()) for path in uploads_folder().glob("*/received")}


def discard_upload(identity: str) -> None:
    """Delete an upload, if it is there."""
    if identity in waiting_uploads():
        (uploads_folder() / identity / "index.json").unlink(missing_ok=True)
        shutil.rmtree(uploads_folder() / identity, ignore_errors=True)


def _forget_old_uploads() -> None:
    for path in uploads_folder().glob("*/received"):
        if time.time() - path.stat().st_mtime > KEPT_DAYS * 24 * 3600:
            discard_upload(path.parent.name)
