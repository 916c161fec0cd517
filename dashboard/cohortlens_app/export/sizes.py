"""The physical sizes that figures are exported at."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cohortlens_app.catalogue.options import Option

FigureFormat = Literal["svg", "pdf", "png", "tiff"]
MM_PER_INCH = 25.4
PX_PER_INCH = 96


@dataclass(frozen=True)
class Size:
    title: str
    width_mm: float
    tallest_mm: float
    font_pt: float
    stretch: float
    """Height in print for each pixel of height on screen."""

    @property
    def width_px(self) -> int:
        return round(self.width_mm / MM_PER_INCH * PX_PER_INCH)

    @property
    def font_px(self) -> float:
        return self.font_pt * PX_PER_INCH / 72


SIZES = {
    "double": Size("Double column (183 mm)", 183, 247, 8, 1.0),
    "single": Size("Single column (89 mm)", 89, 247, 7.1, 0.8),
    "slide": Size("Slide (339 mm)", 338.7, 190.5, 14, 1.9),
}


@dataclass(frozen=True)
class PrintOptions:
    size: Annotated[
        Literal["double", "single", "slide"], Option("Size", "183 mm, 89 mm or a 16:9 slide.")
    ] = "double"
    dpi: Annotated[int, Option("Resolution", "Dots per inch of PNG and TIFF files.", low=72, high=600)] = 300
    zoom: Annotated[tuple[str, ...], Option("Zoom", "An axis and its range, such as xaxis=40..120.")] = ()
