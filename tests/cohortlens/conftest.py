"""Made-up image files and tables."""

import zlib

import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset


@pytest.fixture
def write_dicom(tmp_path):
    """`write_dicom(pixels, PatientID="7")` writes a radiograph. `encode` may change the dataset first."""

    def write(pixels, name="image.dcm", *, photometric="MONOCHROME2", bits=None, encode=None, **fields):
        dataset = Dataset()
        dataset.file_meta = FileMetaDataset()
        dataset.SOPClassUID = uid.ComputedRadiographyImageStorage
        dataset.Modality = "CR"
        dataset.set_pixel_data(pixels, photometric, bits or 8 * pixels.itemsize)
        dataset.update(fields)
        if encode:
            encode(dataset)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        dataset.save_as(path, enforce_file_format=True)
        return path

    return write


@pytest.fixture
def write_files(tmp_path):
    """`write_files("a.png", "b/c.jpg", table="...")` fills a folder. Each name gives other pixels."""

    def write(*images, table=None, tables=(), folder="source", colour=False):
        root = tmp_path / folder
        root.mkdir(parents=True, exist_ok=True)
        for name in images:
            rng = np.random.default_rng(zlib.crc32(f"{folder}/{name}".encode()))
            pixels = rng.integers(1, 120, (12, 16, 1), np.uint8)
            pixels = pixels * np.uint8([2, 1, 0]) if colour else pixels[..., 0]
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(root / name, "jpeg" if name.lower().endswith("jpg") else "png")
        for name, text in {**dict(tables), **({"table.csv": table} if table else {})}.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return root

    return write
