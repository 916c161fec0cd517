"""A decoded image, still in the values that its file stores."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from cohortlens.errors import UnusableImage

# Six times a full-field mammogram or an ultra-wide-field fundus photograph.
MAX_PIXELS = 150_000_000
MAX_FILE_BYTES = 1024**3


@dataclass(frozen=True, kw_only=True)
class Picture:
    """Stored pixels, (h, w) or (h, w, 3) RGB, upright, with what is needed to interpret them."""

    pixels: NDArray[Any]
    # DICOM and deep files are scaled to their maximum; 8-bit rasters are taken as they are.
    scaled: bool
    inverted: bool = False
    bits_stored: int | None = None
    padding: tuple[int, int] | None = None
    icc_profile: bytes | None = None
    alpha: NDArray[Any] | None = None
    header: Mapping[str, str] = field(default_factory=dict)


def check_size(width: int, height: int) -> None:
    """Refuse an image past the limit before any memory is spent on it."""
    if width * height > MAX_PIXELS:
        raise UnusableImage(f"Too large: {width:,} x {height:,} pixels (the limit is {MAX_PIXELS:,} pixels)")
