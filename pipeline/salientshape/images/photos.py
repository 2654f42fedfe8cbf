"""Image files to upright 8-bit pixels."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import cast

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile
from pillow_heif import register_heif_opener

from salientshape.errors import PhotoError
from salientshape.files.marks import is_own_map
from salientshape.images import depth
from salientshape.images.profiles import attach_profile, in_srgb
from salientshape.images.transparency import own_mask
from salientshape_ops.scaling import shape_within
from salientshape_ops.types import WORKING_SIDE, Array, Mask, Photo

MAX_PIXELS = 120_000_000  # Holds a 108-megapixel phone photo, and decodes in about 500 MB.

# Pillow's other readers include some that start outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF", "JPEG2000", "PPM")

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_FIRST_SIDEWAYS_TURN = 5
_JFIF_START, _JPEG_END = b"\xff\xd8\xff\xe0", b"\xff\xd9"
_warning_filters = threading.Lock()  # They are global, and two threads would restore each other's.

register_heif_opener(thumbnails=False, depth_images=False, aux_images=False, decode_threads=1)


@dataclass(frozen=True)
class Decoded:
    """sRGB pixels, the size of the upright original, and its `mask` if it is already cut out."""

    photo: Photo
    width: int
    height: int
    mask: Mask | None = None


@dataclass(frozen=True)
class StoredValues:
    """Upright (H, W), RGB or RGBA `pixels` at the file's own depth, and a palette's `indices`."""

    pixels: Array
    indices: Array | None
    is_lossy: bool


def decode(data: bytes, side: int | None = WORKING_SIDE) -> Decoded:
    """Decode upright, on white, with no side over `side` (None: at full size).

    Raises `PhotoError` for a file that is empty, no image, damaged or over `MAX_PIXELS`.
    """
    if is_own_map(data):
        raise PhotoError("not_image", "This is a mask or saliency map that salientshape wrote.")
    return _decoded(*_read(data, side))


def from_image(image: Image.Image, side: int | None = WORKING_SIDE) -> Decoded:
    """As `decode`, for an image that is already open. The image is left as it is."""
    return _decoded(*_upright(image, image.size, side))


def upright(image: Image.Image) -> Image.Image:
    """As `open_upright` at full size and in sRGB, for an image that is already open."""
    return in_srgb(_upright(image, image.size, None)[0])


def open_upright(data: bytes, side: int | None) -> Image.Image:
    """As `decode`, but as an RGB or RGBA image that keeps its transparency and RGB profile."""
    return _read(data, side)[0]


def stored_values(data: bytes) -> StoredValues:
    """The numbers in an image file, such as a mask's ids, and not the picture that they make."""
    with _opened(data) as image:
        is_lossy = image.format in ("JPEG", "MPO")
        if depth.is_deep_colour(image):
            return StoredValues(depth.deep_colour(data), None, is_lossy)
        image.load()
        if (turn := _turn(image)) in _TURNS:
            image = image.transpose(_TURNS[turn])
        if image.mode == "L" or image.mode.startswith(("I", "F")):
            values = np.nan_to_num(np.asarray(image))
            return StoredValues(values.astype(values.dtype.newbyteorder("=")), None, is_lossy)
        indices = np.asarray(image) if image.mode == "P" else None
        return StoredValues(np.asarray(_rgb(_eight_bit(image))), indices, is_lossy)


def fitted(size: tuple[int, int], side: int | None) -> tuple[int, int]:
    """`size` scaled down, never up, to a longest side of `side`."""
    return size if side is None else shape_within(size, side)


def is_plain_jpeg(data: bytes) -> bool:
    """Whether a file is an RGB JPEG that needs no turning. Only its header is read."""
    with _opened(data) as image:
        return (image.format, image.mode, _turn(image)) == ("JPEG", "RGB", 1)


