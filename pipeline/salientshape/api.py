"""The functions of the public API: cut one photo, and submit a job."""

import logging
import os
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from salientshape.errors import SalientShapeError, UsageError
from salientshape.export.cutters import make_cutter
from salientshape.images import masks
from salientshape.images.inputs import Path, Picture, listed, load_photo
from salientshape.results import Results
from salientshape_ops.masks.components import pieces
from salientshape_ops.masks.instances import object_boxes, redrawn
from salientshape_ops.scaling import resized
from salientshape_ops.types import Cut

if TYPE_CHECKING:
    from distributed import Client

_kept_cutter = lru_cache(maxsize=4)(make_cutter)


class Box(NamedTuple):
    """One object's box in pixels, and its `area` as a share of the photo."""

    x: int
    y: int
    width: int
    height: int
    area: float


class Segmentation:
    """One photo's object, at the upright photo's own size. Each part is made on first use."""

    def __init__(self, found: Cut, image: Image.Image) -> None:
        self._found, self._image = found, image

    @cached_property
    def mask(self) -> NDArray[np.bool_]:
        """(H, W), true on the object. It may be empty."""
        return masks.full_size(self._found.mask, np.asarray(self._image))

    @cached_property
    def saliency(self) -> NDArray[np.uint8]:
        """(H, W), from 0 to 255."""
        return resized(self._found.saliency, self._image.size[::-1])

    @cached_property
    def cutout(self) -> NDArray[np.uint8]:
        """(H, W, 4) RGBA with soft edges."""
        return masks.cutout(self.mask, self._image)

    @cached_property
    def objects(self) -> list[Box]:
        """Largest first."""
        own = self._found.instances
        found = pieces(self.mask) if own is None else object_boxes(redrawn(own, self.mask))
        return [Box._make((*box, count / self.mask.size)) for *box, count in found.tolist()]

    @property
    def quality(self) -> float | None:
        """The mask's predicted IoU, from 0 to 1."""
        return self._found.quality

    def __repr__(self) -> str:
        return f"Segmentation(objects={self.objects})"


def cut(
    photo: Picture,
    *,
    saliency: Path | None = None,
    prior: Results | Path | None = None,
    keyword: str | None = None,
) -> Segmentation:
    """Cut the salient object out of a uint8 array, a PIL image, or the file at a path or URL.

    `saliency` is a method's name or a model file. With `prior`, the cut also uses what those
    results learned about `keyword`; open `Results` keep that loaded between calls.
    """
    method = None if saliency is None else os.fspath(saliency)
    if isinstance(prior, Results):
        cutter = _kept_cutter(method, prior, keyword)
    else:
        cutter = make_cutter(method, prior, keyword)
    working, image = load_photo(photo)
    found = cutter.cut(working.photo)
    return Segmentation(
        found if working.mask is None else found.with_known_mask(working.mask), image
    )


def submit(
    source: Path,
    out: Path,
    client: "Client | None" = None,
    *,
    keyword: str | Sequence[str] = (),
    sketch: Path | Sequence[Path] = (),
    limit: int | None = None,
    workers: int | None = None,
    retry_failed: bool = False,
    allow_shrink: bool = False,
    **settings: Any,
) -> Results:
    """Do what `salientshape run` does, on `client`'s cluster, and wait for the results.

    `client` stays open. Without one, a local cluster of `workers` processes lasts for this call,
    so a script needs the `if __name__ == "__main__":` guard. `settings` are those of a
    `datasets.yaml`. If some keyword fails, the others are stored before the error is raised.
    """
    from distributed import LocalCluster

    from salientshape.cluster.connection import connect
    from salientshape.run.launch import launch, uses_gpu
    from salientshape.run.request import make_request

    if workers is not None and (client is not None or workers < 1):
        raise UsageError("Give a client, or workers of at least 1, but not both.")
    if isinstance(settings.get("saliency"), os.PathLike):
        settings["saliency"] = os.fspath(settings["saliency"])
    shares_disk = client is None or isinstance(client.cluster, LocalCluster)
    sketches = [os.fspath(each) for each in listed(sketch)]
    request = make_request(
        os.fspath(source), listed(keyword), sketches, limit, settings, shares_disk
    )
    cluster = connect(workers, None, uses_gpu(request)) if client is None else nullcontext(client)
    summary = launch(request, os.fspath(out), cluster, lambda _: None, retry_failed, allow_shrink)
    for notice in summary.notices:
        logging.getLogger("salientshape").warning("%s", notice)
    if summary.errors:
        lines = (f"Keyword {name!r} failed: {error}" for name, error in summary.errors.items())
        raise SalientShapeError("\n".join(lines))
    return Results(out)
