"""The two small U-Nets that find the vessels and the optic disc."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclass(frozen=True)
class Design:
    """A network's name, the side of the field it sees in px, and its channels at each level."""

    name: str
    size: int
    widths: tuple[int, ...]


# Vessels need detail and little context; the disc needs the whole field and little detail.
VESSELS = Design("vessels", 448, (16, 24, 32, 48))
DISC = Design("disc", 160, (16, 24, 32, 48, 64))


class UNet(nn.Module):
    """Map (n, 4, h, w) images in 0-1 (red, green, blue, field mask) to (n, 1, h, w) logits.

    No convolution runs at full resolution: the first halves it, and the last predicts each
    2x2 block at once.
    """

    def __init__(self, design: Design) -> None:
        super().__init__()
        widths = design.widths
        self.down = nn.ModuleList(
            nn.Sequential(_layer(before, after, size=4, stride=2), _layer(after, after))
            for before, after in pairwise((4, *widths))
        )
        rising = list(pairwise(reversed(widths)))
        self.narrow = nn.ModuleList(nn.Conv2d(before, after, 1) for before, after in rising)
        self.up = nn.ModuleList(_layer(after, after) for _, after in rising)
        self.head = nn.Conv2d(widths[0], 4, 3, padding=1)

    def forward(self, images: Tensor) -> Tensor:
        features = local_contrast(images).contiguous(memory_format=torch.channels_last)
        skips = []
        for level in self.down:
            features = level(features)
            skips.append(features)
        for narrow, level, skip in zip(self.narrow, self.up, reversed(skips[:-1]), strict=True):
            features = level(skip + functional.interpolate(narrow(features), scale_factor=2.0))
        return functional.pixel_shuffle(self.head(features), 2)


def local_contrast(images: Tensor) -> Tensor:
    """Replace each colour by its log ratio to its surroundings within the field.

    Pigment, exposure and white balance scale a whole neighbourhood, so they largely cancel and
    dark and light fundi look alike to the network.
    """
    colour, field = images[:, :3], images[:, 3:]
    coarse = functional.avg_pool2d(torch.cat([colour * field, field], dim=1), 8)
    coarse = functional.avg_pool2d(coarse, 7, stride=1, padding=3)
    mean = coarse[:, :3] / coarse[:, 3:].clamp(min=1e-3)
    # The offset keeps noise in a nearly black channel from being magnified.
    surroundings = functional.interpolate(mean + 0.03, scale_factor=8.0, mode="bilinear")
    contrast = 6 * torch.log((colour + 0.03) / surroundings)
    return torch.cat([functional.softsign(contrast / 3) * 3 * field, field], dim=1)


def _layer(before: int, after: int, *, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(before, after, size, stride=stride, padding=1, bias=False),
        nn.BatchNorm2d(after),
        nn.ReLU(inplace=True),
    )