def small_bare_jpeg(data: bytes) -> tuple[int, int] | None:
    """The width and height of a JPEG of the working size that holds RGB pixels and nothing else,
    such as a profile, orientation or comment. Raises `PhotoError` if it is damaged."""
    if not data.startswith(_JFIF_START) or len(data) >= 3 * WORKING_SIDE**2:
        return None
    with _opened(data) as image:
        width, height = image.size
        is_small = max(width, height) <= WORKING_SIDE and len(data) < 3 * width * height
        is_bare = image.mode == "RGB" and len(cast(JpegImageFile, image).applist) == 1
        if not (is_small and is_bare and data.find(_JPEG_END) == len(data) - len(_JPEG_END)):
            return None
        image.draft("L", (1, 1))  # The coarsest decoding still reads the whole file.
        image.load()
        return width, height


def _read(data: bytes, side: int | None) -> tuple[Image.Image, tuple[int, int]]:
    with _opened(data) as image:
        size = image.size
        if image.format in ("JPEG", "MPO"):
            image.draft(None, fitted(size, side))
        attach_profile(image, data)
        if depth.is_deep_colour(image):
            return _upright(depth.rescued_colour(image, data), size, side)
        return _upright(image, size, side)


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    """Whatever fails within is a `PhotoError`."""
    if not data:
        raise PhotoError("empty", "The file is empty.")
    too_large = PhotoError("too_large", f"The image has over {MAX_PIXELS // 10**6} megapixels.")
    try:
        with _no_warnings():
            image = Image.open(io.BytesIO(data), formats=FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        yield image
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise PhotoError("not_image", "The content is not an image in a known format.") from None
    except MemoryError:
        raise
    except Exception as error:  # Each of Pillow's readers has its own ways to fail.
        raise PhotoError("damaged", f"The image is truncated or damaged: {error}") from None


def _upright(
    image: Image.Image, size: tuple[int, int], side: int | None
) -> tuple[Image.Image, tuple[int, int]]:
    """Scale, then turn: the reverse of `exif_transpose`'s order, and far cheaper."""
    image.load()
    turn = _turn(image)
    image = _eight_bit(image)
    if image.size != (target := fitted(size, side)):
        image = image.resize(target, Image.Resampling.HAMMING, reducing_gap=2.0)
    image = _rgb(image)
    if turn not in _TURNS:
        return image, size
    image = image.transpose(_TURNS[turn])
    image.info = {"icc_profile": image.info.get("icc_profile")}  # Nothing may turn it again.
    return image, size[::-1] if turn >= _FIRST_SIDEWAYS_TURN else size


def _turn(image: Image.Image) -> int:
    with _no_warnings():
        return image.getexif().get(ExifTags.Base.Orientation, 1)


@contextmanager
def _no_warnings() -> Iterator[None]:
    """Pillow warns of odd metadata, and of sizes that are within our limit."""
    with _warning_filters, warnings.catch_warnings(action="ignore"):
        yield


def _eight_bit(image: Image.Image) -> Image.Image:
    """The image in a mode that can be scaled. Grey and CMYK stay, as their profiles need them."""
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these at 255.
        return Image.fromarray(depth.to_bytes(np.asarray(image)))
    if image.mode in ("L", "CMYK") and not image.has_transparency_data:
        return image
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _rgb(image: Image.Image) -> Image.Image:
    return image if image.mode in ("RGB", "RGBA") else in_srgb(image).convert("RGB")


def on_white(image: Image.Image) -> Photo:
    """The read-only pixels of an RGB or RGBA image."""
    if image.mode == "RGBA":
        ground = Image.new("RGB", image.size, "white")
        ground.paste(image, mask=image)
        image = ground
    return np.asarray(image)


def _decoded(image: Image.Image, size: tuple[int, int]) -> Decoded:
    """A working photo is writable, as the kernels expect; a large one is spared that copy."""
    pixels = on_white(in_srgb(image))
    if max(image.size) > WORKING_SIDE:
        return Decoded(pixels, *size)
    mask = own_mask(np.asarray(image.getchannel("A"))) if image.mode == "RGBA" else None
    return Decoded(pixels.copy(), *size, mask)
