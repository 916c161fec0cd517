"""A card's download menu."""

from dash import dcc, html
from dash.development.base_component import Component

from cohortlens_app.export.sizes import SIZES
from cohortlens_app.figures.drawing import Drawing


def download_menu(view: str, parameters: str, drawing: Drawing) -> Component:
    """Links to the view's files. The browser adds the size, the zoom and the gray range as they are then."""

    def links(title: str, name: str, formats: dict[str, str]) -> Component:
        anchors = [
            html.A(text, href=f"/export/{view}/{name}.{suffix}{parameters}", className="button download")
            for suffix, text in formats.items()
        ]
        return html.Div(
            [html.Span(title, className="control-label"), html.Div(anchors, className="control-row")]
        )

    def choice(name: str, title: str, options: dict[str, str]) -> Component:
        items = [html.Option(text, value=value) for value, text in options.items()]
        return html.Label([html.Span(title, className="control-label"), html.Select(items, name=name)])

    parts = []
    if drawing.has_figure:
        parts += [
            choice("size", "Size", {name: size.title for name, size in SIZES.items()}),
            choice("dpi", "Resolution", {"300": "300 dpi", "600": "600 dpi"}),
            links("Figure", "figure", {"svg": "SVG", "pdf": "PDF", "png": "PNG", "tiff": "TIFF"}),
        ]
    parts.append(links("Source data", "data", {"csv": "CSV", "xlsx": "Excel", "tex": "LaTeX"}))
    if drawing.table is not None:
        parts.append(links("Table as shown", "table", {"csv": "CSV", "xlsx": "Excel", "tex": "LaTeX"}))
    parts += [
        links("Caption", "caption", {"txt": "Text"}),
        html.P(className="hint download-status", role="status"),
    ]
    return html.Div(
        [
            html.Button("Pin to report", id={"pin": view, "part": "button"}, className="link-button"),
            dcc.Store({"pin": view, "part": "view"}),
            html.Details(
                [html.Summary("Download"), html.Div(parts, className="menu")], className="download-menu"
            ),
        ],
        className="card-actions",
    )
