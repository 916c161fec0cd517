"""Attributes that the files give by themselves: DICOM headers, file names and folders."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cohortlens.cohorts.store import Kind
from cohortlens.cohorts.tables.matching import IMAGE_SUFFIX
from cohortlens.cohorts.tables.numbers import parse_numbers
from cohortlens.cohorts.tables.values import recode
from cohortlens.cohorts.tables.vocabulary import PATH_PATTERNS, plain

_MOST_FOLDER_GROUPS = 40
_FROM_HEADER = {
    "patient": "PatientID",
    "study": "StudyInstanceUID",
    "sex": "PatientSex",
    "age": "PatientAge",
    "race": "EthnicGroup",
    "view": "ViewPosition",
    "site": "InstitutionName",
    "kvp": "KVP",
    "exposure": "Exposure",
    "modality": "Modality",
    "body_part": "BodyPartExamined",
}


def header_clues(headers: pd.DataFrame, kind: Kind) -> dict[str, pd.Series]:
    """Name the DICOM fields by their roles. Everything is text, as it would be in a table."""

    def field(keyword: str) -> pd.Series:
        return headers.get(keyword, pd.Series(None, index=headers.index, dtype="str"))

    if headers.columns.empty:
        return {}
    clues = {name: field(keyword) for name, keyword in _FROM_HEADER.items()}
    maker, model = field("Manufacturer"), field("ManufacturerModelName")
    clues["device"] = (maker + " " + model).fillna(model).fillna(maker)
    # The field in whole mAs rounds a chest exposure of 1.4 down to 1.
    clues["exposure"] = (parse_numbers(field("ExposureInuAs")) / 1000).astype("str").fillna(clues["exposure"])
    metres, kilograms = parse_numbers(field("PatientSize")), parse_numbers(field("PatientWeight"))
    metres = metres.mask(metres > 3, metres / 100)  # Often entered in centimetres.
    clues["bmi"] = (kilograms / metres**2).where((metres > 0) & (kilograms > 0)).round(1).astype("str")
    if kind != "xray":
        clues["eye"] = field("ImageLaterality").fillna(field("Laterality"))
    return {name: values for name, values in clues.items() if values.notna().any()}


def path_clues(images: pd.Series, kind: Kind) -> dict[str, pd.Series]:
    """Read the known naming schemes."""
    paths = pa.array(images.str.replace(f"(?i){IMAGE_SUFFIX.pattern}", "", regex=True))
    clues: dict[str, pd.Series] = {}
    for scheme in PATH_PATTERNS:
        if scheme.kinds and kind not in scheme.kinds:
            continue
        pattern = f"(?i){scheme.pattern}"
        if not pc.any(pc.match_substring_regex(paths, pattern)).as_py():
            continue
        groups = pc.extract_regex(paths, pattern)
        for group in groups.type:
            values = pc.struct_field(groups, group.name).to_pandas().astype("str").set_axis(images.index)
            if codes := scheme.codes.get(group.name):
                values = recode(values, plain).map(codes).astype("str")
            clues[group.name] = clues[group.name].fillna(values) if group.name in clues else values
    return clues


def folder_levels(images: pd.Series) -> list[pd.Series]:
    """Return each image's folder at each level, from the top."""
    parts = pc.split_pattern(pa.array(images), "/")
    parts = parts.combine_chunks() if isinstance(parts, pa.ChunkedArray) else parts
    starts, depths = parts.offsets.to_numpy()[:-1], pc.list_value_length(parts).to_numpy() - 1
    levels = (pa.array(starts + level, mask=depths <= level) for level in range(depths.max(initial=0)))
    return [pd.Series(parts.values.take(level), images.index, "str") for level in levels]


def folder_groups(images: pd.Series, known: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """Find levels that sort the images into a few groups: `folder` is the innermost, `folder_1` the top."""
    ids = [known[role].head(len(images)) for role in ("patient", "study") if role in known]
    groups = {}
    for depth, level in enumerate(folder_levels(images), start=1):
        few = 1 < level.nunique(dropna=False) <= _MOST_FOLDER_GROUPS
        if few and not any((level.str.lstrip("ps") == values.str.lstrip("ps")).any() for values in ids):
            groups[f"folder_{depth}"] = level
    if groups:
        groups["folder"] = groups.pop(list(groups)[-1])
    return groups
