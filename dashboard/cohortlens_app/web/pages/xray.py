"""The X-ray page."""

from cohortlens_app.web import viewer
from cohortlens_app.web.card import Card
from cohortlens_app.web.pages.xray_study import TABS
from cohortlens_app.web.study_page import StudyPage, Tab

EXPLORE = Tab(
    "explore",
    "Explore",
    (
        Card("curves", 6, controls=("show", "reference")),
        Card("highlight", 6, controls=("sample",), body=viewer.viewer),
        Card("anova", 6, body=viewer.anova_with_presets),
        Card("image-curves", 6, controls=("lines",)),
        Card("age-and-sex", 6),
    ),
)

PAGE = StudyPage(
    path="/xray", title="X-ray", order=1, kinds=("xray",), tabs=(EXPLORE, *TABS), register=viewer.register
)
