import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from salientshape.errors import PhotoError
from salientshape.images.photos import decode, small_bare_jpeg
from salientshape.processes.chunks import attempt

SCENE = cv2.resize(np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8), (96, 64))


def saved(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def difference(one, other):
    return np.abs(np.asarray(one, float) - np.asarray(other, float)).mean()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(format, orientation):
    image = Image.fromarray(SCENE)
    exif = image.getexif()
    exif[0x0112] = orientation
    expected = ImageOps.exif_transpose(image)
    decoded = decode(saved(Image.fromarray(SCENE), format, exif=exif.tobytes()))
    assert (decoded.width, decoded.height) == expected.size
    assert difference(decoded.photo, expected) < 6


def test_a_large_sideways_jpeg_keeps_its_upright_size():
    exif = Image.Exif()
    exif[0x0112] = 6
    decoded = decode(saved(Image.fromarray(SCENE).resize((3001, 2000)), "JPEG", exif=exif))
    assert (decoded.width, decoded.height, decoded.photo.shape) == (2000, 3001, (400, 267, 3))


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_lies_on_white(mode):
    pixels = np.zeros((8, 8, 4), np.uint8)
    pixels[:4, :, 3] = 255
    photo = decode(saved(Image.fromarray(pixels).convert(mode), "PNG")).photo
    assert (photo[:4] == 0).all()
    assert (photo[4:] == 255).all()


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [1, 3])
def test_sixteen_bits_are_scaled_not_clipped(suffix, channels):
    grey = SCENE[..., :1]
    data = cv2.imencode(suffix, grey.repeat(channels, 2).astype(np.uint16) * 257)[1].tobytes()
    assert (decode(data).photo == grey).all()


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("bits", [8, 10, 12, 14])
def test_fewer_bits_within_sixteen_fill_the_range(suffix, channels, bits):
    samples = SCENE[..., :channels].astype(np.uint16) << (bits - 8)
    data = cv2.imencode(suffix, samples[..., ::-1])[1].tobytes()
    assert (decode(data).photo == SCENE[..., :channels]).all()


def test_a_dark_photo_of_sixteen_bits_stays_dark():
    dark = SCENE[..., :1] // 20
    assert (decode(cv2.imencode(".png", dark * np.uint16(257))[1].tobytes()).photo == dark).all()


def test_cmyk_becomes_rgb():
    data = saved(Image.fromarray(SCENE).convert("CMYK"), "JPEG", quality=95)
    assert difference(decode(data).photo, SCENE) < 4


def claiming(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    png = saved(Image.fromarray(SCENE), "PNG")
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize(
    ("data", "status"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not_image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not_image"),
        (saved(Image.fromarray(SCENE), "JPEG")[:900], "damaged"),
        (saved(Image.fromarray(SCENE), "PNG")[:900], "damaged"),
        (claiming(11_000), "too_large"),
        (claiming(60_000), "too_large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_have_a_status(data, status):
    with pytest.raises(PhotoError) as caught:
        decode(data)
    assert caught.value.status == status


@pytest.mark.parametrize("progressive", [False, True])
def test_the_quick_check_of_a_bare_jpeg_refuses_what_decoding_refuses(progressive):
    whole = saved(Image.fromarray(SCENE), "JPEG", progressive=progressive)
    assert small_bare_jpeg(whole) == (96, 64)
    assert small_bare_jpeg(saved(Image.fromarray(SCENE), "JPEG", exif=b"Exif\0\0")) is None
    assert small_bare_jpeg(saved(Image.new("RGB", (401, 8)), "JPEG")) is None
    random, refused = np.random.default_rng(0), 0
    for at in random.integers(20, len(whole) - 2, 150):
        data = whole[:at] + random.bytes(2) + whole[at + 2 :]
        if isinstance(attempt(decode, data), PhotoError):
            refused += 1
            assert not isinstance(attempt(small_bare_jpeg, data), tuple)
    assert refused > 10


def test_a_hundred_megapixels_are_within_the_limit():
    decoded = decode(saved(Image.new("L", (11_600, 8_700), 90), "JPEG"))
    assert (decoded.width, decoded.photo.shape) == (11_600, (300, 400, 3))


@given(st.integers(1, 3000), st.integers(1, 60), st.booleans())
def test_the_working_size_keeps_proportions_and_never_enlarges(long, short, upright):
    size = (short, long) if upright else (long, short)
    rows, columns, _ = decode(saved(Image.new("RGB", size), "JPEG")).photo.shape
    scale = min(1, 400 / max(size))
    assert max(rows, columns) == min(400, max(size))
    assert abs(columns - size[0] * scale) < 1
    assert abs(rows - size[1] * scale) < 1
