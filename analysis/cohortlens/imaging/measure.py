"""Turn one image file into the row that a cohort keeps, or into the reason why it cannot."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import xxhash
from numpy.typing import NDArray

from cohortlens.errors import UnusableImage
from cohortlens.imaging.colour import to_srgb
from cohortlens.imaging.decode import read_picture
from cohortlens.imaging.fundus.supplied import MaskFiles
from cohortlens.imaging.gray import to_gray
from cohortlens.imaging.picture import Picture

_THUMBNAIL_SIDE = 32
# Averaging at least 8 x 8 samples for each thumbnail pixel is within a gray value or two of
# averaging them all, which would take longer than decoding the image.
_SAMPLES_PER_SIDE = 8 * _THUMBNAIL_SIDE
_ROP_AT_LEAST = 256
# Channels of a gray JPEG differ by a few values; coloured annotations cover few pixels.
_COLOURED_SPREAD, _COLOURED_SHARE = 12, 0.1
# Exports and secondary captures say OT or SC whatever they show, so only these are trusted.
_X_RAYS = {"CR", "DX", "RG", "MG", "XA", "RF", "IO", "PX"}
_PHOTOGRAPHS = {"OP", "XC"}
_OTHER_MODALITIES = {
    "CT": "a CT",
    "MR": "an MR",
    "US": "an ultrasound",
    "PT": "a PET",
    "NM": "a nuclear medicine",
    "OPT": "an OCT",
    "OCT": "an OCT",
    "SM": "a microscopy",
    "ES": "an endoscopy",
    "SEG": "a segmentation",
    "RTDOSE": "a radiotherapy",
    "RTIMAGE": "a radiotherapy",
}


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """`reason` is empty for a usable image. `counts` is 256 uint32; `thumbnail` is 32 x 32 uint8."""

    reason: str = ""
    digest: str = ""
    header: Mapping[str, str] = field(default_factory=dict)
    thumbnail: bytes = b""
    counts: bytes = b""
    values: Mapping[str, float] = field(default_factory=dict)
    masks: bytes = b""


def measure_file(
    path: Path, kind: str, supplied: MaskFiles | None = None, *, device: str | None = None
) -> Measurement:
    """Measure a file as an "xray", a "fundus" or a "rop" image. `device` counts an x-ray's pixels."""
    try:
        if kind == "xray":
            return _measure_xray(read_picture(path), device)
        if kind == "rop":
            return _measure_photograph(read_picture(path, at_least=_ROP_AT_LEAST))[0]
        from cohortlens.imaging.fundus.measure import AT_LEAST, measure_fundus

        measurement, rgb = _measure_photograph(read_picture(path, at_least=AT_LEAST))
        fundus = measure_fundus(rgb, supplied)
        values = {name: float(value) for name, value in asdict(fundus.values).items()}
        return replace(measurement, values=values, masks=fundus.masks)
    except UnusableImage as error:
        return Measurement(reason=str(error))


def is_coloured(picture: Picture) -> bool:
    """Tell a colour photograph from a gray image, also when that is saved as RGB."""
    if picture.pixels.ndim == 2:
        return False
    red, green, blue = np.moveaxis(
        picture.pixels[:: 2 * _step(picture.pixels), :: 2 * _step(picture.pixels)], 2, 0
    )
    brightest = np.maximum(np.maximum(red, green), blue)
    spread = brightest - np.minimum(np.minimum(red, green), blue)
    coloured = spread > _COLOURED_SPREAD / 255 * brightest.max()
    return bool(coloured.mean() > _COLOURED_SHARE)


def _measure_xray(picture: Picture, device: str | None) -> Measurement:
    _check_modality(picture, wanted="an x-ray", others=dict.fromkeys(_PHOTOGRAPHS, "a photographic"))
    if is_coloured(picture):
        raise UnusableImage("Wrong kind: a colour image, not an x-ray")
    gray = to_gray(picture, device=device)
    counts = gray.counts()
    if np.count_nonzero(counts) < 2:
        raise UnusableImage("Blank: every pixel has one gray value")
    return Measurement(
        digest=_digest(gray.codes),
        header=picture.header,
        thumbnail=_thumbnail(gray.pixels(step=_step(gray.codes))),
        counts=counts.tobytes(),
    )


def _measure_photograph(picture: Picture) -> tuple[Measurement, NDArray[np.uint8]]:
    _check_modality(picture, wanted="a photograph", others=dict.fromkeys(_X_RAYS, "an x-ray"))
    rgb = to_srgb(picture)
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    if gray.min() == gray.max():
        raise UnusableImage("Blank: every pixel has one colour")
    if not is_coloured(picture):
        raise UnusableImage("Wrong kind: a gray image, not a colour photograph")
    step = _step(gray)
    thumbnail = _thumbnail(np.asarray(gray[::step, ::step], np.uint8))
    return Measurement(digest=_digest(rgb), header=picture.header, thumbnail=thumbnail), rgb


def _check_modality(picture: Picture, *, wanted: str, others: Mapping[str, str]) -> None:
    modality = picture.header.get("Modality", "").upper()
    if actual := others.get(modality) or _OTHER_MODALITIES.get(modality):
        raise UnusableImage(f"Wrong kind: {actual} image, not {wanted}")


def _step(pixels: NDArray[Any]) -> int:
    return max(1, int(min(pixels.shape[:2])) // _SAMPLES_PER_SIDE)


def _thumbnail(gray: NDArray[np.uint8]) -> bytes:
    return cv2.resize(gray, (_THUMBNAIL_SIDE, _THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA).tobytes()


def _digest(pixels: NDArray[Any]) -> str:
    """Hash the pixels, so that a copy is recognised under another header or lossless format."""
    return xxhash.xxh3_128_hexdigest(np.ascontiguousarray(pixels).data, seed=pixels.shape[1])
