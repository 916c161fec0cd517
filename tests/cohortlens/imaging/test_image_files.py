"""Each kind of file gives its right value, or its reason for exclusion."""

import struct

import imagecodecs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageCms
from pydicom import uid
from pydicom.encaps import encapsulate

from cohortlens.imaging.counting import count_codes
from cohortlens.imaging.decode import read_gray, read_rgb
from cohortlens.imaging.equalisation import is_equalised
from cohortlens.imaging.gray import to_gray
from cohortlens.imaging.measure import measure_file
from cohortlens.imaging.picture import Picture

RNG = np.random.default_rng(0)
GRAY = RNG.integers(0, 200, (24, 32), np.uint8)
DEEP = RNG.integers(0, 4000, (24, 32), np.uint16)
ORANGE = np.full((32, 32, 3), (200, 100, 40), np.uint8)
ORANGE[:16] = (120, 50, 20)


def as_in_the_paper(stored, *, inverted=False, padding=None):
    values = stored.astype(float)
    real = values != padding
    if inverted and real.any():
        values = values[real].max() - values
    values = np.where(real, np.maximum(values, 0), 0)
    return np.floor(values / (values.max() or 1) * 255).astype(np.uint8)


def assert_counted_as(path, expected):
    counts = np.frombuffer(measure_file(path, "xray").counts, np.uint32)
    assert counts.tolist() == np.bincount(expected.ravel(), minlength=256).tolist()
    assert np.array_equal(read_gray(path), expected)


@given(
    arrays(st.sampled_from([np.uint8, np.int8, np.uint16, np.int16, np.int32]), (5, 4)),
    st.booleans(),
    st.sampled_from([None, 0, 1]),
)
def test_mapping_counts_equals_converting_every_pixel(stored, inverted, padding):
    limits = None if padding is None else (padding, padding)
    gray = to_gray(Picture(pixels=stored, scaled=True, inverted=inverted, padding=limits))
    expected = as_in_the_paper(stored, inverted=inverted, padding=padding)
    assert np.array_equal(gray.pixels(), expected)
    assert np.array_equal(gray.counts(), np.bincount(expected.ravel(), minlength=256))


@pytest.mark.parametrize("device", [None, "cpu"])
@pytest.mark.parametrize(("dtype", "shape"), [("u1", (1030, 1024)), ("u1", (1030, 1025)), ("u2", (50, 70))])
def test_every_way_of_counting_agrees_with_numpy(device, dtype, shape):
    codes = RNG.integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    assert np.array_equal(
        count_codes(codes, device), np.bincount(codes.ravel(), minlength=256**codes.itemsize)
    )


def test_counts_stay_exact_past_the_precision_of_float32():
    assert count_codes(np.full((4099, 4101), 7, np.uint8))[7] == 4099 * 4101


def test_public_dicom_files_give_the_reference_counts(real_data):
    reference = pd.read_csv(real_data / "reference/dicom-counts.csv", index_col="image")
    for name, expected in reference.iterrows():
        counts = np.frombuffer(measure_file(real_data / "xray/dicom" / name, "xray").counts, np.uint32)
        moved = np.abs(counts - expected.to_numpy()).sum() / 2 / expected.sum()
        assert moved <= (0.03 if name in ("RG3_JPLY", "RG1_J2KI.dcm") else 0), name
    assert "a CT image" in measure_file(real_data / "xray/dicom/CT_small.dcm", "xray").reason


def test_dicom_ignores_window_and_rescale(write_dicom):
    path = write_dicom(DEEP, WindowCenter=100, WindowWidth=10, RescaleSlope=2, RescaleIntercept=-1000)
    assert_counted_as(path, as_in_the_paper(DEEP))


def test_monochrome1_is_inverted_and_8_bit_dicom_is_scaled(write_dicom):
    assert_counted_as(write_dicom(DEEP, photometric="MONOCHROME1"), as_in_the_paper(DEEP, inverted=True))
    assert_counted_as(write_dicom(GRAY), as_in_the_paper(GRAY))


