"""Print the mean Dice of a network on eyes that it was not trained on.

python training/evaluate.py DATA vessels [--weights FILE] [--without SOURCE]

Masks are compared inside the field, at the resolution of the labelled photograph.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from examples import Example, list_examples

from cohortlens.imaging.fundus.colour import rgb_to_lab
from cohortlens.imaging.fundus.field import crop_to_field, field_mask
from cohortlens.imaging.fundus.segment import find_disc, vessel_share

FINDERS = {"vessels": vessel_share, "disc": find_disc}


def score(example: Example, structure: str, weights: Path | None) -> dict[str, str | float]:
    rgb, mask, field = example.read()
    size = round(field.side * rgb.shape[1])
    square, inside = crop_to_field(rgb, field, size), field_mask(field, size)
    truth = (crop_to_field(mask, field, size) > 127) & inside
    found = FINDERS[structure](square, inside, weights=weights) > 0.5
    _, a, b = np.median(rgb_to_lab(torch.tensor(square[inside][::50])).numpy(), axis=1)
    dice = 2 * (found & truth).sum() / (found.sum() + truth.sum())
    return {"folder": example.folder, "dice": dice, "chroma": a + b}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of labelled sets")
    parser.add_argument("structure", choices=FINDERS)
    parser.add_argument("--weights", type=Path, help="by default, the shipped ones")
    parser.add_argument("--without", metavar="SOURCE", help="score all of the source that training left out")
    arguments = parser.parse_args()

    scores = pd.DataFrame(
        score(example, arguments.structure, arguments.weights)
        for example in list_examples(arguments.data, arguments.structure)
        if (example.source == arguments.without if arguments.without else example.held_out)
    )
    # Halves within each set, so that pigment is not confounded with the camera.
    darker = scores["chroma"] < scores.groupby("folder")["chroma"].transform("median")
    for grouping in (
        scores["folder"],
        darker.map({True: "more pigmented half", False: "less pigmented half"}),
    ):
        print(scores["dice"].groupby(grouping).agg(["size", "mean", "min"]).round(3).to_string())
    print(f"all: {scores['dice'].mean():.3f} on {len(scores)} photographs")


if __name__ == "__main__":
    main()
