"""Tiny cohorts of drawn images, and a backbone that needs no download."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cohortlens.cohorts.sample import select
from cohortlens.cohorts.selection import Selection
from cohortlens.cohorts.store import save_cohort
from cohortlens.models.recipe import Recipe


@pytest.fixture(scope="session")
def recipe(tmp_path_factory):
    import torch
    from safetensors.torch import save_file

    from cohortlens.models.classifier import Classifier

    torch.manual_seed(0)
    backbone = Classifier("mobilenetv3").backbone.cpu()
    # Untrained batch normalisation would shrink every feature to nothing.
    for layer in backbone.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    backbone.train()(torch.randn(16, 1, 64, 64))
    path = tmp_path_factory.mktemp("weights") / "random.safetensors"
    save_file({name: value.contiguous() for name, value in backbone.state_dict().items()}, path)
    return Recipe(backbone="mobilenetv3", weights=str(path), epochs=2)


@pytest.fixture
def drawn(tmp_path, monkeypatch):
    """`drawn(a=20, b=20)` selects cohorts of that many images. Every second one has stage: a bright band."""
    for module in ("preprocessing", "paper"):
        monkeypatch.setattr(f"cohortlens.transfer.{module}.SIDE", 64)

    def make(kind="rop", **sizes):
        rng = np.random.default_rng(0)
        for name, size in sizes.items():
            folder = tmp_path / name
            folder.mkdir(exist_ok=True)
            for index in range(size):
                pixels = rng.integers(40, 90, (64, 64), dtype=np.uint8)
                pixels[8:24] += np.uint8(150 * (index % 2))
                Image.fromarray(pixels).save(folder / f"{index:03}.png")
            names = [f"{index:03}.png" for index in range(size)]
            rows = pd.DataFrame(
                {"image": names, "digest": [name + image for image in names], "stage": np.arange(size) % 2.0}
            )
            save_cohort(
                name, kind, rows, roots=[folder], counts=np.ones((size, 256)) if kind == "xray" else None
            )
        return select(Selection(tuple(sizes)))

    return make
