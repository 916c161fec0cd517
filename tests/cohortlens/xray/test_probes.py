"""Probes find what is planted, and nothing that is not."""

import numpy as np
import pytest
from PIL import Image
from sklearn import metrics

from cohortlens.cohorts.importer import import_cohort
from cohortlens.cohorts.sample import select
from cohortlens.cohorts.selection import Selection
from cohortlens.errors import InputError, NotEstimable
from cohortlens.xray.probes.probe import probe
from cohortlens.xray.probes.scoring import draw_resamples, performance
from cohortlens.xray.probes.task import make_task


def sample(*names, by="group"):
    return select(Selection(names, by))


def histograms(bump, seed=0):
    """Counts with `bump` times more pixels at gray 106-120, taken from 121-135 to keep the total."""
    expected = np.full((len(bump), 256), 200.0)
    expected[:, 106:121] *= 1 + np.asarray(bump, float)[:, None]
    expected[:, 121:136] *= 1 - np.asarray(bump, float)[:, None]
    return np.random.default_rng(seed).poisson(expected)


def test_boosted_trees_reach_the_expected_auroc_on_real_histograms(real_cohorts):
    real_cohorts("nih-histograms")
    for by, least in {"sex": 0.72, "view": 0.97}.items():
        assert probe(sample("nih-histograms", by=by), models=["boosted"]).table.at[0, "auroc"] >= least


def test_trees_find_the_planted_band_and_lose_it_outside_its_range(make_cohort):
    groups = np.resize(["a", "b"], 100)
    make_cohort("x", counts=histograms(0.1 * (groups == "b")), group=groups)
    result = probe(sample("x"), models=["forest", "cart"])
    assert list(result.table["model"]) == ["CART", "Random forest"] and result.table.at[1, "auroc_low"] > 0.85
    assert result.importance.nlargest(1, "auroc_drop")["gray_low"].item() in (106, 121)
    assert np.trapezoid(result.curves[1].y, result.curves[1].x) == pytest.approx(
        result.table.at[1, "auroc"], abs=0.01
    )
    outside = probe(sample("x"), models=["cart"], gray=(140, 255)).table.iloc[0]
    assert outside["auroc_low"] < 0.5 < outside["auroc_high"]


def test_a_patient_cannot_be_recognised_across_folds(make_cohort):
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(50), 6)
    counts = histograms(np.zeros(50))[patients] + rng.integers(2, size=(300, 256))
    make_cohort("x", counts=counts, patient=patients, group=rng.choice(["a", "b"], 50)[patients])
    row = probe(sample("x"), models=["cart"]).table.iloc[0]
    assert row["auroc_low"] < 0.5 < row["auroc_high"]


def test_shuffled_intervals_cover_chance(make_cohort):
    """A quick version of benchmarks/calibration.py."""
    rng = np.random.default_rng(0)
    make_cohort(
        "x", counts=histograms(np.zeros(120)), **{f"g{run}": rng.choice(["a", "b"], 120) for run in range(30)}
    )
    rows = [
        probe(sample("x", by=f"g{run}"), models=["cart"], gray=(1, 3), seed=run).table.iloc[0]
        for run in range(30)
    ]
    assert sum(row["auroc_low"] <= 0.5 <= row["auroc_high"] for row in rows) >= 27


def test_a_pooled_probe_that_learned_the_cohort_fails_within_each(make_cohort):
    make_cohort("x", counts=histograms(np.zeros(100)), group=np.resize(["a"] * 4 + ["b"], 100))
    make_cohort("y", counts=histograms(np.full(100, 0.5), 1), group=np.resize(["b"] * 4 + ["a"], 100))
    table = probe(sample("x", "y"), models=["boosted"], gray=(100, 140)).table.set_index("within")
    assert table.at["", "auroc_low"] > 0.6
    assert (table.loc[["x", "y"], "auroc_low"] < 0.5).all()


def test_tasks_and_scores_of_several_classes(make_cohort):
    make_cohort("x", group=np.repeat(["a", "b", "c", "few"], [30, 25, 20, 3]))
    assert make_task(sample("x"), target="b").classes == ("the rest", "b")
    assert np.bincount(make_task(sample("x"), target="a", versus="c").labels).tolist() == [20, 30]
    with pytest.raises(NotEstimable, match="10 or more patients"):
        make_task(sample("x"), target="few")
    with pytest.raises(InputError, match="not a group"):
        make_task(sample("x"), target="z")

    task = make_task(sample("x"))
    assert task.classes == ("a", "b", "c") and "group few" in task.basis.notes[0]
    scores = np.random.default_rng(0).dirichlet([1, 1, 1], 75) * 0.7 + 0.3 * np.eye(3)[task.labels]
    found = performance(task, scores, draw_resamples(task, 0))
    assert found.auroc.value == pytest.approx(metrics.roc_auc_score(task.labels, scores, multi_class="ovr"))
    assert found.accuracy.value == pytest.approx(metrics.accuracy_score(task.labels, scores.argmax(axis=1)))
    assert found.macro_f1.value == pytest.approx(
        metrics.f1_score(task.labels, scores.argmax(axis=1), average="macro")
    )
    assert found.macro_f1.low < found.macro_f1.value < found.macro_f1.high


def test_networks_have_the_paper_s_layers_and_learn(make_cohort, monkeypatch):
    from cohortlens.xray.probes import networks

    def widths(architecture):
        return [
            layer.out_features
            for layer in networks._build(architecture, 255, 2)
            if hasattr(layer, "out_features")
        ]

    assert widths(networks.PAIR_NETWORK) == [1024, 2048, 2048, 2]
    assert widths(networks.REST_NETWORK) == [1024] * 5 + [2]

    small = iter([networks.Architecture(((16, "relu"),), learning_rate=rate) for rate in (1e-9, 0.01)] * 5)
    monkeypatch.setattr(networks, "_random_architecture", lambda _: next(small))
    monkeypatch.setattr(networks, "EPOCHS", 6)
    groups = np.resize(["a", "b"], 60)
    make_cohort("x", counts=histograms(0.3 * (groups == "b")), group=groups)
    row = probe(sample("x"), models=["search"], trials=2).table.iloc[0]
    assert (
        row["auroc"] > 0.9 and row["settings"].endswith("learning rate 0.01") and "|" not in row["settings"]
    )


def test_the_cnn_gets_each_image_with_its_label_and_fold(tmp_path, monkeypatch, make_cohort):
    from cohortlens.xray.probes import full_image

    rng, folder = np.random.default_rng(0), tmp_path / "images"
    folder.mkdir()
    for index in range(24):
        pixels = np.sort(rng.integers(1, 255, (80, 80), dtype=np.uint8), axis=0)
        Image.fromarray(pixels[::-1] if index % 2 else pixels).save(folder / f"{index:02}.png")
    (folder / "table.csv").write_text(
        "image,group\n" + "".join(f"{i:02}.png,{'ab'[i % 2]}\n" for i in range(24))
    )
    import_cohort(folder, name="x", kind="xray")

    def brightness_of_top(images, labels, folds, **_):
        assert (
            images.shape == (24, 224, 224) and labels.tolist() == [False, True] * 12 and len(set(folds)) == 5
        )
        return images[:, 0].mean(axis=1) / 255

    monkeypatch.setattr(full_image, "cross_fit", brightness_of_top)
    assert probe(sample("x"), models=["cnn"]).table.loc[0, ["auroc", "accuracy"]].tolist() == [1, 1]
    make_cohort("bare", group=np.resize(["a", "b"], 24))
    with pytest.raises(InputError, match="without its images"):
        probe(sample("bare"), models=["cnn"])
