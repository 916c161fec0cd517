"""Give every file of a source a place on disk: where it lies, or a copy that the cohort keeps."""

import contextlib
import lzma
import shutil
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import xxhash

from cohortlens.cohorts.importing.source import Source, SourceFile
from cohortlens.cohorts.store import Cohort
from cohortlens.cohorts.tables.matching import IMAGE_SUFFIX
from cohortlens.cohorts.tables.reading import MAX_TABLE_BYTES, read_table
from cohortlens.cohorts.tables.table import Table
from cohortlens.errors import InputError
from cohortlens.imaging.picture import MAX_FILE_BYTES
from cohortlens.paths import data_folder
from cohortlens.progress import Progress

KEPT = "files"
PENDING = "pending"
_FILES_PER_FOLDER = 1000


def place_images(
    source: Source, images: Sequence[SourceFile], folder: Path, progress: Progress
) -> tuple[Path, list[str]]:
    """Return the root folder of `images` and each one's path within it.

    Copies are numbered, so no name in a zip or an upload ever becomes a path.
    """
    if source.folder:
        start = len(source.folder.parts)
        return source.folder, ["/".join(file.path.parts[start:]) for file in images]
    root = folder / KEPT / _identity(images)
    files = [_numbered(position, file) for position, file in enumerate(images)]
    waiting = [
        (file, root / name)
        for file, name in zip(images, files, strict=True)
        if not _is_whole(root / name, file)
    ]
    check_free_space(sum(file.size for file, _ in waiting if file.member))
    for done, (file, target) in enumerate(waiting, start=len(images) - len(waiting)):
        progress("Unpacking", done, len(images))
        copy_file(source, file, target, limit=MAX_FILE_BYTES)
    return root, files


def copy_file(source: Source, file: SourceFile, target: Path, *, limit: int) -> None:
    """Copy one file out of a source. One that is damaged or over `limit` is left short, and fails later."""
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    if not file.member:
        with contextlib.suppress(OSError):  # A second name for an upload costs no space.
            target.hardlink_to(file.path)
            return
    with target.open("wb") as copy:
        if file.size > limit:
            copy.truncate(limit + 1)
            return
        try:
            with source.open(file) as stream:
                shutil.copyfileobj(stream, copy)
        except NotImplementedError:
            raise InputError(
                f"{source.label} is compressed in a way that cannot be read. Unpack it first."
            ) from None
        except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError):
            copy.seek(0)
            copy.truncate()
            copy.write(b"damaged")


def load_table(source: Source, file: SourceFile, scratch: Path) -> Table:
    """Read one of a source's tables."""
    if not file.member:
        return read_table(file.path, name=file.name)
    copy_file(source, file, scratch / "table", limit=MAX_TABLE_BYTES)
    try:
        return read_table(scratch / "table", name=file.name)
    finally:
        (scratch / "table").unlink()


def check_free_space(needed: int) -> None:
    """Refuse at once what would only fill the disk."""
    data_folder().mkdir(parents=True, exist_ok=True)
    if needed > (free := shutil.disk_usage(data_folder()).free):
        raise InputError(
            f"These files need {needed / 1024**3:,.1f} GB, but {data_folder()} has "
            f"{free / 1024**3:,.1f} GB free. "
            "Make room, or name the folder that they lie in: a folder is read in place."
        )


def tidy_up(cohort: Cohort) -> None:
    """After a commit, delete the work in progress and the copies that no image needs any more."""
    shutil.rmtree(cohort.folder / PENDING, ignore_errors=True)
    for kept in (cohort.folder / KEPT).glob("*"):
        if not any(root.is_relative_to(kept) or kept.is_relative_to(root) for root in cohort.roots):
            shutil.rmtree(kept, ignore_errors=True)


def _identity(files: Sequence[SourceFile]) -> str:
    """The same files get the same folder, so a stopped import finds its copies again."""
    digest = xxhash.xxh3_64()
    for file in files:
        content = file.member.CRC if file.member else (str(file.path), file.path.stat().st_mtime_ns)
        digest.update(repr((file.name, file.size, content)).encode())
    return digest.hexdigest()


def _numbered(position: int, file: SourceFile) -> str:
    suffix = IMAGE_SUFFIX.search(file.name)
    return f"{position // _FILES_PER_FOLDER}/{position}{suffix[0].lower() if suffix else ''}"


def _is_whole(copy: Path, file: SourceFile) -> bool:
    return copy.exists() and copy.stat().st_size == file.size