def test_signed_pixels_are_clipped_below_zero(write_dicom):
    signed = DEEP.astype(np.int16) - 2000
    assert_counted_as(write_dicom(signed), as_in_the_paper(signed))
    twelve_bits = write_dicom(signed & 0xFFF, BitsStored=12, HighBit=11)
    assert_counted_as(twelve_bits, as_in_the_paper(signed))


def test_overlay_bits_are_not_pixel_values(write_dicom):
    assert_counted_as(write_dicom(DEEP | (DEEP % 2 << 15), BitsStored=12, HighBit=11), as_in_the_paper(DEEP))


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
@pytest.mark.parametrize(("dtype", "padding"), [(np.uint16, 60000), (np.int16, -2000)])
def test_padding_is_black_and_no_part_of_the_maximum(write_dicom, photometric, dtype, padding):
    padded = DEEP.astype(dtype)
    padded[:5] = padding
    expected = as_in_the_paper(padded, inverted=photometric == "MONOCHROME1", padding=padding)
    assert_counted_as(write_dicom(padded, photometric=photometric, PixelPaddingValue=padding), expected)


def test_a_range_of_padding(write_dicom):
    path = write_dicom(DEEP, PixelPaddingValue=4000, PixelPaddingRangeLimit=3000)
    assert_counted_as(path, as_in_the_paper(np.where(DEEP >= 3000, 0, DEEP)))


def test_big_endian_dicom(write_dicom):
    def swap(dataset):
        dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRBigEndian
        dataset.PixelData = DEEP.astype(">u2").tobytes()

    assert_counted_as(write_dicom(DEEP, encode=swap), as_in_the_paper(DEEP))


def compressed(syntax, frame, photometric=None):
    def encode(dataset):
        dataset.file_meta.TransferSyntaxUID = syntax
        dataset.PixelData = encapsulate([bytes(frame)])
        dataset["PixelData"].VR = "OB"
        dataset.PhotometricInterpretation = photometric or dataset.PhotometricInterpretation

    return encode


def test_signed_jpeg_2000(write_dicom):
    signed = DEEP.astype(np.int16) - 2000
    frame = imagecodecs.jpeg2k_encode(signed, codecformat="J2K")
    assert_counted_as(
        write_dicom(signed, encode=compressed(uid.JPEG2000Lossless, frame)), as_in_the_paper(signed)
    )


@pytest.mark.parametrize(
    "encode",
    [
        None,
        compressed(
            uid.JPEGBaseline8Bit, imagecodecs.jpeg8_encode(ORANGE, 100, subsampling="422"), "YBR_FULL_422"
        ),
        compressed(
            uid.JPEGBaseline8Bit,
            imagecodecs.jpeg8_encode(ORANGE, 100, outcolorspace="RGB", subsampling="444"),
        ),
        compressed(uid.JPEG2000Lossless, imagecodecs.jpeg2k_encode(ORANGE, codecformat="J2K"), "YBR_RCT"),
        compressed(uid.JPEGLSLossless, imagecodecs.jpegls_encode(ORANGE)),
    ],
)
def test_colour_dicom(write_dicom, encode):
    path = write_dicom(ORANGE, photometric="RGB", Modality="OP", encode=encode)
    assert np.abs(read_rgb(path).astype(int) - ORANGE).max() <= 2


def test_uncompressed_ybr_and_planar_dicom(write_dicom):
    ybr = np.asarray(Image.fromarray(ORANGE).convert("YCbCr"))
    assert np.abs(read_rgb(write_dicom(ybr, photometric="YBR_FULL")).astype(int) - ORANGE).max() <= 3
    planes = write_dicom(
        ORANGE, photometric="RGB", PlanarConfiguration=1, PixelData=np.moveaxis(ORANGE, 2, 0).tobytes()
    )
    assert np.array_equal(read_rgb(planes), ORANGE)


