"""What the pixel values of a mask file mean: background, object, one of several, or no label."""

from dataclasses import dataclass

import cv2
import numpy as np

from salientshape.errors import PhotoError, UsageError
from salientshape.images.photos import stored_values
from salientshape.supervised.truth.base import Legend
from salientshape_ops.types import Array, Mask

VOID = (255, 65535, -1)  # The usual marks for "no label" beside small ids.
PET_OBJECT, PET_BACKGROUND, PET_BAND = 1, 2, 3  # The trimaps of Oxford-IIIT Pet.
MOST_IDS = 64  # More values than this, up to white, are shades.
BAND_WIDTH = 0.03  # A ring is a band if it is thinner than this share of the longest side.
PHOTO_SHADES = 0.04  # A photo has this share of its pixels in most eighths of its range.
NOT_A_MASK = "It looks like a photo. If it is a soft map, say `object: bright` in a labels.yaml."

# PASCAL VOC's palette deals the bits of an id to red, green and blue in turn, from the top.
_VOC_IDS = {
    sum((index >> bit & 1) << (23 - 8 * (bit % 3) - bit // 3) for bit in range(8)): index
    for index in range(256)
}


class AmbiguousError(ValueError):
    """These `values` of a mask could mean several things."""

    def __init__(self, values: list[int]) -> None:
        self.values = values


@dataclass(frozen=True)
class Marks:
    """A mask's (H, W) `pixels`, and which of their values are objects and which are ignored."""

    pixels: Array
    objects: list[int]
    ignored: list[int]

    def where(self, values: list[int]) -> Mask:
        return self.pixels == values[0] if len(values) == 1 else np.isin(self.pixels, values)


def read_marks(data: bytes, legend: Legend) -> Marks:
    """Raises `AmbiguousError` if the values follow no usual scheme and the legend is silent."""
    stored = stored_values(data)
    pixels, strength = _ids_and_strength(stored.pixels, stored.indices)
    values = _distinct(pixels)
    wanted = [] if legend.object in (("all",), ("bright",)) else _numbers(legend.object)
    ignored = _numbers(legend.ignore)
    if legend.object == ("bright",) or stored.is_lossy or _is_shaded(pixels, values):
        if not legend.object and _is_photo(strength):
            raise PhotoError("not_image", NOT_A_MASK)
        # A legend that names black alone can only mean a dark object on a bright ground.
        return Marks((strength > strength.max() / 2).view(np.uint8), [int(wanted != [0])], [])
    if not legend.object:
        objects, band = _infer(pixels, [value for value in values if value not in ignored])
        return Marks(pixels, objects, [*ignored, *band])
    if not ignored and len(set(values) - {0}) > 1:
        ignored = [value for value in VOID if value not in wanted]
    if not wanted:
        wanted = [value for value in values if value and value not in ignored]
    return Marks(pixels, [value for value in wanted if value in values], ignored)


def spelled(value: int) -> str:
    """A value as a legend names it. Colours are packed as 0xRRGGBB."""
    return f"0x{value:06x}" if value > max(VOID) else str(value)


def _numbers(texts: tuple[str, ...]) -> list[int]:
    try:
        return [int(text, 16 if text.lower().startswith("0x") else 10) for text in texts]
    except ValueError:
        raise UsageError(
            f"{', '.join(texts)}: name a mask's values by number, or its colours as 0xRRGGBB. "
            "The object may also be `all` or `bright`."
        ) from None


def _ids_and_strength(pixels: Array, indices: Array | None) -> tuple[Array, Array]:
    """One number per pixel that tells the regions apart, and one that is high on bright ones."""
    if pixels.ndim == 2:
        return pixels, pixels
    red, green, blue, *alpha = cv2.split(pixels)
    if alpha and alpha[0].min() < alpha[0].max():  # A cut-out marks its object by opacity.
        return (alpha[0] > alpha[0].max() // 2).view(np.uint8), alpha[0]
    if np.array_equal(red, green) and np.array_equal(red, blue):
        return red, red
    strength = np.maximum.reduce([red, green, blue])
    if indices is not None and np.array_equal(indices == 0, strength == 0):
        return indices, strength
    eight = 8 * (pixels.itemsize - 1) * (int(strength.max()) > 255)
    packed = sum(
        channel.astype(np.int32) >> eight << shift
        for channel, shift in ((red, 16), (green, 8), (blue, 0))
    )
    colours, which = np.unique(packed, return_inverse=True)
    ids = [_VOC_IDS.get(colour, colour) for colour in colours.tolist()]
    return np.array(ids, np.int32)[which] if max(ids) <= 255 else np.asarray(packed), strength


def _distinct(pixels: Array) -> list[int]:
    if pixels.dtype == np.uint8:
        return np.flatnonzero(cv2.calcHist([pixels], [0], None, [256], [0, 256])).tolist()
    return np.unique(pixels).tolist()


def _is_shaded(pixels: Array, values: list[int]) -> bool:
    """Whether the values are the shades of a soft edge. Ids, unlike those, fill whole regions."""
    if any(value % 1 for value in values) or (len(values) > MOST_IDS and values[-1] in VOID):
        return True
    if len(values) <= 3:
        return False
    between = (pixels != values[0]) & (pixels != values[-1])
    inner = pixels[1:-1, 1:-1]
    flat = (inner == pixels[:-2, 1:-1]) & (inner == pixels[2:, 1:-1])
    flat &= (inner == pixels[1:-1, :-2]) & (inner == pixels[1:-1, 2:])
    return bool(np.count_nonzero(flat & between[1:-1, 1:-1]) < np.count_nonzero(between) / 2)


def _is_photo(strength: Array) -> bool:
    """A mask lies mostly at a few levels, even with soft edges or the noise of JPEG."""
    counts = np.histogram(strength[::2, ::2], 8, (0, max(strength.max(), 1)))[0]
    return int(np.sum(counts[1:-1] > PHOTO_SHADES * counts.sum())) >= 4


def _infer(pixels: Array, values: list[int]) -> tuple[list[int], list[int]]:
    """The values that are objects, and those that are a band without a label."""
    marks = [value for value in values if value]
    if 0 not in values and marks not in ([], [1], [255], [65535]):
        if marks == [PET_BACKGROUND] or (PET_BAND in marks and set(marks) <= {1, 2, 3}):
            return [PET_OBJECT] * (PET_OBJECT in marks), [PET_BAND]
        if not set(marks) & set(VOID):
            raise AmbiguousError(values)
    if len(marks) == 2:
        for band, inside in (marks, marks[::-1]):
            if _is_band(pixels, band, inside):
                return [inside], [band]
    ids = [value for value in marks if value not in VOID]
    if len(marks) <= 1:
        return marks, []
    # Half way to white beside white may as well be a second object as an id beside a void.
    if ids == list(range(1, len(ids) + 1)) or (len(ids) == 1 and ids[0] < MOST_IDS):
        return ids, [value for value in marks if value in VOID]
    raise AmbiguousError(values)


def _is_band(pixels: Array, band: int, inside: int) -> bool:
    """Whether `band` lies between `inside` and the background, and is thin or a trimap's grey."""
    near_ground = cv2.dilate((pixels == 0).view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    ring = pixels == band
    length = np.count_nonzero(ring & near_ground)
    if np.count_nonzero((pixels == inside) & near_ground) > length / 2:
        return False
    is_grey = inside in VOID and abs(band - inside / 2) <= 1
    return is_grey or np.count_nonzero(ring) <= BAND_WIDTH * max(pixels.shape) * length
