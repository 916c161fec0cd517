"""Build the Dash application. Building it starts nothing."""

from pathlib import Path
from urllib.parse import quote

from dash import Dash

import cohortlens_app
from cohortlens.paths import checkout_folder
from cohortlens_app.web import address, card, dialog, guard, panel, pinning, shell, tables
from cohortlens_app.web.downloads import menu_template
from cohortlens_app.web.routes import routes
from cohortlens_app.web.sitemap import all_pages
from cohortlens_app.web.study_page import StudyPage

_INDEX = """<!DOCTYPE html>
<html lang="en">
<head>{%metas%}<title>{%title%}</title><link rel="icon" href="data:image/svg+xml,ICON">{%css%}
<script src="/assets/theme.js"></script></head>
<body>{%app_entry%}MENU<footer>{%config%}{%scripts%}{%renderer%}</footer></body>
</html>"""


def create_app() -> Dash:
    assets = (checkout_folder() or Path(cohortlens_app.__file__).parent) / "assets"
    # A linked icon would be fetched again at each step of a drag, as the address changes.
    icon = quote((assets / "logo.svg").read_bytes())
    app = Dash(
        __name__,
        title="CohortLens",
        update_title="",
        index_string=_INDEX.replace("MENU", menu_template()).replace("ICON", icon),
        assets_folder=str(assets),
        assets_ignore=r"theme\.js",
        assets_path_ignore=["vendor"],
        external_stylesheets=["/assets/vendor/bootstrap.min.css"],
        suppress_callback_exceptions=True,
    )
    app.layout = shell.layout()
    app.server.register_blueprint(routes)
    guard.protect(app.server, app.csp_hashes)

    found = all_pages()
    shell.register(app, found)
    for part in (address, dialog, panel, pinning, tables):
        part.register(app)
    tabs = [tab for page in found if isinstance(page, StudyPage) for tab in page.tabs]
    card.register(app, {shown.view: shown for tab in tabs for shown in tab.cards})
    for page in found:
        if page.register:
            page.register(app)
    return app
