"""Sample x-rays with a gray range painted on them, as they are exported."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray

from cohortlens.cohorts.sample import Sample
from cohortlens.errors import NotEstimable
from cohortlens.xray.curves import MeanCurves, share_in_range
from cohortlens_app import theme
from cohortlens_app.figures.drawing import Drawing
from cohortlens_app.figures.gallery import Tile, gallery
from cohortlens_app.figures.pictures import preview

PREVIEW_SIZE = 1024
PER_ROW = 4


@dataclass(frozen=True)
class Display:
    """How x-rays are shown. `region` is the zoomed square: its left, top and side as shares of the whole."""

    highlight: tuple[int, int] | None
    window: tuple[int, int] = (0, 255)
    region: tuple[float, float, float] = (0, 0, 1)


def example_images(result: MeanCurves, sample: Sample, turn: int) -> dict[str, int]:
    """For each group that has image files, the position of the example whose turn it is."""
    examples = {}
    for group in result.groups:
        if stored := [int(position) for position in group.examples if sample.locate(position)[0].has_images]:
            examples[group.name] = stored[turn % len(stored)]
    if not examples:
        raise NotEstimable("This cohort was imported as histograms, so there are no images to paint.")
    return examples


def paint(gray: NDArray[np.uint8], display: Display) -> NDArray[np.uint8]:
    """(h, w) gray values as RGB. The window changes the look, and never which pixels are yellow."""
    low, high = display.window
    shades = np.clip(np.floor((np.arange(256) - low) * 255 / max(high - low, 1) + 0.5), 0, 255)
    colours = np.repeat(shades.astype(np.uint8)[:, None], 3, axis=1)
    if display.highlight:
        colours[max(display.highlight[0], 1) : display.highlight[1] + 1] = list(
            bytes.fromhex(theme.HIGHLIGHT[1:])
        )
    side = max(gray.shape)
    square = np.pad(gray, [((side - length) // 2, (side - length + 1) // 2) for length in gray.shape])
    left, top, extent = (round(share * side) for share in display.region)
    return colours[square[top : top + max(extent, 1), left : left + max(extent, 1)]]


def draw_highlight(
    result: MeanCurves, sample: Sample, *, gray: tuple[int, int], display: Display, turn: int
) -> Drawing:
    examples = example_images(result, sample, turn)
    shares = share_in_range(sample.counts(np.array(list(examples.values()))), *gray)

    def figure() -> go.Figure:
        tiles = [
            Tile(
                position,
                f"{name}: {share:.1f}%",
                pixels=paint(preview(*sample.locate(position), PREVIEW_SIZE), display),
            )
            for (name, position), share in zip(examples.items(), shares, strict=True)
        ]
        rows = [tiles[start : start + PER_ROW] for start in range(0, len(tiles), PER_ROW)]
        return gallery(sample, rows, side=240, exact=True)[0]

    painted = f"Gray values {gray[0]}–{gray[1]} are {'yellow' if display.highlight else 'selected'}."
    window = f" Window {display.window[0]}–{display.window[1]}." if display.window != (0, 255) else ""
    return Drawing(
        later=figure,
        sentence="One random patient from each group, with the share of pixels in the gray range.",
        data=pd.DataFrame(
            {"group": list(examples), "gray_low": gray[0], "gray_high": gray[1], "percent_in_range": shares}
        ),
        caption=(
            f"{painted} Shares are of the whole image, without gray value 0.{window} A gray value identifies"
            " no tissue."
        ),
        n_patients=len(examples),
        n_images=len(examples),
        per_image=True,
    )
