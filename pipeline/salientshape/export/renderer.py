"""What an image process holds during an export. It imports nothing that reads the results."""

from dataclasses import dataclass

import numpy as np

from salientshape.export.base import Rendered, Sample
from salientshape.export.formats import export_format
from salientshape.images.encoding import encode_mask, encode_photo


@dataclass(frozen=True)
class Renderer:
    """`enlarges` says that some photo is larger than its mask."""

    format: str
    enlarges: bool
    photo_seconds: float

    def prepare(self) -> None:
        """Compile the format's kernels now, outside any photo's time limit."""
        mask = encode_mask(np.tri(8, dtype=bool))
        side = 16 if self.enlarges else 8
        self.render(Sample(encode_photo(np.zeros((side, side, 3), np.uint8)), mask, side, side))

    def render(self, sample: Sample) -> Rendered:
        return export_format(self.format).render(sample)
