"""Results as bytes, without pickle: a zip of JSON, NumPy and Arrow files."""

import dataclasses
import importlib
import io
import json
import zipfile
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa


def dumps(result: object) -> bytes:
    """Write a tree of dataclasses, sequences, mappings, plain values, arrays and data frames."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("tree", json.dumps(_pack(result, archive)))
    return buffer.getvalue()


def loads(content: bytes) -> Any:
    """Read what `dumps` wrote. The only classes it builds are CohortLens's own dataclasses."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return _unpack(json.loads(archive.read("tree")), archive)


def _pack(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple | list):
        return ["tuple" if isinstance(value, tuple) else "list", [_pack(item, archive) for item in value]]
    if isinstance(value, dict):
        return ["dict", _pack(list(value.items()), archive)]
    if dataclasses.is_dataclass(value):
        state = {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
        return ["dataclass", type(value).__module__, type(value).__name__, _pack(state, archive)]
    name = str(len(archive.filelist))
    with archive.open(name, "w", force_zip64=True) as member:
        if isinstance(value, np.ndarray):
            np.save(member, value, allow_pickle=False)
            return ["array", name]
        if isinstance(value, pd.DataFrame):
            table = pa.Table.from_pandas(value)
            with pa.ipc.new_stream(member, table.schema) as stream:
                stream.write_table(table)
            return ["frame", name]
    raise TypeError(f"A result cannot hold a {type(value).__name__}.")


def _unpack(node: Any, archive: zipfile.ZipFile) -> Any:
    match node:
        case ["tuple", items]:
            return tuple(_unpack(item, archive) for item in items)
        case ["list", items]:
            return [_unpack(item, archive) for item in items]
        case ["dict", items]:
            return dict(_unpack(items, archive))
        case ["array", name]:
            return np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
        case ["frame", name]:
            return pa.ipc.open_stream(archive.read(name)).read_pandas()
        case ["dataclass", module, name, state]:
            own = module.partition(".")[0] in {"cohortlens", "cohortlens_app"}
            kind = getattr(importlib.import_module(module), name) if own else None
            if not (isinstance(kind, type) and dataclasses.is_dataclass(kind)):
                raise TypeError(f"{module}.{name} is not a result type.")
            return kind(**_unpack(state, archive))
    return node
