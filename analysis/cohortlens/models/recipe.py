"""The networks on offer and the settings of their training. Importing this does not load torch."""

from dataclasses import dataclass
from typing import Literal

from cohortlens.errors import InputError

Backbone = Literal["resnet18", "resnet50", "resnet152", "densenet121", "mobilenetv3"]

TIMM_NAMES: dict[Backbone, str] = {
    "resnet18": "resnet18.tv_in1k",
    "resnet50": "resnet50.a1_in1k",
    "resnet152": "resnet152.tv_in1k",
    "densenet121": "densenet121.tv_in1k",
    "mobilenetv3": "mobilenetv3_small_100.lamb_in1k",
}
BACKBONE_TITLES: dict[Backbone, str] = {
    "resnet18": "ResNet-18",
    "resnet50": "ResNet-50",
    "resnet152": "ResNet-152",
    "densenet121": "DenseNet-121",
    "mobilenetv3": "MobileNetV3-Small",
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How an image classifier is fine-tuned. But for the backbone, the defaults are Chen et al.'s (2021).

    `weights` is a safetensors file for the backbone, used in place of the ImageNet download.
    `rotation` is the largest turn in degrees, either way.
    """

    backbone: Backbone = "resnet18"
    weights: str | None = None
    epochs: int = 100
    patience: int = 15
    batch_size: int = 32
    learning_rate: float = 0.001
    rotation: float = 180.0
    flips: bool = True

    def __post_init__(self) -> None:
        if self.backbone not in TIMM_NAMES:
            raise InputError(f"There is no backbone {self.backbone!r}. Choose from: {', '.join(TIMM_NAMES)}.")
        if min(self.epochs, self.patience) < 1 or self.batch_size < 4 or not self.learning_rate > 0:
            raise InputError(
                "Epochs and patience must be at least 1, the batch size at least 4, "
                "and the learning rate above 0."
            )
