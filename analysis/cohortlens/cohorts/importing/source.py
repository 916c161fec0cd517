"""The files that a user brings: a folder, a zip or an upload, sorted into images and tables."""

import os
import re
import stat
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

from cohortlens.cohorts.tables.matching import IMAGE_SUFFIX, clean_path
from cohortlens.cohorts.tables.reading import TABLE_SUFFIXES
from cohortlens.errors import InputError
from cohortlens.imaging.header import SIGNATURE_BYTES, looks_like_image
from cohortlens.paths import data_folder
from cohortlens.wording import unused_name

MAX_FILES = 5_000_000
MAX_UNPACKED_BYTES = 1024**4
# Blank images deflate 1,000-fold, so the ratio is only held against archives that unpack this large.
_BOMB_BYTES = 1024**3
_BOMB_RATIO = 200

_SYSTEM_FILE = re.compile(
    r"(?i)(^|/)(__MACOSX/|\$RECYCLE\.BIN/|@eaDir/|\.[^/]+/|\._|~\$|\.~lock|(DICOMDIR|Thumbs\.db|desktop\.ini|\.DS_Store)$)"
)
_ZIP_UTF8_FLAG, _ZIP_ENCRYPTED_FLAG = 0x800, 0x1


class SourceFile(NamedTuple):
    """`name` is only a label: where the bytes are read from, or written to, never depends on it."""

    name: str
    path: Path
    size: int
    member: zipfile.ZipInfo | None = None


@dataclass(kw_only=True)
class Source:
    """`folder` is set when the files are read in place; otherwise the cohort keeps copies."""

    label: str
    folder: Path | None = None
    images: list[SourceFile] = field(default_factory=list)
    tables: list[SourceFile] = field(default_factory=list)
    passed_over: list[tuple[str, str]] = field(default_factory=list)
    archives: dict[Path, zipfile.ZipFile] = field(default_factory=dict)
    within: Sequence[Path] = ()

    def allows(self, path: Path) -> bool:
        """Tell whether a path, with its links followed, stays in the folders that may be read."""
        return not self.within or any(path.resolve().is_relative_to(folder) for folder in self.within)

    def open(self, file: SourceFile) -> IO[bytes]:
        """Open one of the files for reading."""
        return self.archives[file.path].open(file.member) if file.member else file.path.open("rb")


@dataclass(frozen=True)
class LooseFiles:
    """Files that are not in one folder under their own names, as after an upload.

    They may be the tables for a folder or a zip that they lie `beside`. If `within` names
    folders, no link is followed out of them.
    """

    label: str
    files: Sequence[SourceFile]
    beside: Path | None = None
    within: Sequence[Path] = ()


@contextmanager
def open_source(origin: Path | LooseFiles, *, skip: Sequence[Path] = ()) -> Iterator[Source]:
    """List a source without unpacking it. Folders in `skip` are left out."""
    loose = origin if isinstance(origin, LooseFiles) else LooseFiles("", (), origin)
    with ExitStack() as stack:
        if loose.beside and loose.beside.is_dir():
            folder = loose.beside.resolve()
            source = Source(label=_printable(folder.name), folder=folder, within=loose.within)
            if other := [file for file in loose.files if not file.name.lower().endswith(TABLE_SUFFIXES)]:
                raise InputError(
                    f"Only tables can be added to a folder, not {other[0].name}. Add images afterwards."
                )
            files = [*_walk(folder, source, [data_folder(), *skip]), *loose.files]
        else:
            named = [_single_file(loose.beside)] if loose.beside else []
            source = Source(label=_printable(loose.beside.stem) if loose.beside else loose.label)
            files = list(_with_archives_opened([*named, *loose.files], source, stack))
        _sort_out(files, source)
        yield source


def no_images(source: Source) -> InputError:
    """Explain a source in which there is nothing to measure."""
    hint = " {}: {}.".format(*source.passed_over[0]) if source.passed_over else ""
    return InputError(
        f"{source.label} holds no DICOM, PNG, JPEG or TIFF files, and no table of measurements.{hint}"
    )


def _single_file(path: Path) -> SourceFile:
    if not path.is_file():
        raise InputError(f"There is no file or folder at {path}.")
    name = path.name
    if name.lower().endswith((".tar", ".tar.gz", ".tgz", ".7z", ".rar")):
        raise InputError(f"{name} is not a zip. Unpack it, and import the folder.")
    # A file that is neither an archive nor an image can only be meant as a table.
    with path.open("rb") as file:
        known = name.lower().endswith((".zip", *TABLE_SUFFIXES)) or looks_like_image(
            file.read(SIGNATURE_BYTES)
        )
    return SourceFile(name if known else f"{name}.csv", path, path.stat().st_size)


