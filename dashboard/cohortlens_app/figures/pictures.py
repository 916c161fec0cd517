"""Rendered copies of a cohort's images. Original files never reach a page or an export."""

import base64
import io
import re

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cohortlens.cohorts.store import Cohort, find_cohort
from cohortlens.errors import InputError

LARGEST = 2048
_ADDRESS = re.compile(r"/image/([^/]+)/(\d+)\?.*")


def preview(cohort: Cohort, row: int, size: int) -> NDArray[np.uint8]:
    """An image at most `size` pixels long: (h, w) true gray values for an x-ray, else (h, w, 3) RGB."""
    from cohortlens.imaging.decode import read_gray, read_rgb

    if not cohort.has_images:
        raise InputError(f"{cohort.name} was imported from a table of measurements and has no images.")
    path = cohort.path(row)
    return shrunk(read_gray(path) if cohort.kind == "xray" else read_rgb(path, at_least=size), size)


def shrunk(pixels: NDArray[np.uint8], size: int) -> NDArray[np.uint8]:
    """Pixels at most `size` long."""
    image = Image.fromarray(pixels)
    if pixels.ndim == 2:
        # Averaging neighbours would invent gray values, and the highlight would paint the wrong pixels.
        image.thumbnail((size, size), Image.Resampling.NEAREST, reducing_gap=None)
    else:
        image.thumbnail((size, size), Image.Resampling.LANCZOS)
    return np.asarray(image)


def encode(pixels: NDArray[np.uint8], *, exact: bool = False) -> tuple[bytes, str]:
    """Pixels as a file and its media type: lossless where gray or `exact`, else JPEG."""
    buffer = io.BytesIO()
    if exact or pixels.ndim == 2:
        Image.fromarray(pixels).save(buffer, "png", compress_level=1)
        return buffer.getvalue(), "image/png"
    Image.fromarray(pixels).save(buffer, "jpeg", quality=92, subsampling=0)
    return buffer.getvalue(), "image/jpeg"


def data_uri(pixels: NDArray[np.uint8], *, exact: bool = False) -> str:
    """Pixels as an address that holds them."""
    content, media_type = encode(pixels, exact=exact)
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def image_address(cohort: Cohort, row: int, size: int = 256) -> str:
    """Where a preview is served. The fingerprint lets browsers keep it until the cohort changes."""
    return f"/image/{cohort.key}/{row}?size={size}&v={cohort.fingerprint[:12]}"


def preview_by_key(key: str, row: int, size: int) -> NDArray[np.uint8]:
    """The preview that an address names."""
    cohort = find_cohort(key)
    if cohort is None or row >= len(cohort.rows):
        raise InputError("This image is no longer in the cohort.")
    return preview(cohort, row, min(max(size, 16), LARGEST))


def embedded(source: str, size: int) -> str:
    """An image source that works away from the dashboard."""
    match = _ADDRESS.fullmatch(source)
    return data_uri(preview_by_key(match[1], int(match[2]), size)) if match else source
