import numpy as np
import pandas as pd
import pytest

from cohortlens.errors import InputError, NotEstimable
from cohortlens_app.catalogue import codec
from cohortlens_app.catalogue.index import find_analysis
from cohortlens_app.catalogue.study import Study
from cohortlens_app.figures.genetics.parts import p_text

MARKUP = "<a href=x>y</a>"


def captions(name, **options):
    """The caption of each view that can be drawn."""
    study = Study.from_query(find_analysis(name), {key: [str(value)] for key, value in options.items()})
    result, found = codec.loads(codec.dumps(study.result())), {}
    assert study.analysis.methods(result, study.sample, study.options)
    for view in study.analysis.views:
        try:
            drawing = study.draw(view, result)
        except NotEstimable:
            continue
        assert "nan" not in drawing.sentence.split()
        assert drawing.figure is None or "<a " not in str(drawing.figure.to_plotly_json())
        found[view.name] = study.caption(view, drawing)
    return found


def summary(path, signals):
    z = np.random.default_rng(0).normal(size=440)
    z[: 20 * len(signals) : 20] = signals
    table = pd.DataFrame(
        {"chr": np.repeat(range(1, 23), 20), "pos": np.arange(440), "beta": z / 100, "se": 0.01}
    )
    table.assign(id=[f"rs{n}" for n in range(440)], a1="A", a2="C", gene=MARKUP).to_csv(path, index=False)
    return path


@pytest.mark.parametrize(("signals", "views"), [([60, -9, 8, 12, 7], 9), ([9], 7)])
def test_gwas_and_randomisation_views(tmp_path, signals, views):
    first, second = summary(tmp_path / "a.csv", signals), summary(tmp_path / "b.csv", np.divide(signals, 2))
    found = captions("gwas", summary=first, replication=second) | captions(
        "mr", exposure=first, outcome=second
    )
    assert len(found) == views
    assert "by distance is rs0" in found["gwas"]
    assert "440 variants" in found["gwas-qq"]
    assert "changes the outcome by 0.50" in found["mr"]


def test_a_study_with_no_signal(tmp_path):
    path = summary(tmp_path / "null.csv", [0])
    assert "No variant reaches" in captions("gwas", summary=path)["gwas"]
    with pytest.raises(NotEstimable, match="instrument"):
        captions("mr", exposure=path, outcome=path)
    with pytest.raises(InputError, match="both an exposure and an outcome"):
        captions("mr", outcome=path)


def test_phewas_view_counts_what_it_leaves_out(make_cohort, tmp_path):
    rng = np.random.default_rng(0)
    scores, ids = rng.normal(size=300), [f"p{n}" for n in range(300)]
    make_cohort(
        "a", "fundus", measurements=pd.DataFrame({"lab_a": 20 - scores, "lab_b": 30 - scores}), patient=ids
    )
    table = pd.DataFrame(
        {"patient": ids, MARKUP: rng.logistic(size=300) < scores, "separated": scores > 0, "rare": False}
    )
    table.to_csv(path := tmp_path / "diagnoses.csv", index=False)
    caption = captions("phewas", cohort="a", diagnoses=path, min_cases=50)["phewas"]
    assert "1 of 2 tested" in caption
    assert "did not converge for separated" in caption
    assert (
        "fewer than 200 cases or controls: 3 of 3" in captions("phewas", cohort="a", diagnoses=path)["phewas"]
    )


def test_p_values_are_written_at_any_size():
    assert [p_text(value) for value in (0, 1.30103, 8, 7.30103, 999.0001)] == [
        "1",
        "0.05",
        "1.0e-8",
        "5.0e-8",
        "1.0e-999",
    ]
