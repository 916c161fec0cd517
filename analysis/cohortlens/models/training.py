"""The training loop of every network in CohortLens."""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from cohortlens.errors import NotEstimable
from cohortlens.models.device import mixed_precision
from cohortlens.stats.batches import halving

Batch = tuple[Tensor, Tensor]
Loss = Callable[[Tensor, Tensor], Tensor]
Weights = dict[str, Tensor]


@dataclass(frozen=True)
class Epoch:
    """Mean losses of one finished epoch, numbered from 1."""

    number: int
    training_loss: float
    validation_loss: float | None


def train(
    model: nn.Module,
    batches: Callable[[np.random.Generator], Iterable[Batch]],
    *,
    loss: Loss,
    optimizer: torch.optim.Optimizer,
    epochs: int,
    validation: Callable[[], Iterable[Batch]] | None = None,
    patience: int | None = None,
    schedule: Callable[[int], float] | None = None,
    bfloat16: bool = False,
    checkpoint: Path | None = None,
    on_epoch: Callable[[tuple[Epoch, ...]], None] | None = None,
    seed: int = 0,
) -> tuple[Epoch, ...]:
    """Train `model` in place, on the device that it is on, and return its history.

    `batches(rng)` gives one epoch of (inputs, targets). With `validation`, the model ends with the
    weights of its lowest validation loss and stops after `patience` epochs without a new low.
    `schedule(epochs done)` multiplies the optimizer's learning rate. `bfloat16` applies only where the
    hardware has it. `on_epoch` receives the history so far. With `checkpoint`, the state is saved after
    each epoch, and a second call carries on to the result of an unbroken run.
    """
    rates = [group["lr"] for group in optimizer.param_groups]
    history: tuple[Epoch, ...] = ()
    best: Weights = {}
    if checkpoint is not None and checkpoint.exists():
        history, best = _restore(checkpoint, model, optimizer)

    while len(history) < epochs and (patience is None or _epochs_since_best(history) < patience):
        # Seeding each epoch afresh makes it independent of where the run was interrupted.
        rng = np.random.default_rng([seed, len(history)])
        torch.manual_seed(int(rng.integers(2**31)))
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * (schedule(len(history)) if schedule else 1.0)
        training_loss = _run_epoch(model, batches(rng), loss, optimizer, bfloat16=bfloat16)
        validation_loss = (
            _run_epoch(model, validation(), loss, None, bfloat16=bfloat16) if validation else None
        )
        history += (Epoch(len(history) + 1, training_loss, validation_loss),)
        if validation and _epochs_since_best(history) == 0:
            best = _copy(model.state_dict())
        if checkpoint is not None:
            _save(checkpoint, model, optimizer, history, best)
        if on_epoch:
            on_epoch(history)

    if best:
        model.load_state_dict(best)
    model.eval()
    return history


def minibatches(
    inputs: Tensor, targets: Tensor, *, size: int, rng: np.random.Generator | None = None
) -> Iterator[Batch]:
    """One pass in near-equal batches of at most `size`, shuffled if given `rng`."""
    order = torch.from_numpy(rng.permutation(len(inputs))) if rng else torch.arange(len(inputs))
    # Near-equal, because batch normalisation cannot train on a last batch of one.
    for chosen in order.tensor_split(math.ceil(len(inputs) / size)):
        yield inputs[chosen], targets[chosen]


def _run_epoch(
    model: nn.Module,
    batches: Iterable[Batch],
    loss: Loss,
    optimizer: torch.optim.Optimizer | None,
    *,
    bfloat16: bool,
) -> float:
    """Mean loss per example over the batches, learning from them if given an optimizer."""
    device = next(model.parameters()).device
    model.train(optimizer is not None)

    def summed_loss(batch: Batch, size: int) -> Tensor:
        """Leaves the whole batch's gradient behind, though it goes through in parts of at most `size`."""
        model.zero_grad()
        summed = torch.zeros((), device=device)
        for inputs, targets in zip(
            *(half.tensor_split(math.ceil(len(half) / size)) for half in batch), strict=True
        ):
            with mixed_precision(device, enabled=bfloat16):
                outputs = model(inputs.to(device))
            part = loss(outputs.float(), targets.to(device)) * len(inputs)
            if optimizer is not None:
                torch.autograd.backward(part / len(batch[0]))
            summed += part.detach()
        return summed

    total, seen, fits = torch.zeros((), device=device), 0, math.inf
    with torch.set_grad_enabled(optimizer is not None):
        for batch in batches:
            tried = int(min(fits, len(batch[0])))
            summed, size = halving(partial(summed_loss, batch), tried)
            fits = size if size < tried else fits
            if optimizer is not None:
                optimizer.step()
            total += summed
            seen += len(batch[0])
    if not total.isfinite():
        raise NotEstimable("Training diverged: the loss is no longer a number. Lower the learning rate.")
    return float(total) / seen


def _epochs_since_best(history: tuple[Epoch, ...]) -> int:
    losses = [epoch.validation_loss for epoch in history if epoch.validation_loss is not None]
    return len(losses) - 1 - int(np.argmin(losses)) if losses else 0


def _copy(weights: Weights) -> Weights:
    return {name: value.to("cpu", copy=True).contiguous() for name, value in weights.items()}


def _save(
    path: Path, model: nn.Module, optimizer: torch.optim.Optimizer, history: tuple[Epoch, ...], best: Weights
) -> None:
    tensors = {f"model/{name}": value for name, value in model.state_dict().items()}
    tensors |= {f"best/{name}": value for name, value in best.items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": value for name, value in state.items() if value is not None}
    unfinished = path.with_suffix(".partial")
    save_file(
        _copy(tensors), unfinished, metadata={"history": json.dumps([asdict(epoch) for epoch in history])}
    )
    unfinished.replace(path)


def _restore(
    path: Path, model: nn.Module, optimizer: torch.optim.Optimizer
) -> tuple[tuple[Epoch, ...], Weights]:
    with safe_open(path, framework="pt") as file:
        history = tuple(Epoch(**fields) for fields in json.loads(file.metadata()["history"]))
    # Copied, because Windows cannot replace a file that is still mapped into memory.
    tensors = _copy(load_file(path))

    def section(prefix: str) -> Weights:
        return {
            name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)
        }

    model.load_state_dict(section("model/"))
    indices = {name.split("/")[0] for name in section("optimizer/")}
    state = {int(index): section(f"optimizer/{index}/") for index in indices}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return history, section("best/")
