"""Store a person's edits to the photos of one keyword."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.errors import UsageError
from salientshape.files.redaction import redact
from salientshape.images.encoding import decode_grey, encode_grey, encode_mask
from salientshape.stages.boxes import boxes_of
from salientshape.store.corrections import Action, Row
from salientshape.store.stored import StoredKeyword
from salientshape_ops.masks.instances import by_size, carried_over
from salientshape_ops.scaling import shape_within
from salientshape_ops.shape.describe import describe
from salientshape_ops.types import WORKING_SIDE, Array, Mask


@dataclass(frozen=True)
class Edit:
    """The action "mask" comes with a `mask` at the working size. It also keeps the photo.

    `instances` labels the mask's objects. Without it, they are told apart as they were before.
    """

    image: str
    action: Action
    mask: Mask | None = field(default=None, repr=False)
    instances: Array | None = field(default=None, repr=False)


def working_shape(photo: Row) -> tuple[int, int]:
    return shape_within((photo["height"], photo["width"]), WORKING_SIDE)


def save_edits(stored: StoredKeyword, edits: Sequence[Edit]) -> None:
    """Store all of the `edits` or, if one is wrong, none."""
    photos = _readable_photos(stored, [edit.image for edit in edits])
    if rows := [_row(edit, photos.get(edit.image)) for edit in edits]:
        stored.correction_log.add(rows)


def _readable_photos(stored: StoredKeyword, images: Sequence[str]) -> dict[str, Row]:
    """Those of these photos that can be corrected, by name."""
    named = pc.is_in(stored.objects(["image"])["image"], pa.array(images, pa.string()))
    columns = ["image", "sha256", "width", "height", "status", "instances"]
    rows = stored.rows(np.flatnonzero(named.to_numpy()), columns).to_pylist()
    return {row["image"]: row for row in rows if row["status"] == "ok"}


def _row(edit: Edit, photo: Row | None) -> Row:
    if photo is None:
        raise UsageError(f"There is no readable photo {edit.image!r}.")
    # A name that format 1 gave may hold a secret, and the log outlives it.
    row = {"image": redact(edit.image), "sha256": photo["sha256"], "action": edit.action}
    if edit.action != "mask":
        return row
    if edit.mask is None or edit.mask.shape != working_shape(photo):
        raise UsageError(f"The mask of {edit.image!r} does not have the photo's working size.")
    objects = None
    if edit.instances is not None:
        objects = by_size(edit.instances)
    elif photo["instances"]:
        objects = carried_over(decode_grey(photo["instances"]), edit.mask)
    return row | {
        **boxes_of(edit.mask, photo["width"], photo["height"], objects).columns(),
        "instances": None if objects is None else encode_grey(objects),
        "mask": encode_mask(edit.mask),
        "shapes": describe(edit.mask).tobytes(),
        "quality": 1.0,
    }
