"""What can be known about an image file without loading any decoder."""

SIGNATURE_BYTES = 132

# The allow-list: nothing else in a DICOM header reaches a cohort. Names, dates, accession numbers
# and free-text comments are left out on purpose.
HEADER_FIELDS = (
    "PatientID",
    "StudyInstanceUID",
    "PatientSex",
    "PatientAge",
    "PatientSize",
    "PatientWeight",
    "EthnicGroup",
    "Modality",
    "BodyPartExamined",
    "ViewPosition",
    "ImageLaterality",
    "Laterality",
    "InstitutionName",
    "Manufacturer",
    "ManufacturerModelName",
    "KVP",
    "Exposure",
    "ExposureInuAs",
)

# Without a preamble, a file starts at its first element: group 0002 or 0008, in either byte order.
_FIRST_DICOM_GROUPS = (b"\x02\x00", b"\x08\x00", b"\x00\x08")
_RASTER_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*\x00", b"MM\x00*", b"II+\x00", b"MM\x00+")


def looks_like_dicom(start: bytes) -> bool:
    """Tell from a file's first `SIGNATURE_BYTES` whether it is DICOM."""
    return start[128:SIGNATURE_BYTES] == b"DICM" or start.startswith(_FIRST_DICOM_GROUPS)


def looks_like_image(start: bytes) -> bool:
    """Tell from a file's first `SIGNATURE_BYTES` whether it is DICOM, PNG, JPEG or TIFF."""
    return looks_like_dicom(start) or start.startswith(_RASTER_SIGNATURES)
