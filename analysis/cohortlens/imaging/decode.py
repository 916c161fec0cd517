"""Read any supported image file. The format comes from the file's content, not its name."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import UnidentifiedImageError

from cohortlens.errors import UnusableImage
from cohortlens.imaging.colour import to_srgb
from cohortlens.imaging.dicom import read_dicom
from cohortlens.imaging.gray import to_gray
from cohortlens.imaging.header import SIGNATURE_BYTES, looks_like_dicom
from cohortlens.imaging.picture import MAX_FILE_BYTES, Picture
from cohortlens.imaging.raster import read_raster


def read_gray(path: Path) -> NDArray[np.uint8]:
    """Return (h, w) gray values: exactly those that the import counts."""
    return to_gray(read_picture(path)).pixels()


def read_rgb(path: Path, *, at_least: int | None = None) -> NDArray[np.uint8]:
    """Return (h, w, 3) sRGB. With `at_least`, it may be smaller, but has no side below that."""
    return to_srgb(read_picture(path, at_least=at_least))


def is_dicom(path: Path) -> bool:
    """Tell from its first bytes whether a file is DICOM."""
    with path.open("rb") as file:
        return looks_like_dicom(file.read(SIGNATURE_BYTES))


def read_picture(path: Path, *, at_least: int | None = None) -> Picture:
    """Decode a file to its stored values, or raise UnusableImage with the reason."""
    path = Path(path)
    try:
        size = path.stat().st_size
        if size == 0:
            raise UnusableImage("Empty file")
        if size > MAX_FILE_BYTES:
            raise UnusableImage(f"Too large: over the limit of {MAX_FILE_BYTES // 1024**3} GB")
        return read_dicom(path) if is_dicom(path) else read_raster(path, at_least=at_least)
    except (UnusableImage, MemoryError):
        raise
    except FileNotFoundError:
        raise UnusableImage("File not found: it was moved or deleted") from None
    except PermissionError:
        raise UnusableImage("Unreadable: no permission to open the file") from None
    except UnidentifiedImageError:
        raise UnusableImage("Not an image: not DICOM, PNG, JPEG or TIFF, or damaged") from None
    except NotImplementedError as error:
        raise UnusableImage("Unsupported: its compression cannot be decoded") from error
    except Exception as error:
        # Decoders raise every kind of error on broken files, and their texts can quote a header.
        raise UnusableImage("Truncated or damaged: its pixels cannot be decoded") from error
