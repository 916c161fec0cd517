"""Every view of the cross-population study and the audit, on awkward cohorts and with made-up features."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cohortlens.cohorts.store import save_cohort
from cohortlens.errors import NotEstimable
from cohortlens_app.catalogue.index import find_analysis
from cohortlens_app.catalogue.study import Study
from cohortlens_app.cli import main

LINK = "<a href='//example.org'>site</a>"
SITES = np.repeat([LINK, "combined", "healthy", "tiny"], [40, 40, 12, 4])


@pytest.fixture
def study(tmp_path, monkeypatch):
    names = [f"secret{index:03}.png" for index in range(len(SITES))]
    ill = np.where(SITES == "healthy", 0.0, np.arange(len(SITES)) % 2)
    for name in names:
        Image.new("RGB", (16, 16), "red").save(tmp_path / name)
    save_cohort(
        "a",
        "rop",
        pd.DataFrame({"image": names, "site": pd.Categorical(SITES), "ill": ill}),
        roots=[tmp_path],
    )
    features = (np.random.default_rng(0).normal(size=(len(SITES), 6)) + ill[:, None]).astype(np.float32)
    for module in ("study", "embedding"):
        monkeypatch.setattr(
            f"cohortlens.transfer.{module}.frozen_features", lambda sample, at=slice(None), **_: features[at]
        )
    monkeypatch.setattr("cohortlens.transfer.embedding.embed", lambda vectors, seed: (vectors[:, :2], "UMAP"))

    def ask(analysis, **options):
        query = {"cohort": "a", "by": "site"} | options
        return Study.from_query(find_analysis(analysis), {name: [value] for name, value in query.items()})

    return ask


@pytest.mark.parametrize(
    ("analysis", "options"),
    [
        ("transfer", {}),
        ("transfer", {"metric": "ppv", "threshold": "1", "test": "healthy"}),
        ("transfer-plan", {}),
        ("transfer-runs", {}),
        ("preprocessing", {"image": "secret003"}),
        ("embedding", {}),
        ("embedding", {"colour": "(outcome)"}),
        ("embedding", {"colour": "(error)", "train": LINK}),
        ("audit", {"run": "quick", "compare": "trained on combined", "target_sensitivity": "0.9"}),
        ("audit", {"run": "quick", "metric": "ppv", "threshold": "2"}),
    ],
)
def test_every_view_draws_and_leaks_nothing(study, analysis, options):
    asked = study(analysis, **options)
    asked.result()
    result = asked.result()  # as it comes back from the cache
    assert asked.analysis.methods(result, asked.sample, asked.options)
    for view in asked.analysis.views:
        drawing = asked.draw(view, result)
        figure = drawing.figure.to_json() if drawing.figure else ""
        assert "nan" not in drawing.sentence
        assert "\\u003ca href" not in figure and "<a href" not in figure
        assert "secret" not in figure + drawing.sentence + drawing.data.to_csv()
        if drawing.narrow:
            assert len(drawing.narrow().data) == len(drawing.figure.data)
        if drawing.figure and drawing.opens:
            assert set(drawing.opens(0, 0).positions) <= set(range(len(SITES)))


def test_a_moved_threshold_reaches_the_table_without_a_new_job(study):
    moved = study("transfer", threshold="0")
    assert moved.key == study("transfer").key
    assert moved.table(moved.result())["fn"].dropna().unique().tolist() == [0]


def test_only_paper_mode_asks_first_and_nothing_else_starts_it(study):
    quick, paper = study("transfer"), study("transfer", mode="paper")
    assert quick.analysis.ask_first(quick.sample, quick.options) is None
    assert "25 networks" in paper.analysis.ask_first(paper.sample, paper.options)
    with pytest.raises(NotEstimable, match="finished paper-mode run"):
        study("embedding", mode="paper").result()


def test_analyze_audit_writes_the_real_predictions_by_group(real_cohorts, real_data, tmp_path):
    real_cohorts("odir")
    main(
        [
            "analyze",
            "audit",
            "odir",
            "--predictions",
            str(real_data / "tables" / "odir-predictions.csv"),
            "--out",
            str(tmp_path),
        ]
    )
    table = pd.read_csv(tmp_path / "audit.csv")
    assert table.groupby("attribute")["n"].sum()[["sex", "age", "rps_quintile"]].tolist() == [600] * 3
    assert ((table["auroc_low"] < table["auroc"]) & (table["auroc"] < table["auroc_high"])).all()
    assert table[["sensitivity", "specificity"]].notna().all(axis=None)
