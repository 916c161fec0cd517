"""Kaleido's Chrome, set up to stay off the network and to print at exact size."""

from collections.abc import Sequence

import kaleido
from choreographer.browsers import Chromium

_TIMEOUT_SECONDS = 180


class _OfflineChromium(Chromium):  # type: ignore[misc]
    def get_cli(self) -> Sequence[str]:
        return [
            *super().get_cli(),
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ]


class _BorderlessPage(kaleido.PageGenerator):  # type: ignore[misc]
    # Kaleido prints with margins, which shrink the figure and cut off its last line.
    header = (
        kaleido.PageGenerator.header
        + "<style>@page { margin: 0 } body { margin: 0 } img { display: block }</style>"
    )


def chrome() -> kaleido.Kaleido:
    """An unopened browser. MathJax is left out, since it would come from a CDN."""
    page = _BorderlessPage(mathjax=False)
    return kaleido.Kaleido(page_generator=page, browser_cls=_OfflineChromium, timeout=_TIMEOUT_SECONDS)
