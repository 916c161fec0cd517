"""A report as one HTML file that needs nothing else."""

import base64
import datetime
import re
from dataclasses import dataclass
from importlib.metadata import version

from jinja2 import Environment, PackageLoader
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from cohortlens.progress import Progress
from cohortlens_app.catalogue.study import SIMULATED
from cohortlens_app.export.layout import for_print
from cohortlens_app.export.render import NoChrome, Renderer
from cohortlens_app.figures.text import cell, listed
from cohortlens_app.report.sections import Report, Section

LONGEST_TABLE = 150

REFERENCES = {
    "Burns": (
        "Burns JL, et al. Ability of artificial intelligence to identify self-reported race in chest x-ray "
        "using pixel intensity counts. 2023."
    ),
    "Rajesh": (
        "Rajesh AE, et al. Machine learning derived retinal pigment score from ophthalmic imaging shows"
        " ethnicity is not biology. Nat Commun 2025;16:60."
    ),
    "Chen": (
        "Chen JS, et al. Deep learning for the diagnosis of stage in retinopathy of prematurity: accuracy and"
        " generalizability across populations and cameras. 2021."
    ),
    "Westfall": "Westfall PH, Young SS. Resampling-based multiple testing. Wiley, 1993.",
    "Monette": "Fox J, Monette G. Generalized collinearity diagnostics. J Am Stat Assoc 1992;87:178.",
    "Bowden et al. 2015": "Bowden J, Davey Smith G, Burgess S. Int J Epidemiol 2015;44:512.",
    "Bowden et al. 2016": "Bowden J, Davey Smith G, Haycock PC, Burgess S. Genet Epidemiol 2016;40:304.",
    "Hartwig": "Hartwig FP, Davey Smith G, Bowden J. Int J Epidemiol 2017;46:1985.",
}

# What TRIPOD+AI and CLAIM ask about subgroups, and the analyses that answer it.
SUBGROUP_REPORTING = {
    "Flow of images, with the reasons for exclusion": ("exclusions",),
    "Characteristics of participants, overall and by group": ("table1",),
    "Missing data, by attribute and group": ("table1",),
    "Differences between groups, sites or devices in the data": ("findings", "anova", "manova", "pigment"),
    "Model performance in subgroups, with confidence intervals": ("audit",),
    "Model performance on external populations": ("transfer",),
}


@dataclass(frozen=True)
class _Block:
    """A section as the template takes it. A figure is an SVG file or, without Chrome, data for plotly.js."""

    number: str
    section: Section
    caption: str
    svg: str = ""
    plotly: str = ""


def report_html(report: Report, renderer: Renderer, progress: Progress) -> str:
    blocks: list[_Block] = []
    for done, section in enumerate(report.sections):
        progress("Drawing figures", done, len(report.sections))
        kind = "Figure" if section.drawing.has_figure else "Table"
        number = f"{kind} {1 + sum(block.number.startswith(kind) for block in blocks)}"
        if section.view.name == "findings":
            number = "Summary"
        caption = (
            section.study.caption(section.view, section.drawing).removeprefix(section.view.title).lstrip(". ")
        )
        blocks.append(_Block(number, section, caption, **_picture(section, renderer)))

    cohorts = {cohort.name: cohort for section in report.sections for cohort in section.study.sample.cohorts}
    methods = _methods(blocks)
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
    return environment.get_template("report.html.jinja").render(
        title=listed(list(cohorts)),
        date=datetime.date.today().isoformat(),
        version=version("cohortlens"),
        simulated=SIMULATED if any(cohort.simulated for cohort in cohorts.values()) else "",
        report=report,
        blocks=blocks,
        methods=methods,
        references=[
            text for author, text in REFERENCES.items() if any(author in each for each in methods.values())
        ],
        reporting={
            topic: [block.number for block in blocks if block.section.study.analysis.name in names]
            for topic, names in SUBGROUP_REPORTING.items()
        },
        plotly_js=get_plotlyjs() if any(block.plotly for block in blocks) else "",
        cell=cell,
        longest_table=LONGEST_TABLE,
    )


def _methods(blocks: list[_Block]) -> dict[str, str]:
    """Each paragraph of methods under the figures and tables that it is for, without repeated openings."""
    places: dict[str, list[str]] = {}
    for block in blocks:
        places.setdefault(block.section.methods, []).append(block.number)
    methods, first_said = {}, dict[str, str]()
    for text, numbers in places.items():
        openings = [text[: end.end()] for end in re.finditer(r"\. (?=[A-Z])", text)]
        said = max((opening for opening in openings if opening in first_said), key=len, default="")
        methods[", ".join(numbers)] = (
            text.replace(said, f"The first steps were those of {first_said[said]}. ", 1) if said else text
        )
        first_said = dict.fromkeys(openings, numbers[0]) | first_said
    return methods


def _picture(section: Section, renderer: Renderer) -> dict[str, str]:
    if not section.drawing.has_figure:
        return {}
    options = section.print_options
    figure = for_print(section.drawing, options, simulated=section.study.sample.simulated)
    try:
        return {"svg": base64.b64encode(renderer.render(figure, "svg", options)).decode()}
    except NoChrome:
        return {"plotly": to_json_plotly(figure)}
