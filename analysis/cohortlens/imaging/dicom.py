"""Decode DICOM, and read the few header fields that a cohort may hold."""

import warnings
from pathlib import Path
from typing import IO, BinaryIO, cast

import pydicom
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.multival import MultiValue
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut

from cohortlens.errors import UnusableImage
from cohortlens.imaging import dicom_codecs
from cohortlens.imaging.header import HEADER_FIELDS
from cohortlens.imaging.picture import Picture, check_size

# Values that break the standard's formats are common and harmless, and a warning would print them.
warnings.filterwarnings("ignore", module=r"pydicom\.")
dicom_codecs.register()


def read_header(file: IO[bytes]) -> dict[str, str]:
    """Read the allowed fields that have a value, without the pixels."""
    return _allowed_fields(pydicom.dcmread(cast(BinaryIO, file), force=True, stop_before_pixels=True))


def read_dicom(path: Path) -> Picture:
    """Decode a single-frame DICOM file to its stored values: no window, rescale or VOI LUT."""
    dataset = pydicom.dcmread(path, force=True)
    if "PixelData" not in dataset:
        cause = "Truncated or damaged" if "Rows" in dataset or not dataset else "Not an image"
        raise UnusableImage(f"{cause}: the DICOM file has no pixel data")
    if (frames := int(dataset.get("NumberOfFrames") or 1)) > 1:
        raise UnusableImage(f"Multi-frame: holds {frames} images")
    check_size(dataset.Columns, dataset.Rows)

    syntax = _transfer_syntax(dataset)
    gray = dataset.PhotometricInterpretation.startswith("MONOCHROME")
    pixels, _ = get_decoder(syntax).as_array(
        dataset,
        index=0,
        decoding_plugin=dicom_codecs.PLUGIN if dicom_codecs.is_available(syntax) else "",
        # Gray pixels stay a view of the file's bytes: unused bits are dropped from their counts.
        view_only=gray,
        correct_unused_bits=not gray,  # type: ignore[arg-type]
    )
    bits_stored = int(dataset.get("BitsStored") or dataset.BitsAllocated)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, dataset)[..., :3]
        bits_stored = 8 * pixels.itemsize
    if pixels.ndim == 3 and pixels.dtype.str[1:] not in ("u1", "u2"):
        raise UnusableImage("Unsupported: colour that is signed or deeper than 16 bits")
    return Picture(
        pixels=pixels.astype(pixels.dtype.newbyteorder("="), copy=False),
        scaled=True,
        inverted=dataset.PhotometricInterpretation == "MONOCHROME1",
        bits_stored=min(bits_stored, 8 * pixels.itemsize),
        padding=_padding(dataset) if gray else None,
        icc_profile=dataset.get("ICCProfile"),
        header=_allowed_fields(dataset),
    )


def _transfer_syntax(dataset: pydicom.FileDataset) -> uid.UID:
    """Return the declared syntax or, for a file with no preamble, the one it was read in."""
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit, little_endian = dataset.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    return uid.UID(dataset.file_meta.TransferSyntaxUID)


def _padding(dataset: Dataset) -> tuple[int, int] | None:
    """Return the inclusive range of stored values declared as padding (PS3.3 C.7.5.1.1.2)."""
    limits = []
    for keyword in ("PixelPaddingValue", "PixelPaddingRangeLimit"):
        value = dataset.get(keyword)
        if isinstance(value, bytes):
            value = int.from_bytes(value, "little")
        if value is not None:
            # Writers mix up the signed and unsigned forms; the 16 bits are the same in both.
            bits = value & 0xFFFF
            signed = dataset.PixelRepresentation == 1
            limits.append(bits - 0x10000 if signed and bits >= 0x8000 else bits)
    return (min(limits), max(limits)) if limits else None


def _allowed_fields(dataset: Dataset) -> dict[str, str]:
    fields = {}
    for keyword in HEADER_FIELDS:
        try:
            value = dataset.get(keyword)
        except (ValueError, OverflowError):  # A malformed number must not cost the image.
            continue
        if isinstance(value, MultiValue):
            value = next(iter(value), None)
        if value is not None and (text := str(value).strip()):
            fields[keyword] = text
    return fields