def test_gray_saved_as_colour_dicom(write_dicom):
    assert_counted_as(write_dicom(np.dstack([GRAY] * 3), photometric="RGB"), as_in_the_paper(GRAY))


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.bmp"])
@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_8_bit_files_are_counted_as_they_are(tmp_path, name, mode):
    Image.fromarray(GRAY).convert(mode).save(tmp_path / name)
    assert_counted_as(tmp_path / name, GRAY)


def test_palette_and_alpha_png(tmp_path):
    indexed = Image.fromarray(255 - GRAY)
    indexed.putpalette(np.repeat(np.arange(255, -1, -1, np.uint8), 3).tobytes())
    indexed.save(tmp_path / "palette.png", transparency=3)
    Image.fromarray(np.dstack([GRAY, GRAY[::-1]])).save(tmp_path / "alpha.png")
    assert_counted_as(tmp_path / "palette.png", GRAY)
    assert_counted_as(tmp_path / "alpha.png", GRAY)


@pytest.mark.parametrize("encode", [imagecodecs.png_encode, imagecodecs.tiff_encode])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_16_bit_files_are_scaled_not_clipped(tmp_path, encode, channels):
    (tmp_path / "deep").write_bytes(encode(np.dstack([DEEP] * channels).squeeze()))
    assert_counted_as(tmp_path / "deep", as_in_the_paper(DEEP))


def test_16_bit_png_with_alpha_big_endian_tiff_and_float_tiff(tmp_path):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(np.dstack([DEEP, DEEP[::-1]])))
    Image.fromarray(DEEP.astype(">u2")).save(tmp_path / "b.tif")
    Image.fromarray(DEEP.astype(np.float32)).save(tmp_path / "c.tif")
    for name in ("a.png", "b.tif", "c.tif"):
        assert_counted_as(tmp_path / name, as_in_the_paper(DEEP))


def test_16_bit_colour_keeps_its_brightness(tmp_path):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(ORANGE.astype(np.uint16) * 257))
    assert np.array_equal(read_rgb(tmp_path / "a.png"), ORANGE)


def test_a_transparent_surround_is_black(tmp_path):
    rgba = np.dstack([ORANGE, np.full((32, 32), 255, np.uint8)])
    rgba[:4] = (255, 255, 255, 0)
    Image.fromarray(rgba).save(tmp_path / "a.png")
    rgb = read_rgb(tmp_path / "a.png")
    assert not rgb[:4].any() and np.array_equal(rgb[4:], ORANGE[4:])


