"""Ingest: an image file becomes a working copy, which depends on that file alone."""

from dataclasses import dataclass

from salientshape.errors import PhotoError
from salientshape.images import photos
from salientshape.images.encoding import encode_mask, encode_photo
from salientshape.processes.chunks import attempt
from salientshape.stages.records import WorkingCopy


@dataclass(frozen=True)
class Decoder:
    photo_seconds: float

    def prepare(self) -> None:
        """Decoding needs no kernel."""

    def working_copies(self, files: list[bytes]) -> list[WorkingCopy | PhotoError]:
        return [attempt(_working_copy, each) for each in files]


def _working_copy(data: bytes) -> WorkingCopy:
    """A small, bare JPEG is its own working copy, which spares it a second compression."""
    if size := photos.small_bare_jpeg(data):
        return WorkingCopy(data, *size)
    decoded = photos.decode(data)
    own_mask = None if decoded.mask is None else encode_mask(decoded.mask)
    return WorkingCopy(encode_photo(decoded.photo), decoded.width, decoded.height, own_mask)
