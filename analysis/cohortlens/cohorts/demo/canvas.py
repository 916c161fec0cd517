"""Seeded warps, smooth noise and JPEG files: what the three kinds of demo image share."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from cohortlens.progress import Progress

Floats = NDArray[np.float32]


def installed_file(package: str, path: str) -> Path:
    """A file that a package installed. The packages' own loaders may try to download it instead."""
    return Path(str(distribution(package).locate_file(path)))


def resize(image: NDArray[np.generic], side: int) -> Floats:
    """Shrink to a square by averaging."""
    return np.asarray(
        cv2.resize(np.asarray(image, np.float32), (side, side), interpolation=cv2.INTER_AREA), np.float32
    )


def blur(image: Floats, sigma: float) -> Floats:
    """Gaussian blur, with `sigma` in pixels."""
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma), np.float32)


def coordinates(side: int) -> tuple[Floats, Floats]:
    """x and y of each pixel of a square, from -1 to 1."""
    x, y = np.meshgrid(*[np.linspace(-1, 1, side, dtype=np.float32)] * 2)
    return x, y


def clouds(rng: np.random.Generator, side: int, cells: int) -> Floats:
    """Smooth noise with a spread of about 1 and `cells` bumps along each side."""
    coarse = rng.standard_normal((cells, cells), dtype=np.float32)
    return np.asarray(cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC), np.float32)


def blob(x: Floats, y: Floats, centre: Sequence[float], radii: Sequence[float]) -> Floats:
    """A soft ellipse that is 1 at its centre."""
    distance = ((x - centre[0]) / radii[0]) ** 2 + ((y - centre[1]) / radii[1]) ** 2
    return np.asarray(np.exp(-distance), np.float32)


def pose(
    x: Floats, y: Floats, *, degrees: float, zoom: Sequence[float], shift: Sequence[float]
) -> tuple[Floats, Floats]:
    """Turn, magnify and move a view: where in the source each of its pixels looks."""
    cos, sin = float(np.cos(np.radians(degrees))), float(np.sin(np.radians(degrees)))
    across, down = (cos * x - sin * y) / zoom[0] + shift[0], (sin * x + cos * y) / zoom[1] + shift[1]
    return np.asarray(across, np.float32), np.asarray(down, np.float32)


def look_up(source: Floats, x: Floats, y: Floats) -> Floats:
    """Read a square source at coordinates from -1 to 1, mirrored beyond its edges."""
    half = (len(source) - 1) / 2
    columns, rows = (np.asarray((axis + 1) * half, np.float32) for axis in (x, y))
    return np.asarray(
        cv2.remap(source, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT), np.float32
    )


def save_jpeg(path: Path, pixels: Floats, *, quality: int = 92) -> None:
    """Write gray or RGB values from 0 to 255."""
    Image.fromarray(np.rint(pixels).clip(0, 255).astype(np.uint8)).save(path, quality=quality)


def draw_all(
    table: pd.DataFrame, draw: Callable[[pd.Series], Floats], folder: Path, progress: Progress
) -> None:
    """Draw each row of a table, on all cores, into the file named in its `image` column."""

    def write(index: int) -> None:
        save_jpeg(folder / table.at[index, "image"], draw(table.loc[index]))

    with ThreadPoolExecutor(cv2.getNumberOfCPUs()) as threads:
        for done, _ in enumerate(threads.map(write, table.index), start=1):
            progress("Drawing images", done, len(table))
