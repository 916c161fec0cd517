"""Training images a second: CohortLens's fine-tuning against the plain recipe, on the same photographs.

The plain recipe is float32 on three channels, with decoding, CLAHE, SciPy's Wiener filter and torchvision's
augmentation for every image in every epoch. CohortLens's time for preprocessing once is spread over the
16 epochs that the shortest run with the paper's patience takes.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from PIL import Image
from scipy.signal import wiener
from skimage.data import retina
from torchvision.transforms import v2

from cohortlens.imaging.decode import read_rgb
from cohortlens.models.classifier import Classifier
from cohortlens.models.device import choose_device, has_bfloat16
from cohortlens.models.fine_tuning import fine_tune
from cohortlens.models.recipe import TIMM_NAMES, Recipe
from cohortlens.transfer.preprocessing import SIDE, prepare_photograph

BATCH, EPOCHS, SHORTEST_RUN = 32, 3, 16
LABELS = np.arange(BATCH) % 2 == 0


def plain(paths: list[Path], tick: Callable[[], None]) -> None:
    device = choose_device()
    model = timm.create_model(TIMM_NAMES["resnet18"], num_classes=2).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9)
    augment = v2.Compose(
        [v2.RandomRotation(180), v2.RandomHorizontalFlip(), v2.RandomVerticalFlip(), v2.ColorJitter(0.2, 0.2)]
    )

    def load(path: Path) -> torch.Tensor:
        lab = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2LAB)
        lab[..., 0] = cv2.createCLAHE(2.0, (8, 8)).apply(lab[..., 0])
        green = cv2.cvtColor(lab, cv2.COLOR_LAB2BGR)[..., 1].astype(float)
        with warnings.catch_warnings(action="ignore"):  # it divides by zero on the black border
            small = cv2.resize(np.nan_to_num(wiener(green, 3)), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        return augment(torch.from_numpy(small / 255).float().expand(3, -1, -1))

    for _ in range(EPOCHS):
        outputs = model(torch.stack([load(path) for path in paths]).to(device))
        loss = torch.nn.functional.cross_entropy(outputs, torch.from_numpy(LABELS).long().to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        loss.item()
        tick()


def epoch_seconds(run: Callable[[Callable[[], None]], object], clock: Callable[[], float]) -> float:
    """The quickest epoch after the first, which warms up."""
    ends: list[float] = []
    run(lambda: ends.append(clock()))
    return float(np.diff(ends).min())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, nargs="?", help="holds rop/retcam and rop/neo (default: generated images)"
    )
    parser.add_argument("--cpu-time", action="store_true", help="count CPU time, on a machine that is busy")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        paths = real_photographs(arguments.data) if arguments.data else generated_photographs(Path(folder))
        compare(paths, time.process_time if arguments.cpu_time else time.perf_counter)


def real_photographs(data: Path) -> list[Path]:
    cameras = (sorted((data / "rop" / camera).rglob("*.jpg")) for camera in ("retcam", "neo"))
    return [path for paths in cameras for path in paths[: BATCH // 2]]


def generated_photographs(folder: Path) -> list[Path]:
    """Turned copies of scikit-image's retina, at a camera's full size of 1600 x 1200 pixels."""
    picture, paths = Image.fromarray(retina()), [folder / f"{index}.jpg" for index in range(BATCH)]
    for index, path in enumerate(paths):
        picture.rotate(11 * index).resize((1600, 1200)).save(path, quality=90)
    return paths


def compare(paths: list[Path], clock: Callable[[], float]) -> None:
    start = clock()
    images = np.stack([prepare_photograph(read_rgb(path, at_least=2 * SIDE)) for path in paths])
    once = clock() - start
    ours = once / SHORTEST_RUN + epoch_seconds(
        lambda tick: fine_tune(
            Classifier("resnet18"),
            images,
            LABELS,
            training=np.arange(BATCH),
            recipe=Recipe(epochs=EPOCHS),
            on_epoch=lambda _: tick(),
        ),
        clock,
    )
    theirs = epoch_seconds(lambda tick: plain(paths, tick), clock)
    device = choose_device()
    print(
        f"ResNet-18, batch {BATCH}, on {device.type} in "
        f"{'bfloat16' if has_bfloat16(device) else 'float32 (no bfloat16 here)'}"
    )
    print(
        f"CohortLens {BATCH / ours:.1f} images/s, plain {BATCH / theirs:.1f}: {theirs / ours:.2f} times as "
        "many"
    )


if __name__ == "__main__":
    main()
