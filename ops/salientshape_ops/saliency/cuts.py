"""A photo's cuts by any method, with the instances and the quality that the network adds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from salientshape_ops.masks.components import pieces
from salientshape_ops.masks.instances import instances
from salientshape_ops.masks.quality import quality
from salientshape_ops.saliency.learned.hints import Hints, unpack
from salientshape_ops.saliency.learned.network import View
from salientshape_ops.saliency.methods import method
from salientshape_ops.types import Array, Cut, Photo, Weights


def first_cut(name: str, photo: Photo, view: View, weights: Weights | None = None) -> Cut:
    """Cut a photo on its own. `view` is the network's pass over it, and `weights` the method's."""
    return first_cuts(name, [photo], [view], weights)[0]


def first_cuts(
    name: str, photos: Sequence[Photo], views: Sequence[View], weights: Weights | None = None
) -> list[Cut]:
    """Each step runs on all photos before the next begins, while its code is in the caches."""
    hints = [view.hints for view in views]
    if name == "learned":
        cuts = [*map(_learned().cut_view, photos, views)]
    else:
        alone = (method(name).cut(photo, weights) for photo in photos)
        cuts = [replace(cut, hints=own) for cut, own in zip(alone, hints, strict=True)]
    return [assessed(name, cut, unpack(cut.hints)) for cut in cuts]


def group_cut(
    name: str,
    photo: Photo,
    first: Cut,
    evidence: Array,
    prior_weight: float,
    weights: Weights | None = None,
) -> Cut:
    """Cut a photo again under a prior, as `Method.recut` describes.

    Where the first mask stands, the result holds that very array, with its instances.
    """
    if name == "learned":
        cut = _learned().recut(photo, first, evidence, prior_weight, weights)
    else:
        cut = method(name).recut(photo, first, evidence, prior_weight)
    if cut is first:
        return replace(first, hints=b"")
    hints = unpack(first.hints)
    if cut.mask is first.mask:
        return replace(cut, hints=b"", quality=quality(cut.mask, hints, cut.saliency))
    return assessed(name, cut, hints)


def is_settled(name: str, evidence: Array) -> bool:
    """Whether `group_cut` gives back the first cut under this `evidence`, whatever the photo."""
    return name == "learned" and _learned().finds_nothing(evidence)


def assessed(name: str, cut: Cut, hints: Hints) -> Cut:
    """A cut by the method of that `name`, with its instances and its quality."""
    objects = instances(cut.mask, hints.contacts[0], hints.distances)
    mask = objects > 0 if name == "learned" else cut.mask  # The papers' cuts keep their strays.
    is_plain = objects.max() <= 1 and len(pieces(mask)) <= 1
    predicted = quality(mask, hints, cut.saliency if name == "learned" else None)
    return replace(cut, mask=mask, instances=None if is_plain else objects, quality=predicted)


def _learned() -> Any:
    """Imported by name like the other methods, because it loads numba."""
    return method("learned")
