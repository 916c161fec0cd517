"""Train the vessel or the disc network.

python training/train.py DATA vessels --out vessels.safetensors [--without SOURCE]
"""

import argparse
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from augment import random_patch
from examples import Example, list_examples
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional

from cohortlens.imaging.fundus.network import DISC, VESSELS, Design, UNet
from cohortlens.models.device import choose_device
from cohortlens.models.training import Batch, Epoch, train

STEPS_PER_EPOCH = 100
LEARNING_RATE = 6e-3


@dataclass(frozen=True)
class Recipe:
    design: Design
    patch: int
    batch: int
    epochs: int


RECIPES = {
    "vessels": Recipe(VESSELS, patch=96, batch=12, epochs=150),
    "disc": Recipe(DISC, patch=160, batch=8, epochs=60),
}


def overlap_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Cross-entropy plus one minus the batch's soft Dice (Milletari et al. 2016)."""
    found = logits.sigmoid()
    dice = (2 * (found * masks).sum() + 1) / (found.square().sum() + masks.square().sum() + 1)
    return functional.binary_cross_entropy_with_logits(logits, masks) + 1 - dice


def fit(examples: Sequence[Example], recipe: Recipe, *, epochs: int, checkpoint: Path, seed: int) -> UNet:
    """Train on random patches, drawing equally from each folder however many photographs it has."""
    size = recipe.design.size
    # Kept a little larger than the network sees them, so that rotation does not blur them.
    layers = [example.layers(round(size * 1.25)) for example in examples]
    per_folder = Counter(example.folder for example in examples)
    chances = [1 / (per_folder[example.folder] * len(per_folder)) for example in examples]

    def batches(rng: np.random.Generator) -> Iterator[Batch]:
        for chosen in rng.choice(len(layers), (STEPS_PER_EPOCH, recipe.batch), p=chances):
            patches = [random_patch(layers[index], rng, size=size, patch=recipe.patch) for index in chosen]
            batch = torch.from_numpy(np.stack(patches))
            yield batch[:, :4], batch[:, 4:]

    def report(history: tuple[Epoch, ...]) -> None:
        print(f"epoch {len(history)}/{epochs}: loss {history[-1].training_loss:.4f}", flush=True)

    torch.manual_seed(seed)
    network = UNet(recipe.design).to(choose_device(), memory_format=torch.channels_last)
    # Start by predicting that about a tenth of the field is marked.
    torch.nn.init.constant_(network.head.get_parameter("bias"), math.log(0.1))
    train(
        network,
        batches,
        loss=overlap_loss,
        optimizer=torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=0.02, fused=True),
        epochs=epochs,
        schedule=lambda done: min((done + 1) / 2, 1 - done / epochs),
        checkpoint=checkpoint,
        on_epoch=report,
        seed=seed,
    )
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of labelled sets")
    parser.add_argument("structure", choices=RECIPES)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--without", metavar="SOURCE", help="leave this whole source out")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    torch.set_flush_denormal(True)
    recipe = RECIPES[arguments.structure]
    examples = list_examples(arguments.data, arguments.structure)
    if arguments.without not in {None, *(example.source for example in examples)}:
        parser.error(f"no source is called {arguments.without!r}")
    checkpoint = arguments.out.with_suffix(".checkpoint")
    network = fit(
        [example for example in examples if not example.held_out and example.source != arguments.without],
        recipe,
        epochs=arguments.epochs or recipe.epochs,
        checkpoint=checkpoint,
        seed=arguments.seed,
    )
    save_file({name: value.cpu().contiguous() for name, value in network.state_dict().items()}, arguments.out)
    checkpoint.unlink()


if __name__ == "__main__":
    main()
