import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import average_precision_score, confusion_matrix, roc_auc_score

from cohortlens.cohorts.sample import select
from cohortlens.cohorts.selection import Selection
from cohortlens.models.recipe import Recipe
from cohortlens.transfer.design import design_study
from cohortlens.transfer.evaluation import evaluate
from cohortlens.transfer.labels import read_label
from cohortlens.transfer.quick import cross_fit_heads
from cohortlens.transfer.threshold import reset_threshold


@pytest.fixture
def study(make_cohort):
    """Runs quick mode on made-up features: `signal(truth, population)` plus noise."""

    def run(signal, *, sizes=(400, 400), noise=4, **options):
        for name, size in zip("ab", sizes, strict=True):
            index = np.arange(size)
            make_cohort(
                name,
                "rop",
                patient=(index // 4).astype(str),
                study=(index // 2 % 2).astype(str),
                ill=index // 4 % 2,
            )
        sample = select(Selection(("a", "b")))
        design = design_study(sample, read_label(sample, "ill"), held_out=False)
        features = np.random.default_rng(0).normal(size=(len(sample), noise))
        features[:, :2] += np.column_stack(signal(design.truth, design.population))
        return evaluate(
            sample, cross_fit_heads(design, features.astype(np.float32), recipe=Recipe()), **options
        )

    return run


def shifted(truth, population):
    return 3 * truth - 2 * population, 0 * truth


def test_the_table_matches_scikit_learn(study):
    result = study(shifted, threshold=0.4)
    assert len(result.table()) == 8
    for cell, row in zip(result.cells, result.table().itertuples(), strict=True):
        assert row.auroc == pytest.approx(roc_auc_score(cell.truth, cell.scores))
        assert row.auprc == pytest.approx(average_precision_score(cell.truth, cell.scores))
        assert [row.tn, row.fp, row.fn, row.tp] == list(confusion_matrix(cell.truth, cell.scores >= 0.4).flat)
        assert (cell.entries == result.cell(cell.test, cell.test).entries).all()


def test_shifted_scores_are_a_threshold_loss_that_a_few_local_patients_mend(study):
    cell = study(shifted).cell("a", "b")
    assert cell.loss == "threshold"
    assert cell.metrics["sensitivity"].value < 0.5 < 0.85 < cell.reset.sensitivity.value
    assert cell.reset.specificity.value > 0.85


def test_a_sign_that_looks_different_elsewhere_is_a_ranking_loss(study):
    result = study(lambda truth, population: (3 * truth * (population == 0), 3 * truth * (population == 1)))
    assert result.cell("a", "b").loss == result.cell("b", "a").loss == "ranking"
    assert result.cell("combined, same size", "b").metrics["auroc"].value > 0.85


def test_too_few_patients_is_not_called_no_loss(study):
    assert study(lambda truth, _: (2 * truth, 0 * truth), sizes=(48, 48)).cell("a", "b").loss == "unclear"
    for size, loss in ((48, "unclear"), (400, "unclear"), (800, "none")):
        assert study(lambda truth, _: (9 * truth, 0 * truth), sizes=(size, size)).cell("a", "b").loss == loss


def test_noise_scores_at_chance_however_many_features_there_are(study):
    result = study(lambda truth, _: (0 * truth, 0 * truth), noise=300)
    assert all(abs(cell.metrics["auroc"].value - 0.5) < 0.12 for cell in result.cells)


def test_an_examination_is_scored_by_its_highest_image(study):
    images, exams = study(shifted).cell("a", "b"), study(shifted, examination="study").cell("a", "b")
    np.testing.assert_array_equal(exams.scores, images.scores.reshape(-1, 2).max(axis=1))


def test_a_population_without_a_model_keeps_its_rows(study):
    table = study(shifted, sizes=(400, 16)).table().set_index(["train", "test"])
    assert table.loc[("a", "b"), "n"] == 16
    assert np.isnan(table.loc[("b", "a"), "auroc"])
    assert "too few" in table.loc[("b", "a"), "reason"]


def test_a_threshold_is_scored_on_patients_who_did_not_set_it():
    rng = np.random.default_rng(0)
    truth, units = np.arange(40) % 2 == 0, np.arange(40)
    resets = [reset_threshold(truth, expit(rng.normal(size=40)), units, patients=20) for _ in range(20)]
    # On the patients who set it, the best cut of pure noise would reach about 1.25.
    assert np.mean([reset.sensitivity.value + reset.specificity.value for reset in resets]) == pytest.approx(
        1, abs=0.08
    )
