"""Find the camera's circular field in a photograph and crop to its square."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from cohortlens.errors import UnusableImage

SEARCH_SIZE = 448
SMALLEST_FIELD = 128
_CIRCLE_TRIALS = 200
_DARK = 64
# A corner that varies by more gray levels than this, once smoothed, holds text or the rim.
_LETTERING = 10


@dataclass(frozen=True)
class Field:
    """The part of a photograph that shows the retina.

    `left`, `top` and `side` give the square around the field as shares of the photograph's
    width, so they hold at any resolution. The square may reach past the edges. `outline` is
    the lit area's convex polygon, (points, 2), as shares of that square.
    """

    left: float
    top: float
    side: float
    outline: NDArray[np.float64]
    circular: bool


def find_field(rgb: NDArray[np.uint8]) -> Field:
    """Locate the field in an (h, w, 3) photograph, or raise `UnusableImage`."""
    height, width = rgb.shape[:2]
    if min(height, width) < SMALLEST_FIELD:
        raise UnusableImage(
            f"Too small: the photograph is {width}x{height} px; {SMALLEST_FIELD} px a side is the least."
        )
    small = resize(rgb, *_fit_within(width, height, SEARCH_SIZE))
    contour = _largest_contour(_lit_pixels(small))
    circle = _fit_circle(contour, small.shape[1], small.shape[0])
    hull = cv2.convexHull(contour.astype(np.float32))[:, 0].astype(np.float64) + 0.5
    if circle is None:
        low, high = hull.min(axis=0) - 0.5, hull.max(axis=0) + 0.5
        centre, side = (low + high) / 2, float((high - low).max())
    else:
        centre, side = circle[:2] + 0.5, 2 * float(circle[2]) + 1
    corner = centre - side / 2
    unit = small.shape[1]
    if side / unit * width < SMALLEST_FIELD * 0.75:
        raise UnusableImage("No camera field was found: the lit area is too small.")
    return Field(
        left=float(corner[0] / unit),
        top=float(corner[1] / unit),
        side=side / unit,
        outline=(hull - corner) / side,
        circular=circle is not None,
    )


def crop_to_field(image: NDArray[np.uint8], field: Field, size: int) -> NDArray[np.uint8]:
    """Cut the field's square out of a photograph or its mask, at `size` px, padded with black."""
    height, width = image.shape[:2]
    zoom = size / (field.side * width)
    scaled = resize(image, max(1, round(width * zoom)), max(1, round(height * zoom)))
    left, top = (round(edge * size / field.side) for edge in (field.left, field.top))
    shift = np.array([[1, 0, -left], [0, 1, -top]], np.float64)
    return np.asarray(cv2.warpAffine(scaled, shift, (size, size), flags=cv2.INTER_NEAREST), np.uint8)


def field_mask(field: Field, size: int) -> NDArray[np.bool_]:
    """Mark the pixels of the field's square that show the retina.

    The outline removes what the sensor clipped; the circle removes orientation notches and
    text that touches the rim.
    """
    canvas = np.zeros((size, size), np.uint8)
    cv2.fillConvexPoly(canvas, np.round(field.outline * size - 0.5).astype(np.int32), (1,))
    inside = canvas.astype(bool)
    if field.circular:
        squared = (np.arange(size, dtype=np.float32) + 0.5 - size / 2) ** 2
        inside &= squared[:, None] + squared[None, :] <= (size / 2) ** 2
    return inside


def resize(image: NDArray[np.uint8], width: int, height: int) -> NDArray[np.uint8]:
    """Resize by area averaging when shrinking, so that colours keep their mean."""
    method = cv2.INTER_AREA if width < image.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, (width, height), interpolation=method), dtype=np.uint8)


def _fit_within(width: int, height: int, longest: int) -> tuple[int, int]:
    zoom = min(1.0, longest / max(width, height))
    return max(1, round(width * zoom)), max(1, round(height * zoom))


