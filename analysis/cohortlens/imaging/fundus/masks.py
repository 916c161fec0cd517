"""What was masked in a photograph: the retinal background, storage, and a picture of it."""

import io
import json
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.PngImagePlugin import PngInfo

VESSEL_COLOUR = (0, 200, 255)
DISC_COLOUR = (90, 255, 160)
_SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Masks:
    """Masks over the field's square. `left`, `top` and `side` place that square, as in `Field`."""

    inside: NDArray[np.bool_]
    vessels: NDArray[np.bool_]
    disc: NDArray[np.bool_]
    left: float
    top: float
    side: float

    def background(self, *, grow: int = 0) -> NDArray[np.bool_]:
        """The retina that is clear of vessels, disc and rim (Rajesh et al. 2025).

        `grow` first dilates the vessel and disc masks by that many pixels, or erodes them if negative.
        """
        marked = (self.vessels | self.disc).astype(np.uint8)
        if grow:
            change = cv2.dilate if grow > 0 else cv2.erode
            marked = np.asarray(change(marked, _SQUARE, iterations=abs(grow)), np.uint8)
        margin = max(1, round(4 * len(marked) / 600))
        covered = cv2.dilate(
            marked | ~self.inside,
            _SQUARE,
            iterations=margin,
            borderType=cv2.BORDER_CONSTANT,
            borderValue=(1,),
        )
        return np.asarray(covered == 0)


def encode_masks(masks: Masks) -> bytes:
    """Pack the masks into a PNG whose values are 0 outside, 1 retina, 2 vessel and 3 disc."""
    labels = masks.inside.astype(np.uint8)
    labels[masks.vessels] = 2
    labels[masks.disc] = 3
    image = Image.fromarray(labels)
    image.putpalette([0, 0, 0, 128, 128, 128, *VESSEL_COLOUR, *DISC_COLOUR])
    notes = PngInfo()
    notes.add_text("square", json.dumps([masks.left, masks.top, masks.side]))
    buffer = io.BytesIO()
    image.save(buffer, "PNG", pnginfo=notes, bits=2)
    return buffer.getvalue()


def decode_masks(packed: bytes) -> Masks:
    image = Image.open(io.BytesIO(packed), formats=["PNG"])
    labels = np.asarray(image)
    return Masks(labels > 0, labels == 2, labels == 3, *json.loads(image.info["square"]))


def draw_masks(rgb: NDArray[np.uint8], packed: bytes) -> NDArray[np.uint8]:
    """The photograph, at any size, with vessels and disc tinted and all else that was left out darkened."""
    masks, (height, width) = decode_masks(packed), rgb.shape[:2]
    zoom = masks.side * width / len(masks.inside)
    offset = (zoom - 1) / 2
    place = np.array([[zoom, 0, masks.left * width + offset], [0, zoom, masks.top * width + offset]])

    def cover(mask: NDArray[np.bool_]) -> NDArray[np.float32]:
        return np.asarray(cv2.warpAffine(mask.astype(np.float32), place, (width, height)), np.float32)[
            ..., None
        ]

    picture = rgb * (0.45 + 0.55 * cover(masks.background()))
    for mask, colour, opacity in ((masks.vessels, VESSEL_COLOUR, 0.8), (masks.disc, DISC_COLOUR, 0.6)):
        picture += opacity * cover(mask) * (np.array(colour, np.float32) - picture)
    return np.asarray(picture.round(), np.uint8)
