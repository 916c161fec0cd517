import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import cv2
import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from scipy import ndimage
from skimage import color, data

from cohortlens.errors import InputError, UnusableImage
from cohortlens.imaging.decode import read_rgb
from cohortlens.imaging.fundus.batching import gathering
from cohortlens.imaging.fundus.colour import lab_to_rgb, rgb_to_lab
from cohortlens.imaging.fundus.field import crop_to_field, find_field
from cohortlens.imaging.fundus.gate import failed_checks, rejection_reasons
from cohortlens.imaging.fundus.masks import decode_masks, draw_masks
from cohortlens.imaging.fundus.measure import AT_LEAST, measure_fundus
from cohortlens.imaging.fundus.segment import WEIGHTS
from cohortlens.imaging.fundus.supplied import MaskFiles, match_masks


@pytest.fixture(scope="module")
def retina():
    return np.pad(
        cv2.resize(data.retina(), (520, 520), interpolation=cv2.INTER_AREA), ((0, 0), (90, 70), (0, 0))
    )


def values_of(rgb):
    return pd.Series(asdict(measure_fundus(rgb).values))


def reason_for(rgb):
    return rejection_reasons(values_of(rgb).to_frame().T).astype(object).fillna("")[0]


def exposed(rgb, stops):
    return (255 * ((rgb / 255) ** 2.2 * 2.0**stops).clip(0, 1) ** (1 / 2.2)).round().astype(np.uint8)


def test_lab_matches_scikit_image_and_converts_back():
    pixels = np.random.default_rng(0).integers(0, 256, (2000, 3), dtype=np.uint8)
    lab = rgb_to_lab(torch.from_numpy(pixels)).numpy().T
    np.testing.assert_allclose(lab, color.rgb2lab(pixels), atol=1e-3)
    np.testing.assert_array_equal(lab_to_rgb(lab), pixels)


def test_the_colour_is_the_median_lab_outside_the_dilated_masks(retina):
    measured = measure_fundus(retina)
    masks = decode_masks(measured.masks)
    covered = masks.vessels | masks.disc | ~masks.inside
    background = ~ndimage.binary_dilation(covered, np.ones((3, 3)), round(4 * 448 / 600), border_value=1)
    wanted = np.median(color.rgb2lab(crop_to_field(retina, find_field(retina), 448))[background], axis=0)
    values = measured.values
    assert [values.lab_l, values.lab_a, values.lab_b] == pytest.approx(wanted, abs=0.01)
    assert 0.05 < values.vessel_area < 0.2
    assert 0.005 < values.disc_area < 0.04


def test_the_overlay_lies_on_the_vessels(retina):
    picture = draw_masks(retina, measure_fundus(retina).masks)
    tinted = picture[..., 2].astype(int) - picture[..., 0] > 100
    green = retina[..., 1].astype(float)
    depth = ndimage.gaussian_filter(green, 5) - green
    shifts = [(dy, dx) for dy in (-2, 0, 2) for dx in (-2, 0, 2)]
    assert max(shifts, key=lambda shift: depth[np.roll(tinted, shift, (0, 1))].mean()) == (0, 0)


def test_the_weights_stay_small():
    assert 0 < sum(path.stat().st_size for path in WEIGHTS.iterdir()) <= 5_000_000


def test_colours_match_the_reference(real_data):
    reference = pd.read_csv(real_data / "reference/aptos-rps.csv").dropna(subset="field_a")
    found = pd.DataFrame(
        values_of(read_rgb(real_data / "fundus/aptos" / name, at_least=AT_LEAST))
        for name in reference["image"]
    )
    errors = np.abs(found[["lab_a", "lab_b"]].to_numpy() - reference[["field_a", "field_b"]].to_numpy())
    assert len(errors) == 4
    assert errors.mean() < 0.3
    assert errors.max() < 0.5
    assert rejection_reasons(found).isna().all()


def test_an_eye_has_one_colour_at_640_and_4288_px(real_data):
    for large in sorted((real_data / "fundus/idrid-full-size").glob("*.jpg")):
        small = real_data / "fundus/idrid/images" / large.name
        change = values_of(read_rgb(large, at_least=AT_LEAST)) - values_of(read_rgb(small))
        assert np.hypot(change["lab_a"], change["lab_b"]) < 0.5


def test_most_eyes_with_a_cataract_are_rejected(real_data):
    paths = sorted((real_data / "fundus/odir-hazy/images").glob("*.jpg"))[::3]
    assert np.mean([reason_for(read_rgb(path)) == "" for path in paths]) <= 0.3


def test_a_dark_fundus_is_gradable(retina):
    assert reason_for(retina) == ""
    assert reason_for((retina * [0.25, 0.35, 0.4]).astype(np.uint8)) == ""


def test_bad_photographs_are_rejected_for_their_own_reason(retina):
    lit = retina.max(axis=2, keepdims=True) > 20
    covered = retina.copy()
    covered[:330] = cv2.GaussianBlur(retina, (0, 0), 25)[:330] * lit[:330]
    hazy = ((0.1 * retina + 0.9 * np.array([170, 140, 120])) * lit).astype(np.uint8)
    assert reason_for(cv2.GaussianBlur(retina, (0, 0), 4)) == "Blurred or hazy"
    assert reason_for(hazy) == "Blurred or hazy"
    assert reason_for(covered) == "Partly obscured"
    assert reason_for(exposed(retina, -8.5)) == "Underexposed"
    assert reason_for(exposed(retina, 3)) == "Overexposed"


