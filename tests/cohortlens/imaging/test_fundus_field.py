import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cohortlens.errors import UnusableImage
from cohortlens.imaging.fundus.field import crop_to_field, field_mask, find_field

ORANGE, VERY_DARK = (170, 85, 30), (34, 18, 12)


def photograph(width=640, height=480, radius=220, centre=None, colour=ORANGE, surround=0, noise=0):
    """A vignetted disc of colour, and the true field."""
    x, y = centre or (width / 2, height / 2)
    distance = np.hypot(*np.meshgrid(np.arange(width) + 0.5 - x, np.arange(height) + 0.5 - y)) / radius
    inside = distance <= 1
    pixels = np.where(inside[..., None], np.multiply.outer(1 - 0.45 * distance**2, colour), surround)
    pixels += np.random.default_rng(0).normal(0, noise, pixels.shape)
    return pixels.clip(0, 255).astype(np.uint8), inside


def assert_found(rgb, truth):
    field = find_field(rgb)
    found = field_mask(field, 200)
    wanted = crop_to_field(truth.astype(np.uint8) * 255, field, 200) > 127
    assert (found & wanted).sum() / (found | wanted).sum() > 0.97
    # Nothing of the field lies outside the square.
    assert wanted.sum() * (field.side * rgb.shape[1] / 200) ** 2 == pytest.approx(truth.sum(), rel=0.02)
    return field


@given(
    radius=st.integers(90, 185),
    shift=st.tuples(st.integers(-15, 15), st.integers(-15, 15)),
    colour=st.sampled_from([ORANGE, VERY_DARK]),
)
def test_whole_and_clipped_circles_are_found_in_dark_and_light_eyes(radius, shift, colour):
    rgb, truth = photograph(320, 240, radius, (160 + shift[0], 120 + shift[1]), colour)
    assert_found(rgb, truth)


@pytest.mark.parametrize(
    ("surround", "noise"), [(30, 0), (128, 0), (255, 0), (10, 5), (60, 10), ((4, 8, 24), 0), ((18, 6, 4), 1)]
)
def test_gray_tinted_and_noisy_surrounds(surround, noise):
    field = assert_found(*photograph(surround=surround, noise=noise))
    assert field.side * 640 == pytest.approx(440, abs=5)


def test_a_notch_and_burned_in_text_are_not_retina():
    rgb, truth = photograph()
    cv2.rectangle(rgb, (465, 60), (505, 100), ORANGE, -1)
    cv2.rectangle(rgb, (0, 0), (90, 40), (255, 255, 255), -1)
    cv2.putText(rgb, "OD 2027-01-04", (5, 420), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (255, 255, 255), 3)
    assert_found(rgb, truth)


def test_lettering_in_a_corner_does_not_hide_a_dark_eye():
    rgb, truth = photograph(colour=VERY_DARK)
    rgb[:20, :60] = np.linspace(0, 255, 6).repeat(3)[np.arange(60) % 18, None]
    assert_found(rgb, truth)


def test_a_black_frame_on_a_white_page():
    rgb, truth = photograph()
    margins = ((30, 30), (50, 50))
    assert_found(np.pad(rgb, (*margins, (0, 0)), constant_values=255), np.pad(truth, margins))


def test_a_banner_that_touches_the_field():
    rgb, truth = photograph(radius=290)
    margins = ((0, 40), (0, 0))
    assert_found(np.pad(rgb, (*margins, (0, 0)), constant_values=200), np.pad(truth, margins))


def test_a_stretched_field_is_kept_whole():
    rgb, truth = photograph()
    assert_found(cv2.resize(rgb, (480, 480)), cv2.resize(truth.astype(np.uint8), (480, 480)) > 0)


@pytest.mark.parametrize("colour", [ORANGE, VERY_DARK])
def test_a_crop_inside_the_field_is_all_retina(colour):
    rgb, truth = photograph(colour=colour)
    assert_found(rgb[100:380, 180:460], truth[100:380, 180:460])


@pytest.mark.parametrize(
    ("rgb", "reason"),
    [
        (np.zeros((300, 300, 3), np.uint8), "blank"),
        (np.full((300, 300, 3), 255, np.uint8), "blank"),
        (photograph(radius=20)[0], "too small"),
        (np.zeros((40, 4000, 3), np.uint8), "4000x40"),
    ],
)
def test_pictures_without_a_field_are_refused(rgb, reason):
    with pytest.raises(UnusableImage, match=reason):
        find_field(rgb)
