"""The one file of a cohort that changes. Replacing it commits a revision."""

import contextlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from cohortlens.errors import InputError
from cohortlens.files import write_atomically

Kind = Literal["xray", "fundus", "rop"]

FORMAT = 1
MANIFEST = "cohort.json"
PARTS = "parts"


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """What a cohort is, where its images lie, and which parts make up this revision."""

    name: str
    kind: Kind
    simulated: bool
    equalised: bool
    n_images: int
    n_excluded: int
    n_patients: int
    attributes: tuple[str, ...]
    # Folders of image files: absolute, or relative to the cohort for those that it keeps itself.
    roots: tuple[str, ...]
    parts: Mapping[str, str]


def parse_manifest(content: bytes, folder: Path) -> Manifest:
    """Read a manifest, refusing one that is damaged or from a later release."""
    try:
        fields = json.loads(content)
        if fields.pop("format") > FORMAT:
            raise InputError(f"The cohort in {folder} was saved by a newer CohortLens. Update to open it.")
        lists = {name: tuple(fields[name]) for name in ("attributes", "roots")}
        return Manifest(**(fields | lists))
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{folder / MANIFEST} is damaged. Delete its folder, and import it again."
        ) from error


def commit(folder: Path, manifest: Manifest) -> None:
    """Make `manifest` the current revision. The caller holds the cohort's lock.

    The parts of the revision before it stay, for analyses that are still reading them.
    """
    path = folder / MANIFEST
    needed = set(manifest.parts.values())
    with contextlib.suppress(FileNotFoundError, InputError):
        needed.update(parse_manifest(path.read_bytes(), folder).parts.values())
    content = json.dumps({"format": FORMAT, **asdict(manifest)}, indent=2)
    write_atomically(path, [content.encode()])
    for part in (folder / PARTS).iterdir():
        if part.name not in needed:
            # Windows refuses to delete a mapped file; the next commit tries again.
            with contextlib.suppress(OSError):
                part.unlink()
