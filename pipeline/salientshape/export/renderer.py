"""What an isolated process holds during an export."""

from dataclasses import dataclass

import numpy as np

from salientshape.encoding import encode_mask, encode_photo
from salientshape.export.base import Rendered, Shot
from salientshape.export.formats import export_format


@dataclass(frozen=True)
class Renderer:
    format: str
    photo_seconds: float

    def prepare(self) -> None:
        """Compile the format's kernels now, outside any photo's time limit."""
        mask = encode_mask(np.tri(8, dtype=bool))
        self.render(Shot(encode_photo(np.zeros((16, 16, 3), np.uint8)), mask, 16, 16))

    def render(self, shot: Shot) -> Rendered:
        return export_format(self.format).render(shot)