@pytest.mark.parametrize("name", ["astronaut", "coffee", "chelsea", "immunohistochemistry", "red-free"])
def test_other_pictures_are_rejected(retina, name):
    rgb = retina[..., [1, 1, 1]] if name == "red-free" else getattr(data, name)()
    assert reason_for(np.ascontiguousarray(rgb)) == "Not a colour fundus photograph"


def test_strictness_only_ever_adds_rejections_and_reasons_can_be_checked():
    measures = pd.DataFrame(
        {"vessel_visibility": np.linspace(0, 2, 50), "black_share": np.linspace(1, 0, 50) ** 9}
    )
    rejected = np.array(
        [rejection_reasons(measures, strictness=each).notna() for each in (0, 0.5, 1, 2)], int
    )
    assert not rejected[0].any()
    assert (np.diff(rejected, axis=0) >= 0).all()
    assert (np.diff(rejected.sum(axis=1)) > 0).all()
    assert failed_checks(measures.iloc[0])[0] == "Black part of the field: 100% (at most 40%)"
    with pytest.raises(InputError, match="Strictness"):
        rejection_reasons(measures, strictness=float("nan"))


@pytest.mark.parametrize("frame", ["photograph", "field"])
def test_supplied_masks_replace_the_networks(retina, tmp_path, frame):
    mask = np.zeros(retina.shape[:2], np.uint8)
    cv2.circle(mask, (450, 150), 52, 1, -1)
    if frame == "field":
        # As AutoMorph writes a disc: on its own square crop, in red.
        mask = crop_to_field(mask, find_field(retina), 912)[..., None] * np.array([255, 0, 0], np.uint8)
    Image.fromarray(mask).save(tmp_path / "disc.png")
    masks = decode_masks(measure_fundus(retina, MaskFiles(disc=tmp_path / "disc.png")).masks)
    assert masks.disc.sum() / masks.inside.sum() == pytest.approx(0.04, abs=0.004)
    assert ndimage.center_of_mass(masks.disc) == pytest.approx((129, 311), abs=5)
    assert masks.vessels.any()


@pytest.mark.parametrize(
    ("pixels", "reason"),
    [(np.zeros((100, 300), np.uint8), "300x100"), (np.full((99, 99), 255, np.uint8), "light on black")],
)
def test_a_mask_that_cannot_belong_is_refused(retina, tmp_path, pixels, reason):
    Image.fromarray(pixels).save(tmp_path / "mask.png")
    with pytest.raises(UnusableImage, match=reason) as refusal:
        measure_fundus(retina, MaskFiles(vessels=tmp_path / "mask.png"))
    # Reports print what stands before the colon, and a mask is named after its photograph.
    assert str(refusal.value).partition(":")[0] == "Unusable mask"


def test_masks_are_matched_by_name_and_never_guessed(tmp_path):
    def touch(name):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
        return tmp_path / name

    with pytest.raises(InputError, match="holds no masks"):
        match_masks(tmp_path, ["1.jpg"])
    vessels, disc = touch("M2/binary_vessel/raw_binary/1.png"), touch("M2/optic_disc_cup/raw/b/2.png")
    matched = match_masks(tmp_path, ["images/1.jpg", "a/2.jpg", "b/2.jpg"])
    assert matched == [MaskFiles(vessels=vessels), MaskFiles(), MaskFiles(disc=disc)]
    with pytest.raises(InputError, match="fits both"):
        match_masks(tmp_path, ["a/1.jpg", "b/1.jpg"])
    with pytest.raises(InputError, match="No mask"):
        match_masks(tmp_path, ["3.jpg"])


def test_threads_are_served_in_batches_and_each_gets_its_own_result():
    arrived, sizes = threading.Semaphore(0), []

    def run(batch):
        if not sizes:
            for _ in range(12):
                arrived.acquire()
        sizes.append(len(batch))
        if -1 in batch:
            raise MemoryError
        return [item * 2 for item in batch]

    def work(item):
        arrived.release()
        return call(item)

    call = gathering(run, most=5)
    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(work, range(12))) == list(range(0, 24, 2))
    assert 1 < max(sizes) <= 5
    with pytest.raises(MemoryError):
        call(-1)
    assert call(4) == 8


@pytest.mark.skipif(
    not (torch.cuda.is_available() or torch.backends.mps.is_available()), reason="needs a GPU"
)
def test_a_gpu_measures_what_the_cpu_does(retina, monkeypatch):
    photographs = [exposed(retina, stops) for stops in (-2, -1, 0)] * 3
    with ThreadPoolExecutor(9) as pool:
        on_gpu = pd.DataFrame(pool.map(values_of, photographs))
    monkeypatch.setenv("COHORTLENS_DEVICE", "cpu")
    np.testing.assert_allclose(on_gpu, pd.DataFrame(map(values_of, photographs)), atol=0.05)
