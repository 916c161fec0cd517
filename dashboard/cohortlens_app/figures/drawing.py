"""What a figure function returns: the picture, the words and the numbers behind it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray


@dataclass(frozen=True)
class Images:
    """The images that a dot, line, bar or cell stands for, as positions in the sample.

    `caption` and `overlay` take a position and are called only for the images on show. An overlay is
    RGB pixels, such as the photograph with its masks.
    """

    title: str
    positions: Sequence[int] | NDArray[np.intp]
    caption: Callable[[int], str] | None = None
    overlay: Callable[[int], NDArray[np.uint8]] | None = None
    note: str = ""


Opens = Callable[[int, int], Images | None]
"""From a trace's index and a point's index (row * columns + column in a heatmap) to its images."""


@dataclass(frozen=True, kw_only=True)
class Drawing:
    """One view of a result. All text is plain; only text inside `figure` needs `escape`."""

    sentence: str
    """What the figure shows, computed from the result."""
    data: pd.DataFrame
    """The source data. It names no patient, file or path."""
    figure: go.Figure | None = None
    later: Callable[[], go.Figure] | None = None
    """Draws a figure of images when it is exported, for a view that the page shows in its own way."""
    narrow: Callable[[], go.Figure] | None = None
    """Draws the figure for one column of a journal, where the page's layout would not fit."""
    table: pd.DataFrame | None = None
    """A table for reading, shown under the figure or in its place."""
    caption: str = ""
    """The test, interval and correction used. The title, counts and selection are added for you."""
    n_patients: int | None = None
    n_images: int | None = None
    """Those behind the figure, where they are fewer than the sample's."""
    size: str | None = None
    """What stands behind the figure where that is not patients, such as `28 variants`."""
    notes: tuple[str, ...] = ()
    """Cautions that the reader should see unasked."""
    opens: Opens | None = None
    per_image: bool = False
    """Whether `data` has a row for each image or patient. Reports hold such rows only on request."""

    @property
    def has_figure(self) -> bool:
        return self.figure is not None or self.later is not None

    @property
    def shows_images(self) -> bool:
        return self.later is not None or (self.figure is not None and bool(self.figure.layout.images))

    @cached_property
    def exported_figure(self) -> go.Figure | None:
        return self.later() if self.later else self.figure
