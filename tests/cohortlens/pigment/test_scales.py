import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from cohortlens.cohorts.sample import select
from cohortlens.cohorts.scales import fit_scale, list_scales, open_scale, parse_scale, save_scale
from cohortlens.cohorts.selection import Selection
from cohortlens.errors import InputError, NotEstimable
from cohortlens.pigment.distribution import pigment_distribution
from cohortlens.pigment.plane import fit_scale_on
from cohortlens_app.cli import main

SCALE = fit_scale([20, 25, 31], [30, 38, 45], name="Clinic", fitted_on="three colours")


def scores(*cohorts, **options):
    return select(Selection(cohorts, **options)).rows["rps"].to_numpy()


def test_published_colours_give_the_published_scores(real_data, make_cohort):
    published = pd.read_csv(real_data / "reference/aptos-rps.csv").dropna(subset="published_rps")
    colours = published[["published_l", "published_a", "published_b"]].set_axis(
        ["lab_l", "lab_a", "lab_b"], axis=1
    )
    make_cohort("aptos", "fundus", measurements=colours.reset_index(drop=True))
    np.testing.assert_allclose(scores("aptos"), published["published_rps"], atol=1e-5, rtol=0)


@given(st.integers(0, 1000))
def test_the_score_is_the_first_component_and_rises_as_a_plus_b_falls(seed):
    rng = np.random.default_rng(seed)
    colours = rng.normal(size=(50, 2)) @ rng.normal(size=(2, 2)) * 8 + 30
    scale, pca = fit_scale(*colours.T, name="x", fitted_on="x"), PCA(1).fit(colours)
    found = scale.score(*colours.T)
    np.testing.assert_allclose(np.abs(found), np.abs(pca.transform(colours)[:, 0]), atol=1e-8)
    assert np.corrcoef(found, colours.sum(axis=1))[0, 1] < 0
    assert scale.variance_share == pytest.approx(pca.explained_variance_ratio_[0])
    assert np.bincount(scale.quintile(found)).tolist() == [10] * 5
    assert parse_scale(scale.to_json()) == scale


def test_neither_a_filter_nor_the_gate_nor_another_cohort_moves_a_score(eyes):
    visibility = [0.01, 1, 1, 1, 1, 1]
    eyes("first", [40, -4, -2, 0, 2, 4], measures={"vessel_visibility": visibility}, sex=list("ffmmfm"))
    eyes("second", [10, 20])
    np.testing.assert_allclose(scores("first", "second"), [np.nan, -4, -2, 0, 2, 4, 10, 20], atol=1e-9)
    np.testing.assert_allclose(scores("first", where=("sex=m",)), [-2, 0, 4], atol=1e-9)
    np.testing.assert_allclose(scores("first", strictness=0), [40, -4, -2, 0, 2, 4], atol=1e-9)
    assert len(select(Selection(("first", "second"), where=("rps_quintile=Q5",)))) == 3


def test_a_lone_photograph_needs_a_saved_scale(eyes):
    eyes("one", [3])
    with pytest.raises(NotEstimable, match="saved scale"):
        pigment_distribution(select(Selection(("one",))))
    save_scale(SCALE)
    assert scores("one", scale="clinic") == pytest.approx(SCALE.score([23.2], [32.6]))


def test_two_hospitals_share_a_scale_through_a_file(eyes, tmp_path, monkeypatch, capsys):
    eyes("here", [0, 1, 2, 3, 4, 50], disease=[0, 0, 0, 0, 0, 1])
    file = str(tmp_path / "scale.json")
    assert main(["scale", "fit", "here", "--name", "../Normal eyes", "--where", "disease=0"]) == 0
    assert main(["scale", "export", "../Normal eyes", "--out", file]) == 0
    monkeypatch.setenv("COHORTLENS_DATA", str(tmp_path / "elsewhere"))
    eyes("there", [2, 12])
    assert main(["scale", "import", file, "--name", "Theirs"]) == 0
    assert scores("there", scale="Theirs") == pytest.approx([0, 10])
    assert main(["scale", "list"]) == 0
    assert "disease=0" in capsys.readouterr().out.splitlines()[-1]
    assert main(["scale", "remove", "Theirs"]) == 0
    assert main(["scale", "remove", "Theirs"]) == 1
    assert list_scales() == []


def test_a_saved_scale_is_never_replaced_unasked(eyes):
    eyes("a", range(6))
    other = fit_scale_on(select(Selection(("a",))), name="clinic")
    save_scale(SCALE)
    before = scores("a", scale="Clinic")
    with pytest.raises(InputError, match="already named"):
        save_scale(other)
    assert open_scale("Clinic") == SCALE
    save_scale(other, overwrite=True)
    assert not np.allclose(scores("a", scale="Clinic"), before)


@pytest.mark.parametrize(
    "change",
    [
        {"axis": [0.6, 0.8]},
        {"axis": [-1, -1]},
        {"cuts": [3, 2, 1, 0]},
        {"centre": [float("nan"), 1]},
        {"centre": None},
        {"name": "two\nlines"},
        {"n_images": 10**400},
        {"format": "other"},
    ],
)
def test_a_damaged_scale_is_refused(change):
    with pytest.raises(InputError):
        parse_scale(json.dumps(json.loads(SCALE.to_json()) | change).encode())


@given(st.binary(max_size=40) | st.sampled_from([b"[]", b"1", b"[" * 50_000]))
def test_any_other_file_is_refused(content):
    with pytest.raises(InputError, match="not a pigment scale"):
        parse_scale(content)
