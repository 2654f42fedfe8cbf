"""The photos that go into crops and data sets."""

import io

from PIL import ExifTags, Image

from salientshape import photos
from salientshape_ops.types import Array

JPEG_QUALITY = 95

_COLOR_SPACE = slice(16, 20)  # In an ICC profile's header.


def rgb_profile(image: Image.Image) -> bytes | None:
    """The colour profile, such as a phone's Display P3, unless it is for grey or CMYK values."""
    profile = image.info.get("icc_profile") or b""
    return profile if profile[_COLOR_SPACE] == b"RGB " else None


def jpeg_of(image: Image.Image) -> bytes:
    """An upright RGB or RGBA image on white, with no metadata but its colour profile."""
    buffer = io.BytesIO()
    flat = image if image.mode == "RGB" else Image.fromarray(photos.on_white(image))
    flat.save(buffer, "JPEG", quality=JPEG_QUALITY, icc_profile=rgb_profile(image), comment=b"")
    return buffer.getvalue()


def upright(original: bytes) -> tuple[Array, bytes]:
    """An image file's RGB pixels, and a JPEG in which every reader finds them the same way up.

    That is the file itself where it can be, so that nothing is lost to a second compression.
    """
    image = photos.open_upright(original, None)
    is_plain = image.format == "JPEG" and image.getexif().get(ExifTags.Base.Orientation, 1) == 1
    return photos.on_white(image), original if is_plain else jpeg_of(image)
