"""Walks the whole catalogue, so that a new figure is covered without being listed."""

import io
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pypdf import PdfReader

from cohortlens.cohorts.demo.places import FUNDUS, ROP, XRAY
from cohortlens.cohorts.store import open_cohort
from cohortlens_app.catalogue.index import analyses
from cohortlens_app.catalogue.study import Study
from cohortlens_app.export.files import view_files
from cohortlens_app.export.render import Renderer
from cohortlens_app.export.sizes import PrintOptions

FORMATS = ("svg", "pdf", "png", "tiff", "csv", "xlsx", "tex")
PRESETS = [("single", 89, 300), ("double", 183, 300), ("single", 89, 600), ("slide", 338.7, 150)]

# Only what an analysis cannot do without, or would take minutes over.
QUICK_TRAINING = {
    "cohort": ROP,
    "mode": ["paper"],
    "backbone": ["mobilenetv3"],
    "epochs": ["1"],
    "where": ["eye=left"],
}
NEEDS = {
    "audit": {"compare": ["model_b"]},
    "probe": {"model": ["cart"]},
    "phewas": {"diagnoses": ["diagnoses.csv"], "min_cases": ["10"]},
    "gwas": {"summary": ["discovery.tsv"], "replication": ["replication.tsv"]},
    "mr": {"exposure": ["discovery.tsv"], "outcome": ["replication.tsv"]},
    "transfer": QUICK_TRAINING,
    "transfer-runs": {"cohort": ROP},
    "transfer-errors": {"cohort": ROP},
    "transfer-plan": {"cohort": ROP},
    "embedding": {"cohort": ROP},
}


@pytest.fixture(scope="module")
def renderer():
    with Renderer() as renderer:
        yield renderer


@pytest.fixture
def inputs(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    patients = open_cohort(FUNDUS).rows["patient"].unique()
    diagnoses = {name: rng.integers(2, size=len(patients)) for name in ("asthma", "gout", "melanoma")}
    pd.DataFrame({"patient": patients, **diagnoses}).to_csv("diagnoses.csv", index=False)
    effects = np.where(np.arange(2200) % 150 == 0, rng.uniform(0.1, 0.2, 2200), 0)
    for name, share in [("discovery", 1), ("replication", 0.6)]:
        pd.DataFrame(
            {
                "chromosome": np.repeat(np.arange(1, 23), 100),
                "base_pair_location": np.tile(np.arange(1, 101) * 10**6, 22),
                "effect_allele": "A",
                "other_allele": "G",
                "effect_allele_frequency": 0.3,
                "beta": (beta := share * effects + rng.normal(0, 0.01, 2200)),
                "standard_error": 0.01,
                "p_value": np.exp(-0.5 * (beta / 0.01) ** 2),
            }
        ).to_csv(f"{name}.tsv", sep="\t", index=False)


def study_of(analysis):
    cohort = [XRAY if "xray" in analysis.kinds else FUNDUS]
    return Study.from_query(analysis, {"cohort": cohort, **NEEDS.get(analysis.name, {})})


def check_figure(files, name, width_mm, dpi):
    svg = ElementTree.fromstring(files[f"{name}.svg"])
    assert svg.get("width") == f"{width_mm}mm"
    texts = list(svg.iter("{http://www.w3.org/2000/svg}text"))
    points_per_pixel = width_mm / 25.4 * 72 / float(svg.get("viewBox").split()[2])
    sizes = [
        float(size) for text in texts for size in re.findall(r"font-size: ([\d.]+)px", text.get("style", ""))
    ]
    assert sizes and min(sizes) * points_per_pixel >= 7

    (page,) = PdfReader(io.BytesIO(files[f"{name}.pdf"])).pages
    assert float(page.mediabox.width) / 72 * 25.4 == pytest.approx(width_mm, abs=0.4)
    assert page.extract_text().strip()

    for suffix in ("png", "tiff"):
        image = Image.open(io.BytesIO(files[f"{name}.{suffix}"]))
        assert [float(value) for value in image.info["dpi"]] == pytest.approx([dpi, dpi], abs=0.02)
        assert image.width / dpi * 25.4 == pytest.approx(width_mm, abs=0.2)
        assert image.mode == "RGB" and image.getpixel((0, 0)) == (255, 255, 255)
        assert np.asarray(image).min() < 128


@pytest.mark.parametrize("analysis", analyses(), ids=lambda analysis: analysis.name)
def test_every_view_exports_in_every_format(analysis, inputs, renderer, tmp_path, monkeypatch):
    if analysis.name in ("transfer", "transfer-runs"):
        for module in ("preprocessing", "paper"):
            monkeypatch.setattr(f"cohortlens.transfer.{module}.SIDE", 64)
        study_of(next(other for other in analyses() if other.name == "transfer")).result()
    study = study_of(analysis)
    study.result()
    result = study.result()  # from the cache, as a page gets it
    private = {
        str(tmp_path),
        *(value for values in NEEDS.values() for (value, *_) in values.values() if "." in value),
    }
    for cohort in study.sample.cohorts:
        private |= {
            *cohort.rows["patient"].dropna(),
            *(name.rpartition("/")[2] for name in cohort.rows["image"]),
        }

    for index, view in enumerate(analysis.views):
        size, width_mm, dpi = PRESETS[(index + len(analysis.name)) % len(PRESETS)]
        drawing = study.draw(view, result)
        files = dict(view_files(study, view, drawing, FORMATS, PrintOptions(size, dpi), renderer))
        if drawing.has_figure:
            check_figure(files, view.name, width_mm, dpi)
        texts = {
            name: re.sub(r"base64,[^\"]+", "", content.decode())
            for name, content in files.items()
            if name.endswith((".svg", ".csv", ".tex", ".txt"))
        }
        assert study.size(drawing) in texts[f"{view.name}-caption.txt"]
        for name, text in texts.items():
            assert ("simulated" in text.lower()) == study.sample.simulated, name
        everything = " ".join([*texts.values(), analysis.methods(result, study.sample, study.options)])
        assert not [word for word in private if word in everything], view.name
