"""Bring stored pixels to 8-bit sRGB."""

import io
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from cohortlens.errors import UnusableImage
from cohortlens.imaging.gray import to_gray
from cohortlens.imaging.picture import Picture


def to_srgb(picture: Picture) -> NDArray[np.uint8]:
    """Return (h, w, 3) sRGB. Colours without a profile are taken to be sRGB already."""
    if picture.pixels.ndim == 2:
        return np.repeat(to_gray(picture).pixels()[..., None], 3, axis=2)
    rgb = picture.pixels
    if rgb.dtype != np.uint8:
        # Scaling to the full range, not to the brightest pixel, keeps photographs comparable.
        full_range = 2 ** (picture.bits_stored or 16) - 1
        rgb = np.rint(rgb * np.float32(255 / full_range)).clip(0, 255).astype(np.uint8)
    if picture.icc_profile and (transform := _transform_to_srgb(picture.icc_profile)):
        rgb = np.asarray(transform.apply(Image.fromarray(rgb)))
    if picture.alpha is not None and picture.alpha.min() < 255:
        # Editors leave any colour under a transparent surround; a camera's surround is black.
        rgb = (rgb.astype(np.uint16) * picture.alpha[..., None] // 255).astype(np.uint8)
    return np.ascontiguousarray(rgb)


@lru_cache(maxsize=16)
def _transform_to_srgb(icc_profile: bytes) -> ImageCms.ImageCmsTransform | None:
    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(icc_profile))
        if profile.profile.xcolor_space.strip() != "RGB":
            return None
        return ImageCms.buildTransform(
            profile,
            ImageCms.createProfile("sRGB"),
            "RGB",
            "RGB",
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
            ImageCms.Flags.NOCACHE,  # The one-pixel cache is not safe between threads.
        )
    except (OSError, ImageCms.PyCMSError) as error:
        raise UnusableImage("Damaged colour profile: its colours cannot be trusted") from error
