"""Immutable files named after their content.

A part is complete before it gets its name, and nothing ever changes it. An edit therefore writes
only the parts that differ, and a reader keeps a consistent cohort while another process writes.
"""

import io
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xxhash
from numpy.typing import NDArray

from cohortlens.files import Chunk, write_atomically


def write_bytes(folder: Path, name: str, chunks: list[Chunk]) -> str:
    """Store `chunks` as a part called like `name` ("rows.parquet") and return its file name."""
    digest = xxhash.xxh3_64()
    for chunk in chunks:
        digest.update(chunk)
    stem, suffix = name.split(".")
    path = folder / f"{stem}-{digest.hexdigest()}.{suffix}"
    if not path.exists():
        write_atomically(path, chunks)
    return path.name


def write_table(folder: Path, stem: str, table: pd.DataFrame) -> str:
    """Store a table as Parquet and return the part's file name."""
    return write_bytes(folder, f"{stem}.parquet", [table.to_parquet(index=False)])


def write_array(folder: Path, stem: str, array: NDArray[Any]) -> str:
    """Store an array as .npy, without copying it, and return the part's file name."""
    array = np.ascontiguousarray(array)
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
    body = array.reshape(-1).view(np.uint8).data
    return write_bytes(folder, f"{stem}.npy", [header.getvalue(), body])


def read_array(path: Path) -> NDArray[Any]:
    """Map a stored array into memory, read-only."""
    return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
