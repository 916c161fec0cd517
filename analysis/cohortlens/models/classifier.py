"""A pretrained backbone with one output, on gray images."""

from collections.abc import Callable
from pathlib import Path
from typing import cast

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from timm.models import adapt_input_conv
from torch import Tensor, nn

from cohortlens.errors import InputError
from cohortlens.models.device import choose_device
from cohortlens.models.recipe import BACKBONE_TITLES, TIMM_NAMES, Backbone
from cohortlens.models.weights import weights_file
from cohortlens.stats.batches import in_batches

Images = NDArray[np.uint8]
"""(images, height, width) gray values."""

# ImageNet's statistics, averaged over its three channels, on a scale of 0-255.
_MEAN, _SPREAD = 114.5, 57.6


class Classifier(nn.Module):
    """Maps (images, height, width) gray values, 0-255, to one logit an image."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = timm.create_model(TIMM_NAMES[backbone], in_chans=1, num_classes=0)
        self.head = nn.Linear(cast(int, self.backbone.head_hidden_size), 1)
        # A random head would spend the first epochs sending noise into the pretrained layers.
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self.to(choose_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.eval()

    def forward(self, images: Tensor) -> Tensor:
        return cast(Tensor, self.head(self.pool(self.maps(images)))[:, 0])

    def maps(self, images: Tensor) -> Tensor:
        """The last convolution's output: (images, channels, rows, columns)."""
        scaled = (images.to(self.head.weight.device).float() - _MEAN) / _SPREAD
        channels_last = scaled[..., None].permute(0, 3, 1, 2)
        return cast(Tensor, self.backbone.forward_features(channels_last))  # type: ignore[operator]

    def pool(self, maps: Tensor) -> Tensor:
        """The features that the head sees: (images, features)."""
        return cast(Tensor, self.backbone.forward_head(maps))  # type: ignore[operator]


def pretrained(backbone: Backbone, weights: str | None = None) -> Classifier:
    """A classifier with ImageNet's weights, or those in the file `weights`, and an untrained head."""
    path, model = weights_file(backbone, weights), Classifier(backbone)
    stem = f"{cast(dict[str, str], model.backbone.pretrained_cfg)['first_conv']}.weight"
    try:
        # Files from a run of ours hold the backbone under that name, beside a head.
        state = {name.removeprefix("backbone."): value for name, value in load_file(path).items()}
        state[stem] = adapt_input_conv(1, state[stem])
        missing = model.backbone.load_state_dict(state, strict=False)
        foreign = [
            name for name in missing.unexpected_keys if not name.startswith(("fc.", "classifier.", "head."))
        ]
        if missing.missing_keys or foreign:
            raise KeyError([*missing.missing_keys, *foreign][0])
    except (SafetensorError, KeyError, RuntimeError) as error:
        raise InputError(
            f"{path.name} does not hold {BACKBONE_TITLES[backbone]} weights under timm's or torchvision's "
            "names. Choose the backbone that the file was saved from."
        ) from error
    return model


def save_classifier(model: Classifier, path: Path) -> None:
    """Write all weights as safetensors."""
    save_file({name: value.cpu().contiguous() for name, value in model.state_dict().items()}, path)


def load_classifier(backbone: Backbone, path: Path) -> Classifier:
    """Read what `save_classifier` wrote."""
    model = Classifier(backbone)
    model.load_state_dict(load_file(path))
    return model


def _apply(
    function: Callable[[Tensor], Tensor], images: Images, rows: NDArray[np.intp] | None = None
) -> Tensor:
    """`function` of all images or those at `rows`, batch by batch."""
    chosen = np.arange(len(images)) if rows is None else rows
    size = 8 if choose_device().type == "cpu" else 64  # small batches stay in a CPU's cache
    return torch.cat(
        list(
            in_batches(lambda part: function(torch.from_numpy(images[chosen[part]])), len(chosen), size=size)
        )
    )


@torch.inference_mode()
def extract_features(
    model: Classifier, images: Images, rows: NDArray[np.intp] | None = None
) -> NDArray[np.float32]:
    """Pooled features, (images, features), of all images or those at `rows`."""
    return _apply(lambda batch: model.pool(model.maps(batch)).cpu(), images, rows).numpy()


@torch.inference_mode()
def predict(model: Classifier, images: Images, rows: NDArray[np.intp] | None = None) -> NDArray[np.float64]:
    """Scores between 0 and 1 for all images or those at `rows`."""
    return _apply(model, images, rows).cpu().double().sigmoid().numpy()


def activation_maps(
    model: Classifier, images: Images, heads: NDArray[np.float32] | None = None
) -> NDArray[np.float32]:
    """How much each region raises (+) or lowers (-) the logit: (images, rows, columns).

    This is Grad-CAM without its final cut at zero, which for a ResNet is the classic class-activation
    map. `heads` (images, features) gives each image a linear head of its own in place of the model's.
    """
    with torch.no_grad():
        maps = _apply(model.maps, images)
    maps.requires_grad_()
    weights = model.head.weight.detach() if heads is None else torch.from_numpy(heads).to(maps.device)
    (gradient,) = torch.autograd.grad((model.pool(maps) * weights).sum(), maps)
    return (gradient.mean(dim=(2, 3), keepdim=True) * maps.detach()).sum(dim=1).cpu().numpy()