def _walk(root: Path, source: Source, skip: Sequence[Path]) -> Iterator[SourceFile]:
    """Follow links, since cohorts are often assembled from them, but enter no folder twice."""
    seen = {folder.resolve() for folder in skip} | {root}
    waiting, count = [(root, "")], 0
    while waiting:
        folder, prefix = waiting.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            source.passed_over.append((prefix or ".", f"Cannot open the folder: {error.strerror}"))
            continue
        count += len(entries)
        _check_count(count, source)
        for entry in entries:
            name, path = prefix + entry.name, folder / entry.name
            if entry.is_symlink() and not source.allows(path):
                source.passed_over.append(
                    (_printable(name), "A link that leads outside the folders open to import")
                )
            elif not entry.is_dir():
                if entry.is_file() or not path.exists():  # A broken link is excluded later, by name.
                    yield SourceFile(name, path, entry.stat().st_size if entry.is_file() else 0)
            elif _SYSTEM_FILE.search(f"{name}/"):
                source.passed_over.append((_printable(name), "A hidden or system folder"))
            elif (target := path.resolve()) in seen or (entry.is_symlink() and target.is_relative_to(root)):
                source.passed_over.append((_printable(name), "A folder that is read elsewhere"))
            else:
                seen.add(target)
                waiting.append((path, f"{name}/"))


def _with_archives_opened(
    files: Sequence[SourceFile], source: Source, stack: ExitStack
) -> Iterator[SourceFile]:
    zips = [
        file for file in files if file.name.lower().endswith(".zip") and not _SYSTEM_FILE.search(file.name)
    ]
    yield from (file for file in files if file not in zips)
    count = size = 0
    for file in zips:
        try:
            archive = source.archives[file.path] = stack.enter_context(zipfile.ZipFile(file.path))
        except (zipfile.BadZipFile, UnicodeDecodeError, NotImplementedError):
            raise InputError(f"{file.name} is not a whole zip file. Copy or download it again.") from None
        members = [member for member in archive.infolist() if not member.is_dir()]
        unpacked = sum(member.file_size for member in members)
        count, size = count + len(members), size + unpacked
        _check_count(count, source)
        if size > MAX_UNPACKED_BYTES or unpacked > max(_BOMB_BYTES, _BOMB_RATIO * file.size):
            raise InputError(
                f"{file.name} would unpack to {unpacked / 1024**3:,.1f} GB. The limit is {_BOMB_RATIO} times "
                f"a zip's own size, and {MAX_UNPACKED_BYTES // 1024**4} TB in all. Unpack it yourself, "
                "and import the folder."
            )
        if any(member.flag_bits & _ZIP_ENCRYPTED_FLAG for member in members):
            raise InputError(f"{file.name} needs a password. Unpack it yourself, and import the folder.")
        prefix = f"{file.name[: -len('.zip')]}/" if len(zips) > 1 else ""
        for member in members:
            name = _member_name(member)
            if stat.S_ISLNK(member.external_attr >> 16):
                source.passed_over.append((name, "A link inside a zip"))
            elif re.match(r"[/\\]|[A-Za-z]:[/\\]", name) or ".." in re.split(r"[/\\]", name):
                source.passed_over.append((name, "Its path points outside the zip"))
            else:
                yield SourceFile(prefix + name, file.path, member.file_size, member)


def _member_name(member: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 names without the flag that says so."""
    if not member.flag_bits & _ZIP_UTF8_FLAG:
        with suppress(UnicodeError):
            return member.filename.encode("cp437").decode()
    return member.filename


def _sort_out(files: Sequence[SourceFile], source: Source) -> None:
    taken: set[str] = set()
    for file in files:
        name = clean_path(_printable(file.name))
        if _SYSTEM_FILE.search(name):
            source.passed_over.append((name, "A system file"))
        elif file.name != _printable(file.name):
            source.passed_over.append((name, "Its name is not valid text: rename it"))
        elif name.lower().endswith(TABLE_SUFFIXES):
            source.tables.append(file._replace(name=unused_name(name, taken)))
        elif IMAGE_SUFFIX.search(name) or _starts_like_image(file, source):
            source.images.append(file._replace(name=unused_name(name, taken)))
        else:
            packed = name.lower().endswith((".zip", ".gz", ".tar", ".7z", ".rar"))
            source.passed_over.append(
                (name, "An archive: unpack it first" if packed else "Not an image or a table")
            )
    source.images.sort(key=lambda file: file.name)
    source.tables.sort(key=lambda file: file.name)


def _starts_like_image(file: SourceFile, source: Source) -> bool:
    try:
        with source.open(file) as stream:
            return looks_like_image(stream.read(SIGNATURE_BYTES))
    except (OSError, zipfile.BadZipFile, NotImplementedError):
        return True  # Measuring it gives the reason.


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()


def _check_count(count: int, source: Source) -> None:
    if count > MAX_FILES:
        raise InputError(f"{source.label} holds more than {MAX_FILES:,} files, which is the limit. Split it.")
