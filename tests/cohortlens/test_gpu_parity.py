"""Pixel counts, networks and the neighbour search give on a GPU what they give on the CPU."""

import numpy as np
import pytest
import torch

from cohortlens.imaging.counting import count_codes
from cohortlens.models.classifier import Classifier, activation_maps, extract_features, predict
from cohortlens.models.fine_tuning import fine_tune
from cohortlens.models.neighbours import nearest_neighbours
from cohortlens.models.recipe import Recipe

GPU = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None
pytestmark = pytest.mark.skipif(GPU is None, reason="There is no GPU.")

LABELS = np.arange(16) % 2 == 0
IMAGES = (np.random.default_rng(0).integers(100, size=(16, 64, 64)) + 100 * LABELS[:, None, None]).astype(
    np.uint8
)


@pytest.fixture
def on_both(monkeypatch):
    def run(function):
        results = []
        for device in ("cpu", GPU):
            monkeypatch.setenv("COHORTLENS_DEVICE", device)
            torch.manual_seed(0)
            results.append(function())
        return results

    return run


def assert_close(cpu, gpu):
    # CUDA convolutions round to TF32, which keeps about three digits.
    np.testing.assert_allclose(gpu, cpu, atol=0.02 * np.abs(cpu).max())


@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_pixel_counts(depth):
    codes = np.random.default_rng(0).integers(
        np.iinfo(depth).max, size=(300, 200), dtype=depth, endpoint=True
    )
    np.testing.assert_array_equal(count_codes(codes, GPU), count_codes(codes))


def test_features(on_both):
    assert_close(*on_both(lambda: extract_features(Classifier("resnet18"), IMAGES)))


def test_activation_maps(on_both):
    heads = np.random.default_rng(0).normal(size=(16, 512)).astype(np.float32)
    assert_close(*on_both(lambda: activation_maps(Classifier("resnet18"), IMAGES, heads)))


def test_training(on_both, monkeypatch):
    monkeypatch.setattr("cohortlens.models.device.has_bfloat16", lambda _: False)

    def scores():
        model = Classifier("resnet18")
        fine_tune(model, IMAGES, LABELS, training=np.arange(16), recipe=Recipe(epochs=3))
        return predict(model, IMAGES)

    assert_close(*on_both(scores))


def test_neighbours(on_both):
    points = np.random.default_rng(0).normal(size=(2000, 50)).astype(np.float32)
    cpu, gpu = on_both(lambda: nearest_neighbours(points, 15))
    assert (cpu[0] == gpu[0]).mean() > 0.999
    assert_close(cpu[1], gpu[1])
