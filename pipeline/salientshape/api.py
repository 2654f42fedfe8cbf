"""The functions of the public API: cut one photo, and submit a job."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from salientshape import masks, photos
from salientshape.errors import SalientShapeError, UsageError
from salientshape.inputs import Path, Picture, listed, load_photo
from salientshape.results import Results
from salientshape.segmenting import make_cutter
from salientshape_ops.pieces import pieces
from salientshape_ops.scaling import resized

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


@dataclass(frozen=True, eq=False)
class Segmentation:
    """One photo's object, at the upright photo's own size."""

    mask: NDArray[np.bool_] = field(repr=False)
    """(H, W), true on the object. It may be empty."""
    saliency: NDArray[np.uint8] = field(repr=False)
    """(H, W), from 0 to 255."""
    cutout: NDArray[np.uint8] = field(repr=False)
    """(H, W, 4) RGBA with soft edges."""
    objects: list[Box]
    """Largest first."""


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
    found = cutter.cut(working)
    mask = masks.full_size(found.mask, photos.on_white(image))
    boxes = [Box._make((*box, count / mask.size)) for *box, count in pieces(mask).tolist()]
    return Segmentation(mask, resized(found.saliency, mask.shape), masks.cutout(mask, image), boxes)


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
    **settings: Any,
) -> Results:
    """Do what `salientshape run` does, on `client`'s cluster, and wait for the results.

    `client` stays open. Without one, a local cluster of `workers` processes lasts for this call,
    so a script needs the `if __name__ == "__main__":` guard. `settings` are those of a
    `datasets.yaml`. If some keyword fails, the others are stored before the error is raised.
    """
    from distributed import LocalCluster

    from salientshape.datasets import make_request
    from salientshape.run.cluster import connect
    from salientshape.run.launch import launch

    if workers is not None and (client is not None or workers < 1):
        raise UsageError("Give a client, or workers of at least 1, but not both.")
    if isinstance(settings.get("saliency"), os.PathLike):
        settings["saliency"] = os.fspath(settings["saliency"])
    shares_disk = client is None or isinstance(client.cluster, LocalCluster)
    sketches = [os.fspath(each) for each in listed(sketch)]
    request = make_request(
        os.fspath(source), listed(keyword), sketches, limit, settings, shares_disk
    )
    cluster = connect(workers) if client is None else nullcontext(client)
    summary = launch(request, os.fspath(out), cluster, lambda _: None, retry_failed)
    if summary.errors:
        lines = (f"Keyword {name!r} failed: {error}" for name, error in summary.errors.items())
        raise SalientShapeError("\n".join(lines))
    return Results(out)
