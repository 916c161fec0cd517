"""Turn a laid-out figure into a file of the right physical size, with Kaleido and Chrome."""

import asyncio
import io
import re
from contextlib import AsyncExitStack
from typing import Any, Self

from PIL import Image

from cohortlens.errors import InputError
from cohortlens_app.export.layout import FigureJson
from cohortlens_app.export.sizes import MM_PER_INCH, SIZES, FigureFormat, PrintOptions


class NoChrome(InputError):
    """Kaleido found no browser to draw with."""


class Renderer:
    """Starts Chrome for the first figure and keeps it for the rest: starting costs more than drawing."""

    def __init__(self) -> None:
        self._loop = asyncio.Runner()
        self._open = AsyncExitStack()
        self._kaleido: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._loop.run(self._open.aclose())
        self._loop.close()

    def render(self, figure: FigureJson, format: FigureFormat, options: PrintOptions) -> bytes:
        width_mm, layout = SIZES[options.size].width_mm, figure["layout"]
        height_mm = width_mm * layout["height"] / layout["width"]
        if format == "svg":
            size = f'width="{width_mm:g}mm" height="{height_mm:.2f}mm"'.encode()
            return re.sub(rb'width="\d+" height="\d+"', size, self._draw(figure, "svg"), count=1)
        if format == "pdf":
            return self._draw(figure, "pdf")

        pixels = round(width_mm / MM_PER_INCH * options.dpi)
        image = Image.open(io.BytesIO(self._draw(figure, "png", scale=(pixels + 0.01) / layout["width"])))
        buffer = io.BytesIO()
        packing = {"compression": "tiff_lzw"} if format == "tiff" else {}
        image.convert("RGB").save(buffer, format, dpi=(options.dpi, options.dpi), **packing)
        return buffer.getvalue()

    def _draw(self, figure: FigureJson, format: str, *, scale: float = 1) -> bytes:
        layout = figure["layout"]
        wanted = {"format": format, "width": layout["width"], "height": layout["height"], "scale": scale}
        return self._loop.run(self._ask_chrome(figure, wanted))

    async def _ask_chrome(self, figure: FigureJson, wanted: dict[str, Any]) -> bytes:
        from kaleido.errors import ChromeNotFoundError

        from cohortlens_app.export.chrome import chrome

        if self._kaleido is None:
            try:
                self._kaleido = await self._open.enter_async_context(chrome())
            except ChromeNotFoundError:
                raise NoChrome(
                    "Writing figures needs Chrome or Chromium on the machine that runs CohortLens. Install"
                    " either, or run `plotly_get_chrome`. Without it, SVG and PNG still download from the"
                    " dashboard."
                ) from None
        return bytes(await self._kaleido.calc_fig(figure, opts=wanted))
