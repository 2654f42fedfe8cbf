"""The routes of a review. Each one that stores a correction answers as `/api/results` would."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np
from fastapi import APIRouter, Depends

from salientshape.store.corrections import Action
from salientshape.views.pictures import outline, picture
from salientshape.views.web.cache import ResultsCache
from salientshape.views.web.inputs import Body, Cache, require_writer
from salientshape.views.web.keyword_rows import Json, KeywordRows
from salientshape.views.web.new_masks import DrawnStroke, drawn_mask, uploaded_mask
from salientshape_ops.types import Mask

PHOTO = "/api/photos/{keyword_id}/{photo_id}"

routes = APIRouter(dependencies=[Depends(require_writer)])


@routes.post("/api/queue")
def queue(cache: Cache, skipped: list[str], keyword: str | None = None) -> Json:
    """The photo that is most worth a look, apart from those whose `url` is `skipped`."""
    firsts, left, doubtful = [], 0, 0
    for rows, priorities in cache.read(
        lambda snapshot: [(each, each.priorities.copy()) for each in snapshot.select(keyword)]
    ):
        priorities[rows.run.indices_of(skipped)] = np.inf
        left += int(np.isfinite(priorities).sum())
        doubtful += int((priorities < 0).sum())
        if np.isfinite(priorities).any():
            firsts.append((priorities.min(), rows.run.url(int(priorities.argmin()))))
    return {"photo": min(firsts)[1] if firsts else None, "left": left, "doubtful": doubtful}


@routes.post(f"{PHOTO}/preview")
def preview(cache: Cache, keyword_id: str, photo_id: str, strokes: list[DrawnStroke]) -> Json:
    """A `picture` of the mask that these strokes would give. Nothing is stored."""
    fixed = cache.read(lambda snapshot: drawn_mask(*snapshot.photo(keyword_id, photo_id), strokes))
    return {"picture": picture(outline(*fixed)).uri}


@routes.post(f"{PHOTO}/strokes")
def fix_mask(cache: Cache, keyword_id: str, photo_id: str, strokes: list[DrawnStroke]) -> Json:
    return _store(
        cache, keyword_id, photo_id, "mask", lambda rows, at: drawn_mask(rows, at, strokes)[1]
    )


@routes.post(f"{PHOTO}/mask")
def replace_mask(cache: Cache, keyword_id: str, photo_id: str, file: Body) -> Json:
    return _store(cache, keyword_id, photo_id, "mask", partial(uploaded_mask, data=file))


@routes.post(f"{PHOTO}/{{action}}")
def decide(
    cache: Cache, keyword_id: str, photo_id: str, action: Literal["keep", "reject", "undo"]
) -> Json:
    return _store(cache, keyword_id, photo_id, action)


def _store(
    cache: ResultsCache,
    keyword_id: str,
    photo_id: str,
    action: Action,
    mask_of: Callable[[KeywordRows, int], Mask] | None = None,
) -> Json:
    from salientshape.review.edits import Edit, save_edits  # It loads numba, which takes a while.

    rows, index = cache.refresh().photo(keyword_id, photo_id)
    row = rows.row(index)
    # A verdict that is sent again after a lost answer must not need two undos.
    if action != row["verdict"]:
        save_edits(
            rows.stored, [Edit(row["image"], action, mask_of(rows, index) if mask_of else None)]
        )
    return cache.refresh().summary() | {"writable": True}
