"""Masks at a photo's own size."""

from salientshape import photos
from salientshape.cutter import Cutter
from salientshape.encoding import encode_mask
from salientshape.outputs import signed_png
from salientshape_ops.types import Mask


def full_size(mask: Mask, working: photos.Decoded, data: bytes) -> Mask:
    """A working-size mask, with its edges moved onto those of the original file `data`."""
    if mask.shape == (working.height, working.width):
        return mask
    from salientshape_ops.upscale import upscale_mask

    return upscale_mask(mask, working.photo, photos.decode(data, None).photo)


def mask_file(cutter: Cutter, data: bytes) -> bytes:
    """An image file's object, as a 0/255 PNG."""
    working = photos.decode(data)
    return signed_png(encode_mask(full_size(cutter.cut(working.photo).mask, working, data)))
