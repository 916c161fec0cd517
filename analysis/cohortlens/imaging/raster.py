"""Decode PNG, JPEG, TIFF and the other plain formats."""

from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, TiffImagePlugin

from cohortlens.errors import UnusableImage
from cohortlens.imaging.picture import MAX_PIXELS, Picture, check_size

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "JPEG2000", "PPM", "GIF")
_PNG_BIT_DEPTH_AT = 24
_PNG_TAIL = 2**16
_TIFF_SUBFILE_TYPE = 254
_MAY_CHANGE_PIXELS = {"exif", "Raw profile type exif", "xmp", "XML:com.adobe.xmp", "transparency"}

# Pillow's own guard warns from 89 million pixels; check_size states the limit in our words.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS


def read_raster(path: Path, *, at_least: int | None = None) -> Picture:
    """Decode a file upright. A JPEG may come smaller, with no side under `at_least` pixels."""
    try:
        image = Image.open(path, formats=FORMATS)
    except Image.DecompressionBombError:
        raise UnusableImage(f"Too large: over the limit of {MAX_PIXELS:,} pixels") from None
    with image:
        check_size(*image.size)
        if (frames := _count_frames(image)) > 1:
            raise UnusableImage(f"Multi-frame: holds {frames} images")
        profile = image.info.get("icc_profile") if image.mode != "CMYK" else None
        if _is_deep_colour(image, path):
            return _read_deep_colour(image, path, profile)
        if image.mode == "L" and not at_least and (pixels := _plain_gray(image, path)) is not None:
            return Picture(pixels=pixels, scaled=False)
        white_is_zero = (
            isinstance(image, TiffImagePlugin.TiffImageFile)
            and image.tag_v2.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == 0
        )
        if at_least:
            image.draft(None, (at_least, at_least))
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            pixels = np.asarray(image)
            native = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
            return Picture(pixels=native, scaled=True, inverted=white_is_zero)
        return _eight_bit(image, profile)


def _count_frames(image: Image.Image) -> int:
    """Count full images. Cameras add previews to JPEG (as MPO) and TIFF; those do not count."""
    if image.format in ("JPEG", "MPO"):
        return 1
    frames: int = getattr(image, "n_frames", 1)
    if frames > 1 and isinstance(image, TiffImagePlugin.TiffImageFile):
        previews = 0
        for frame in range(1, frames):
            image.seek(frame)
            previews += image.tag_v2.get(_TIFF_SUBFILE_TYPE, 0) & 1
        image.seek(0)
        return frames - previews
    return frames


def _plain_gray(image: Image.Image, path: Path) -> NDArray[Any] | None:
    """Decode the usual x-ray straight into an array, which Pillow cannot. None if it is unusual."""
    if image.format not in ("PNG", "JPEG") or _MAY_CHANGE_PIXELS & image.info.keys():
        return None
    content = path.read_bytes()
    # Unlike Pillow, this JPEG decoder fills in a file that is cut off.
    if image.format == "JPEG" and content.endswith(b"\xff\xd9"):
        return np.asarray(imagecodecs.jpeg8_decode(content))
    if image.format == "PNG" and content[_PNG_BIT_DEPTH_AT] == 8 and b"eXIf" not in content[-_PNG_TAIL:]:
        return np.asarray(imagecodecs.spng_decode(content))
    return None


def _eight_bit(image: Image.Image, profile: bytes | None) -> Picture:
    if image.mode in ("1", "L", "LA"):
        gray = image if image.mode == "L" else image.convert("L")
        return Picture(pixels=np.asarray(gray), scaled=False)
    if image.has_transparency_data:
        rgba = np.asarray(image.convert("RGBA"))
        rgb = np.ascontiguousarray(rgba[..., :3])
        return Picture(pixels=rgb, alpha=rgba[..., 3], scaled=False, icc_profile=profile)
    colour = image if image.mode == "RGB" else image.convert("RGB")
    return Picture(pixels=np.asarray(colour), scaled=False, icc_profile=profile)


def _is_deep_colour(image: Image.Image, path: Path) -> bool:
    """Tell whether Pillow would cut several 16-bit channels down to 8 bits."""
    if len(image.getbands()) == 1:
        return False
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return bool(max(image.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, (8,))) > 8)
    if image.format == "PNG":
        with path.open("rb") as file:
            return file.read(_PNG_BIT_DEPTH_AT + 1)[-1] == 16
    return False


def _read_deep_colour(image: Image.Image, path: Path, profile: bytes | None) -> Picture:
    decode = imagecodecs.png_decode if image.format == "PNG" else imagecodecs.tiff_decode
    channels = np.asarray(decode(path.read_bytes()))
    if isinstance(image, TiffImagePlugin.TiffImageFile) and (
        image.tag_v2.get(TiffImagePlugin.PLANAR_CONFIGURATION) == 2
    ):
        channels = np.moveaxis(channels, 0, -1)
    channels = _upright(channels, image.getexif().get(ExifTags.Base.Orientation, 1))
    pixels = channels[..., 0] if channels.shape[2] < 3 else channels[..., :3]
    return Picture(pixels=np.ascontiguousarray(pixels), scaled=True, icc_profile=profile)


def _upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Apply an EXIF orientation (1 to 8)."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels
