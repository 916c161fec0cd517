import numpy as np
import pytest
import torch
from torch import nn

from cohortlens.errors import InputError, NotEstimable
from cohortlens.models.device import choose_device
from cohortlens.models.training import minibatches, train

INPUTS = torch.from_numpy(np.random.default_rng(0).normal(size=(65, 4))).float()
TARGETS = INPUTS[:, :1] * 2


def fit(*, validation_targets=TARGETS, optimizer=torch.optim.Adam, rate=0.02, **options):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout(0.1), nn.Linear(8, 1))
    history = train(
        model,
        lambda rng: minibatches(INPUTS, TARGETS, size=32, rng=rng),
        loss=nn.functional.mse_loss,
        optimizer=optimizer(model.parameters(), lr=rate),
        validation=lambda: minibatches(INPUTS, validation_targets, size=32),
        **options,
    )
    return model, history


def test_training_learns():
    _, history = fit(epochs=25)
    assert history[-1].validation_loss < 0.1 * history[0].validation_loss


def test_early_stopping_keeps_the_best_weights():
    model, history = fit(epochs=50, patience=3, validation_targets=-TARGETS)
    assert [epoch.number for epoch in history] == [1, 2, 3, 4]
    assert nn.functional.mse_loss(model(INPUTS), -TARGETS).item() == pytest.approx(history[0].validation_loss)


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path):
    def interrupt(history):
        if len(history) == 3:
            raise KeyboardInterrupt

    options = {"epochs": 6, "schedule": lambda done: 0.8**done}
    unbroken, expected = fit(**options)
    with pytest.raises(KeyboardInterrupt):
        fit(**options, checkpoint=tmp_path / "state.safetensors", on_epoch=interrupt)
    seen = []
    resumed, history = fit(**options, checkpoint=tmp_path / "state.safetensors", on_epoch=seen.append)
    assert (history, len(seen)) == (expected, 3)
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)


def test_out_of_memory_splits_the_batch_and_learns_the_same():
    def weights(most):
        def refuse(_, inputs):
            if len(inputs[0]) > most:
                raise torch.OutOfMemoryError("CUDA out of memory.")

        torch.manual_seed(0)
        model = nn.Linear(4, 1)
        model.register_forward_pre_hook(refuse)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        train(
            model,
            lambda rng: minibatches(INPUTS, TARGETS, size=32, rng=rng),
            loss=nn.functional.mse_loss,
            optimizer=optimizer,
            epochs=2,
        )
        return model.state_dict()

    torch.testing.assert_close(weights(most=6), weights(most=32))


def test_divergence_is_explained():
    with pytest.raises(NotEstimable, match="diverged"):
        fit(epochs=20, optimizer=torch.optim.SGD, rate=1e6)


@pytest.mark.parametrize("name", ["abacus", "cuda", "mps"])
def test_a_missing_device_is_explained(monkeypatch, name):
    monkeypatch.setenv("COHORTLENS_DEVICE", "auto")
    if choose_device().type == name:
        pytest.skip(f"This machine has {name}.")
    monkeypatch.setenv("COHORTLENS_DEVICE", name)
    with pytest.raises(InputError, match=f"no '{name}' device"):
        choose_device()
