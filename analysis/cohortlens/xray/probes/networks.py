"""The two feed-forward networks of Burns et al. 2023 (section 5.1), and a search over their settings."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from cohortlens.models.device import choose_device
from cohortlens.models.training import Batch, minibatches, train
from cohortlens.stats.splits import grouped_folds
from cohortlens.xray.probes.learning import Features, Fitted, Scores, Training

EPOCHS = 60
PATIENCE = 3
BATCH_SIZE = 128
MOST_BATCHES = 100
"""An epoch ends here, so that a large cohort is validated, and can stop, before a whole pass is over."""
MOST_VALIDATION_IMAGES = 5000

ACTIVATIONS = {"linear": nn.Identity, "relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}


@dataclass(frozen=True)
class Architecture:
    """Dense layers as (width, activation), with dropout after the last one that has an activation."""

    layers: tuple[tuple[int, str], ...]
    dropout: float = 0.01
    l2: float = 1e-4
    batch_norm: bool = False
    learning_rate: float = 1e-4

    def __str__(self) -> str:
        runs = [(len(list(run)), *layer) for layer, run in groupby(self.layers)]
        layers = ", ".join(f"{times} × " * (times > 1) + f"{width} {name}" for times, width, name in runs)
        return (
            f"{layers}; dropout {self.dropout:g}; L2 {self.l2:g}; learning rate {self.learning_rate:g}"
            + "; batch normalisation" * self.batch_norm
        )


PAIR_NETWORK = Architecture(((1024, "linear"), (2048, "tanh"), (2048, "relu")))
"""Tuned in the paper for one group against another."""
REST_NETWORK = Architecture(
    ((1024, "linear"), (1024, "relu"), (1024, "relu"), (1024, "tanh"), (1024, "linear"))
)
"""Tuned in the paper for one group against the rest."""


def network(training: Training, *, architecture: Architecture) -> Fitted:
    """Train one network, stopping early on a fifth of the training patients."""
    return _train(training, architecture)[1]


def searched_network(training: Training, *, trials: int) -> Fitted:
    """Train `trials` random architectures and keep the one with the lowest validation loss.

    This runs inside each fold, so the choice never sees the images that it is scored on.
    """
    rng = np.random.default_rng(training.seed)
    candidates = (_train(training, _random_architecture(rng)) for _ in range(trials))
    return min(candidates, key=lambda candidate: candidate[0])[1]


def _random_architecture(rng: np.random.Generator) -> Architecture:
    width, activation = int(rng.choice([128, 256, 512, 1024])), str(rng.choice(["relu", "tanh", "sigmoid"]))
    return Architecture(
        ((width, activation),) * int(rng.integers(2, 11)),
        dropout=float(rng.choice([0.01, 0.1, 0.3])),
        l2=float(rng.choice([0, 1e-4, 1e-3])),
        batch_norm=bool(rng.integers(2)),
        learning_rate=float(rng.choice([1e-4, 3e-4, 1e-3])),
    )


def _build(architecture: Architecture, inputs: int, classes: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    last_active = max(index for index, (_, name) in enumerate(architecture.layers) if name != "linear")
    for index, (width, activation) in enumerate(architecture.layers):
        layers += [nn.Linear(inputs, width), *[nn.BatchNorm1d(width)] * architecture.batch_norm]
        layers += [ACTIVATIONS[activation](), *[nn.Dropout(architecture.dropout)] * (index == last_active)]
        inputs = width
    return nn.Sequential(*layers, nn.Linear(inputs, classes))


def _train(training: Training, architecture: Architecture) -> tuple[float, Fitted]:
    """The lowest validation loss, and the network as it was then."""
    # Square roots, because a few gray values hold most of some images and would swamp the rest.
    roots = np.sqrt(training.features)
    centre, spread = roots.mean(axis=0), np.maximum(roots.std(axis=0), 1e-3)

    def standardise(features: Features) -> torch.Tensor:
        return torch.from_numpy((np.sqrt(features) - centre) / spread)

    aside = grouped_folds(training.labels, training.units, seed=training.seed) == 0
    checked = np.random.default_rng(training.seed).permutation(np.flatnonzero(aside))[:MOST_VALIDATION_IMAGES]
    inputs, targets = standardise(training.features), torch.from_numpy(training.labels).long()
    learning, validation = (inputs[~aside], targets[~aside]), (inputs[checked], targets[checked])

    def batches(rng: np.random.Generator) -> Iterator[Batch]:
        return islice(minibatches(*learning, size=BATCH_SIZE, rng=rng), MOST_BATCHES)

    torch.manual_seed(training.seed)
    device = choose_device()
    model = _build(architecture, inputs.shape[1], int(training.labels.max()) + 1).to(device)
    # A penalty of l2 times the squared weights has the gradient 2 * l2 * weight.
    optimizer = torch.optim.Adam(
        model.parameters(), architecture.learning_rate, eps=1e-7, weight_decay=2 * architecture.l2, fused=True
    )
    history = train(
        model,
        batches,
        loss=functional.cross_entropy,
        optimizer=optimizer,
        epochs=EPOCHS,
        validation=lambda: minibatches(*validation, size=1024),
        patience=PATIENCE,
        seed=training.seed,
    )

    def predict(features: Features) -> Scores:
        with torch.inference_mode():
            logits = [model(batch.to(device)).cpu() for batch in standardise(features).split(1024)]
        return torch.cat(logits).double().softmax(dim=1).numpy()

    lowest = min(epoch.validation_loss for epoch in history if epoch.validation_loss is not None)
    return lowest, Fitted(predict, str(architecture))
