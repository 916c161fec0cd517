import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import wiener as reference_wiener
from sklearn.metrics import average_precision_score

from cohortlens.audit.scores import scores_of_run
from cohortlens.cohorts.editing import rename_cohort
from cohortlens.cohorts.sample import select
from cohortlens.cohorts.selection import Selection
from cohortlens.errors import InputError
from cohortlens.transfer.comparison import compare_runs
from cohortlens.transfer.embedding import embedding
from cohortlens.transfer.features import frozen_features
from cohortlens.transfer.mistakes import explain_errors
from cohortlens.transfer.preprocessing import network_inputs, preprocessing_steps, wiener
from cohortlens.transfer.runs import list_runs, open_run, remove_run
from cohortlens.transfer.study import Protocol, plan_study, transfer


def test_the_wiener_filter_matches_scipy_and_survives_a_black_border():
    pixels = np.random.default_rng(0).integers(256, size=(40, 50), dtype=np.uint8)
    np.testing.assert_allclose(wiener(pixels), reference_wiener(pixels.astype(float), 3), atol=0.51)
    assert not wiener(np.pad(pixels, 10))[:8].any()
    assert not wiener(np.zeros((8, 8), np.uint8)).any()


def test_the_last_step_shown_is_what_the_network_gets(drawn):
    sample = drawn(a=2)
    steps = preprocessing_steps(sample, 1).steps
    assert [step.name for step in steps[:4]] == ["Original", "CLAHE", "Green channel", "Wiener filter"]
    np.testing.assert_array_equal(steps[-1].pixels, network_inputs(sample, [1])[0])


def test_features_are_extracted_once_for_each_image(drawn, recipe, tmp_path):
    options = {"backbone": recipe.backbone, "weights": recipe.weights}
    whole = frozen_features(drawn(a=6, b=2).subset(np.arange(6)), **options)
    shutil.rmtree(tmp_path / "a"), shutil.rmtree(tmp_path / "b")
    np.testing.assert_array_equal(
        frozen_features(select(Selection(("a",), where=("stage=1",))), **options), whole[1::2]
    )
    with pytest.raises(InputError, match="import the cohort again"):
        frozen_features(select(Selection(("b",))), **options)


def test_a_cohort_without_images_is_refused(make_cohort):
    make_cohort("counts", ill=[0, 1])
    with pytest.raises(InputError, match="without its images"):
        transfer(select(Selection(("counts",))))


def test_ten_xrays_are_embedded(drawn, recipe):
    found = embedding(drawn("xray", a=6, b=4), recipe=recipe)
    assert (found.method, found.points.shape) == ("PCA", (10, 2))
    assert found.origin["reason"].tolist() == ["Too few patients for five folds."]


def test_paper_mode_resumes_keeps_its_run_and_tests_the_best_fold(drawn, recipe):
    # The second population is too small to train on, which leaves five networks.
    sample, protocol = drawn(a=24, b=6), Protocol(mode="paper", recipe=recipe)
    plan = plan_study(sample, protocol)
    assert plan.networks == 5
    assert plan.most_seconds > 0

    def interrupt(stage, done, total):
        if stage == "Fine-tuning" and done > 0.35 * total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        transfer(sample, protocol, progress=interrupt)
    (run,) = list_runs()
    assert [len(fit.training_loss) for fit in run.fits()] == [2, 1, 0, 0, 0]
    assert (run.recipe, run.finished) == (recipe, False)
    resumed = transfer(sample, protocol)

    predictions = resumed.predictions
    design, model = predictions.design, predictions.design.models[0]
    areas = [
        average_precision_score(
            design.truth[design.validation(model, fold)], predictions.fold_scores(model, fold)
        )
        for fold in range(5)
    ]
    assert areas[predictions.chosen[0]] == pytest.approx(max(areas))
    assert len(list(run.folder.glob("*.safetensors"))) == 1
    assert compare_runs([run]).cells["auroc"].tolist() == [
        cell.metrics["auroc"].value for cell in resumed.cells
    ]
    assert embedding(sample.subset(np.arange(12)), trained=predictions).features.startswith("fine-tuned")
    everything_missed = explain_errors(sample, replace(resumed, threshold=1.0), test="b")
    assert [mistake.truth for mistake in everything_missed.shown] == [True] * 3

    rename_cohort("a", "renamed")
    renamed = select(Selection(("renamed", "b")))
    audited = scores_of_run(renamed, run).models["trained on a"]
    np.testing.assert_array_equal(audited, predictions.scores[0])
    assert transfer(renamed, protocol, progress=interrupt).predictions.run == run.id

    remove_run(run.id)
    with pytest.raises(InputError, match="no run"):
        open_run(run.id)
    np.testing.assert_allclose(transfer(renamed, protocol).predictions.scores, predictions.scores, atol=1e-5)


def test_the_real_cameras_show_a_loss(real_cohorts):
    real_cohorts("neo", "retcam")
    sample = select(Selection(("neo", "retcam")))
    result = transfer(sample)
    for home, away in (("retcam", "neo"), ("neo", "retcam")):
        assert result.cell(home, home).metrics["auroc"].value > 0.93
        assert result.cell(away, home).difference["sensitivity"].value < -0.1
    shown = explain_errors(sample, result, train="retcam", test="neo").shown
    missed = [mistake.score for mistake in shown if mistake.truth]
    assert missed == sorted(missed) and len(missed) == 8
    # Such a map, averaged, is the logit but for the bias, so it must rank the errors as their scores do.
    assert (
        np.corrcoef([mistake.activation.mean() for mistake in shown], [mistake.score for mistake in shown])[
            0, 1
        ]
        > 0.5
    )