def _lit_pixels(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Mark what differs from the surround, whose colour and noise are read off the corners.

    Corners may differ, as with a label or a banner, and each then counts as a surround.
    """
    smooth = np.asarray(cv2.medianBlur(rgb, 5), dtype=np.uint8)
    reach = max(2, min(rgb.shape[:2]) // 40)
    ends = (slice(None, reach), slice(-reach, None))
    # Black is never retina, which also handles a black surround set on a white page.
    lit = _distance(smooth, np.zeros(3)) > 4
    tried: list[NDArray[np.float64]] = []
    for corner in (smooth[y, x].reshape(-1, 3) for y in ends for x in ends):
        colour = np.median(corner, axis=0)
        noise = float(np.median(np.abs(corner - colour).max(axis=1)))
        if noise > _LETTERING or any(np.abs(colour - other).max() <= 2 for other in tried):
            continue
        tried.append(colour)
        distance, floor = _distance(smooth, colour), 3 + 2 * noise
        differs = distance > floor
        if not _is_surround(colour, distance, floor):
            continue
        # Glow and JPEG ringing around the rim grow with the field's brightness.
        glow = 0.1 * float(np.median(distance[differs][::7])) if differs.any() else 0
        lit &= distance > max(floor, glow if colour.max() < _DARK else 0)
    opened = cv2.morphologyEx(lit.astype(np.uint8), cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    return np.asarray(opened, dtype=np.uint8)


def _is_surround(colour: NDArray[np.float64], distance: NDArray[np.uint8], floor: float) -> bool:
    """A tinted corner is retina, unless its colour covers a wide area and then ends abruptly."""
    if np.ptp(colour) <= 8 + 0.06 * colour.max():
        return True
    same = np.mean(distance <= floor)
    return bool(same > 0.05 and np.mean(distance <= 2 * floor) < 1.25 * same)


def _distance(rgb: NDArray[np.uint8], colour: NDArray[np.float64]) -> NDArray[np.uint8]:
    """How far each pixel is from a colour, in the channel where it is furthest."""
    red, green, blue = (np.abs(rgb[..., k].astype(np.int16) - round(colour[k])) for k in range(3))
    return np.asarray(np.maximum(np.maximum(red, green), blue), np.uint8)


def _largest_contour(lit: NDArray[np.uint8]) -> NDArray[np.float64]:
    contours, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not contours:
        raise UnusableImage("No camera field was found: the photograph is blank.")
    return np.asarray(max(contours, key=cv2.contourArea)[:, 0], dtype=np.float64)


def _fit_circle(contour: NDArray[np.float64], width: int, height: int) -> NDArray[np.float64] | None:
    """Return (x, y, radius) of the circle that most of the rim lies on, if there is one.

    Random sample consensus ignores clipped edges, notches and shadows on the rim.
    """
    off_border = (contour > 0).all(axis=1) & (contour < (width - 1, height - 1)).all(axis=1)
    rim = contour[off_border][::3]
    if len(rim) < 20:
        return None
    extent = np.ptp(contour, axis=0).max()
    triples = rim[np.random.default_rng(0).integers(len(rim), size=(_CIRCLE_TRIALS, 3))]
    circles = _circles_through(triples)
    off_centre = np.hypot(*(circles[:, :2] - contour.mean(axis=0)).T)
    plausible = (circles[:, 2] > 0.45 * extent) & (circles[:, 2] < 0.75 * extent)
    circles = circles[plausible & (off_centre < 0.3 * extent)]
    if len(circles) == 0:
        return None
    outward = np.hypot(rim[:, 0] - circles[:, :1], rim[:, 1] - circles[:, 1:2]) - circles[:, 2:]
    on_rim = np.abs(outward) < 1.5
    # A shadow pulls the rim inwards, but little lies outside the true circle.
    best = on_rim[np.argmax(on_rim.sum(axis=1) - (outward > 3).sum(axis=1))]
    if best.mean() < 0.2:
        return None
    circle: NDArray[np.float64] = _circles_through(rim[best][None])[0]
    # One side of a stretched, oval field also fits a circle; a true one is met from opposite sides.
    directions = (rim[best] - circle[:2]) / circle[2]
    return circle if np.hypot(*directions.mean(axis=0)) < 0.6 else None


def _circles_through(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Fit (x, y, radius) to each set of (sets, points, 2) by linear least squares."""
    design = np.concatenate([2 * points, np.ones((*points.shape[:2], 1))], axis=2)
    solution = (np.linalg.pinv(design) @ (points**2).sum(axis=2, keepdims=True))[..., 0]
    radius = np.sqrt(np.maximum(solution[:, 2] + (solution[:, :2] ** 2).sum(axis=1), 0))
    return np.column_stack([solution[:, :2], radius])
