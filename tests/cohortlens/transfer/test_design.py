import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cohortlens.cohorts.sample import select
from cohortlens.cohorts.selection import Selection
from cohortlens.errors import NotEstimable
from cohortlens.transfer.design import COMBINED, FOLDS, SAME_SIZE, design_study, split_table
from cohortlens.transfer.labels import read_label


def design_of(*cohorts, held_out=False, seed=0, **selection):
    sample = select(Selection(cohorts, **selection))
    return sample, design_study(sample, read_label(sample, "ill"), held_out=held_out, seed=seed)


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 10_000), st.booleans(), st.sampled_from(["cohort", "camera"]), st.booleans())
def test_no_patient_and_no_copy_is_ever_on_two_sides(make_cohort, seed, held_out, by, shared):
    rng = np.random.default_rng(seed)
    for name in "ab":
        make_cohort(
            name,
            "rop",
            patient=[f"p{number}" if number % 9 else None for number in rng.integers(130, size=240)],
            digest=[f"d{number}" for number in rng.integers(4000, size=240)],
            ill=rng.random(240) < 0.35,
            camera=rng.choice(["x", "y", "z"], 240),
        )
    sample, design = design_of("a", "b", by=by, shared_patients=shared, held_out=held_out, seed=seed)
    rows = sample.rows.take(design.positions)
    patients = (rows["patient"] if shared else rows["cohort"].astype(str) + rows["patient"]).reset_index(
        drop=True
    )
    digests = rows["digest"].reset_index(drop=True)
    assert digests.duplicated().any()
    assert {COMBINED, SAME_SIZE} < set(design.rows)

    for model in design.models:
        for fold in range(FOLDS):
            training, validation = design.training(model, fold), design.validation(model, fold)
            tested = np.flatnonzero(model.tested & (held_out | (design.fold == fold)))
            sides = [(training, validation), (training, tested)] + [(validation, tested)] * held_out
            for one, other in sides:
                assert set(patients[one].dropna()).isdisjoint(patients[other])
                assert set(digests[one]).isdisjoint(digests[other])
            assert set(design.truth[training]) == set(design.truth[validation]) == {True, False}


def test_the_same_size_model_matches_each_home_model_and_draws_from_both(make_cohort):
    make_cohort("small", "rop", ill=np.arange(50) % 2)
    make_cohort("large", "rop", ill=np.arange(200) % 4 == 0)
    _, design = design_of("small", "large")
    for home, mixed in zip(design.models[:2], design.models[3:], strict=True):
        assert set(design.population[mixed.learns]) == {0, 1}
        for fold in range(FOLDS):
            counts = [
                np.bincount(design.truth[design.training(model, fold)]).tolist() for model in (home, mixed)
            ]
            assert counts[0] == counts[1]


def test_paper_mode_holds_out_a_stratified_tenth(make_cohort):
    for name in "ab":
        make_cohort(name, "rop", patient=[str(index // 2) for index in range(400)], ill=np.arange(400) < 100)
    table = split_table(design_of("a", "b", held_out=True)[1]).set_index(["split", "part", "population"])
    assert table.loc["test", "test", "a"].tolist() == [40, 20, 30, 10]
    assert table.loc["fold 3", "validation", "b"].tolist() == [72, 36, 54, 18]


def test_a_population_that_cannot_train_is_explained_and_still_tested(make_cohort):
    make_cohort("fine", "rop", ill=np.arange(40) % 2)
    make_cohort("healthy", "rop", ill=np.zeros(40))
    make_cohort("tiny", "rop", ill=np.arange(40) < 4)
    _, design = design_of("fine", "healthy", "tiny")
    assert design.rows == ("fine",)
    assert design.models[0].tested.all()
    assert "All images of healthy are negative" in design.obstacles[1]
    assert "4 positive and 36 negative patients: too few" in design.obstacles[2]
    with pytest.raises(NotEstimable, match=r"negative for ill.*five folds need 5"):
        design_of("healthy", "tiny")
    with pytest.raises(NotEstimable, match="Choose several cohorts"):
        design_of("fine", by="cohort")
