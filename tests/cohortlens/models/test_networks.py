import huggingface_hub
import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file
from sklearn.metrics import silhouette_score
from sklearn.neighbors import NearestNeighbors

from cohortlens.errors import InputError
from cohortlens.models import classifier, neighbours
from cohortlens.models.embedding import embed
from cohortlens.models.fine_tuning import augment, balanced_draw
from cohortlens.models.recipe import Recipe
from cohortlens.models.weights import weights_file

IMAGES = np.random.default_rng(0).integers(256, size=(2, 64, 64), dtype=np.uint8)


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    torch.manual_seed(0)
    network, path = (
        timm.create_model("resnet18").eval(),
        tmp_path_factory.mktemp("weights") / "own.safetensors",
    )
    save_file(network.state_dict(), path)
    return network, str(path)


def test_local_weights_give_the_features_of_the_colour_network_on_gray(resnet):
    network, path = resnet
    gray = ((torch.from_numpy(IMAGES) - 114.5) / 57.6)[:, None].expand(-1, 3, -1, -1)
    expected = network.forward_head(network.forward_features(gray), pre_logits=True).detach()
    found = classifier.extract_features(classifier.pretrained("resnet18", path), IMAGES)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_an_activation_map_sums_to_the_logit(resnet):
    model = classifier.pretrained("resnet18", resnet[1])
    torch.nn.init.normal_(model.head.weight)
    logits = model(torch.from_numpy(IMAGES)).detach().cpu()
    np.testing.assert_allclose(classifier.activation_maps(model, IMAGES).sum(axis=(1, 2)), logits, rtol=1e-3)


def test_unusable_weights_are_explained(resnet, tmp_path):
    with pytest.raises(InputError, match="does not hold MobileNetV3"):
        classifier.pretrained("mobilenetv3", resnet[1])
    (tmp_path / "model.pt").write_bytes(b"anything")
    with pytest.raises(InputError, match=r"not a \.safetensors file"):
        weights_file("resnet18", str(tmp_path / "model.pt"))


def test_the_network_is_asked_only_for_weights_that_are_not_cached(monkeypatch, tmp_path):
    def offline(*_):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: str(tmp_path))
    assert weights_file("resnet152") == tmp_path
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    with pytest.raises(InputError, match=r"could not be downloaded.*timm/resnet152"):
        weights_file("resnet152")


def test_the_sampler_balances_the_classes():
    labels = np.arange(4000) < 200
    assert labels[balanced_draw(labels, np.random.default_rng(0))].mean() == pytest.approx(0.5, abs=0.03)


def test_augmentation_turns_images_about_their_centre():
    images = torch.zeros(200, 33, 33, dtype=torch.uint8)
    images[:, 16, 26] = 200

    def spots(recipe):
        found = augment(images, np.random.default_rng(0), recipe).flatten(1).argmax(dim=1).numpy()
        return found % 33 - 16 + 1j * (found // 33 - 16)

    assert np.abs(np.abs(spots(Recipe())) - 10).max() < 1
    assert np.histogram(np.angle(spots(Recipe())), 4)[0].min() > 30
    assert (spots(Recipe(rotation=0, flips=False)) == 10).all()


def test_neighbours_match_scikit_learn(monkeypatch):
    monkeypatch.setitem(neighbours._DISTANCES_AT_ONCE, "cpu", 1)
    points = np.random.default_rng(0).normal(100, size=(150, 8)).astype(np.float32)
    distances, indices = NearestNeighbors(n_neighbors=5).fit(points).kneighbors(points)
    found = neighbours.nearest_neighbours(points, 5)
    np.testing.assert_array_equal(found[0], indices)
    np.testing.assert_allclose(found[1], distances, atol=1e-4)


def test_umap_keeps_clusters_apart_and_copies_together():
    clusters = np.arange(90) % 3
    features = (np.random.default_rng(0).normal(size=(90, 20)) + 8 * np.eye(3, 20)[clusters]).astype(
        np.float32
    )
    features[3] = features[0]
    points, method = embed(features)
    assert method == "UMAP"
    assert silhouette_score(points, clusters) > 0.6
    assert (points[3] == points[0]).all()


@pytest.mark.parametrize("size", [1, 2, 3, 10])
def test_a_handful_of_images_is_laid_out(size):
    points, method = embed(np.random.default_rng(0).normal(size=(size, 8)).astype(np.float32))
    assert (method, len(np.unique(points, axis=0))) == ("PCA", size)
