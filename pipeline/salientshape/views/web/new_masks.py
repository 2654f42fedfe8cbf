"""A photo's new mask, from strokes on its present one or from an uploaded file.

What needs numba is imported on first use, so that the app's first page does not wait for it.
"""

import tempfile
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BaseModel, Field

from salientshape.errors import UsageError
from salientshape.images.encoding import decode_mask, decode_photo
from salientshape.store.stored import StoredKeyword
from salientshape.views.web.keyword_rows import KeywordRows
from salientshape_ops.types import Mask, Photo

if TYPE_CHECKING:
    from salientshape_ops.cut.strokes import Stroke

MAX_STROKES = 200

Share = Annotated[float, Field(ge=0, le=1)]


class DrawnStroke(BaseModel):
    points: Annotated[tuple[tuple[Share, Share], ...], Field(min_length=1)]
    width: Share
    label: Literal["object", "background"]


def drawn_mask(rows: KeywordRows, index: int, drawn: Sequence[DrawnStroke]) -> tuple[Photo, Mask]:
    """The working copy, and its mask after all the strokes."""
    from salientshape_ops.cut.strokes import Stroke

    if len(drawn) > MAX_STROKES:
        raise UsageError(
            f"One fix may have at most {MAX_STROKES} strokes. "
            "Undo the last one, save the mask, and then fix it again."
        )
    strokes = tuple(Stroke(each.points, each.width, each.label == "object") for each in drawn)
    return _after(rows.stored, rows.run.image(index), rows.picture_version(index), strokes)


def uploaded_mask(rows: KeywordRows, index: int, data: bytes) -> Mask:
    """`data` is read as `correct --mask` reads a file."""
    from salientshape.review.correct import working_mask
    from salientshape.review.edits import working_shape

    row = rows.row(index)
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "mask.png")).write_bytes(data)
        try:
            return working_mask(file, working_shape(row), row["image"])
        except UsageError as error:
            raise UsageError(str(error).replace(f" {file}", "")) from None


@lru_cache(maxsize=64)
def _after(
    stored: StoredKeyword, image: str, version: str, strokes: "tuple[Stroke, ...]"
) -> tuple[Photo, Mask]:
    """The result of the earlier strokes is remembered, so that each new one costs a single cut."""
    from salientshape_ops.cut.strokes import recut_with_stroke

    if strokes:
        photo, mask = _after(stored, image, version, strokes[:-1])
        return photo, recut_with_stroke(photo, mask, strokes)
    [jpeg], [row] = stored.copies([image]), stored.cuts(stored.last_round, [image], ["mask"])
    return decode_photo(jpeg), decode_mask(row["mask"])