def test_gray_jpeg_equals_pillows_decoding(tmp_path):
    Image.fromarray(GRAY).save(tmp_path / "a.jpg")
    assert_counted_as(tmp_path / "a.jpg", np.asarray(Image.open(tmp_path / "a.jpg")))


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
def test_exif_rotation_is_applied(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(GRAY).save(tmp_path / name, exif=exif, quality=100)
    assert np.abs(read_gray(tmp_path / name).astype(int) - np.rot90(GRAY, -1)).max() <= 2


@pytest.mark.parametrize("orientation", range(1, 9))
def test_16_bit_colour_turns_as_8_bit_colour_does(tmp_path, orientation):
    import tifffile

    rgb = np.dstack([GRAY, GRAY[::-1], GRAY // 2])
    tags = [(0x0112, "H", 1, orientation)]
    tifffile.imwrite(tmp_path / "8.tif", rgb, extratags=tags)
    tifffile.imwrite(tmp_path / "16.tif", rgb.astype(np.uint16) * 257, extratags=tags)
    assert np.array_equal(read_rgb(tmp_path / "16.tif"), read_rgb(tmp_path / "8.tif"))


def test_an_embedded_profile_is_converted_to_srgb(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_and_blue_swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    Image.fromarray(ORANGE).save(tmp_path / "a.png", icc_profile=red_and_blue_swapped)
    assert np.abs(read_rgb(tmp_path / "a.png").astype(int) - ORANGE[..., ::-1]).max() <= 1


def test_a_jpeg_with_a_preview_is_one_image(tmp_path):
    image = Image.fromarray(ORANGE)
    image.save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[image.resize((8, 8))])
    assert measure_file(tmp_path / "a.jpg", "rop").reason == ""


def test_a_reduced_jpeg_keeps_its_shape_and_enough_pixels(tmp_path):
    Image.fromarray(ORANGE).resize((1200, 800)).save(tmp_path / "a.jpg")
    assert read_rgb(tmp_path / "a.jpg", at_least=150).shape == (200, 300, 3)


def test_copies_share_a_digest_across_formats_and_headers(tmp_path, write_dicom):
    Image.fromarray(DEEP).save(tmp_path / "a.png")
    paths = [tmp_path / "a.png", write_dicom(DEEP, "b", PatientID="1"), write_dicom(DEEP[::-1].copy(), "c")]
    first, second, third = (measure_file(path, "xray").digest for path in paths)
    assert first == second != third


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "a.dcm"])
def test_a_truncated_file_is_excluded(tmp_path, write_dicom, name):
    path = tmp_path / name
    write_dicom(DEEP, name) if name == "a.dcm" else Image.fromarray(GRAY).save(path)
    path.write_bytes(path.read_bytes()[:-120])
    assert measure_file(path, "xray").reason.startswith("Truncated")


def test_other_reasons_for_exclusion(tmp_path, write_dicom):
    gray, colour = Image.fromarray(GRAY), Image.fromarray(ORANGE)
    gray.save(tmp_path / "pages.tif", save_all=True, append_images=[gray])
    gray.convert("RGB").save(tmp_path / "gray.jpg")
    colour.save(tmp_path / "colour.png")
    Image.new("L", (9, 9), 80).save(tmp_path / "blank.png")
    (tmp_path / "empty.png").touch()
    (tmp_path / "text.png").write_text("<html>")
    write_dicom(np.stack([DEEP, DEEP]), "frames")
    write_dicom(DEEP, "mr", Modality="MR")
    write_dicom(DEEP, "radiograph")
    write_dicom(DEEP, "huge", Rows=60000, Columns=60000)
    gray.save(tmp_path / "huge.bmp")
    with (tmp_path / "huge.bmp").open("r+b") as file:
        file.seek(18)
        file.write(struct.pack("<ii", 90000, 90000))
    expected = {
        ("pages.tif", "xray"): "Multi-frame",
        ("frames", "xray"): "Multi-frame",
        ("blank.png", "xray"): "Blank",
        ("blank.png", "rop"): "Blank",
        ("empty.png", "xray"): "Empty file",
        ("text.png", "xray"): "Not an image",
        ("absent.png", "xray"): "File not found",
        ("colour.png", "xray"): "Wrong kind",
        ("mr", "xray"): "Wrong kind",
        ("gray.jpg", "rop"): "Wrong kind",
        ("radiograph", "rop"): "Wrong kind",
        ("huge", "xray"): "Too large",
        ("huge.bmp", "xray"): "Too large",
    }
    reasons = {
        (name, kind): measure_file(tmp_path / name, kind).reason.split(":")[0] for name, kind in expected
    }
    assert reasons == expected


def test_equalised_x_rays_are_told_from_real_ones(real_data):
    import cv2

    def verdict(images):
        counts = np.array([np.bincount(image.ravel(), minlength=256) for image in images])
        return is_equalised(counts, np.arange(len(counts)))

    for folder in ("nih", "guangzhou"):
        images = [
            read_gray(path) for path in sorted((real_data / "xray" / folder / "images").iterdir())[::20]
        ]
        published = [
            cv2.resize(cv2.equalizeHist(image), (160, 160), interpolation=cv2.INTER_AREA) for image in images
        ]
        assert not verdict(images)
        assert verdict([imagecodecs.jpeg8_decode(imagecodecs.jpeg8_encode(image, 75)) for image in published])
