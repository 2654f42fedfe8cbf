"""The routes that read. A request names a photo by digests, so no path in it reaches storage."""

import time
from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Query
from fastapi.responses import Response

from salientshape.errors import UsageError
from salientshape.images.drawings import understood
from salientshape.images.encoding import decode_mask
from salientshape.images.sketches import read_drawing
from salientshape.views.pictures import View, pictured_silhouette, pictures, silhouette_picture
from salientshape.views.web.cache import Snapshot
from salientshape.views.web.downloads import cutout_download
from salientshape.views.web.inputs import Body, Cache, MayWrite
from salientshape.views.web.keyword_rows import FILTERS, Json
from salientshape.views.web.listing import Listing
from salientshape_ops.shape.sketch import SketchError, silhouette
from salientshape_ops.types import WORKING_SIDE

MAX_PHOTOS = 240  # In one answer.
MAX_COPIES = 24  # That are shown beside a photo.
HEAD_START = 1e-6  # Seconds per listed photo that a page's pictures get before the shapes load.

Count = Annotated[int, Query(ge=1, le=MAX_PHOTOS)]
Filter = Annotated[str, Query(pattern=f"^({'|'.join(FILTERS)})$")]

_FOR_GOOD = "private, max-age=31536000, immutable"

routes = APIRouter()


@routes.get("/api/results")
def results(cache: Cache, writable: MayWrite) -> Json:
    """The page asks for this again and again, and renews what it shows when the answer changes."""
    return cache.read(Snapshot.summary) | {"writable": writable}


@routes.get("/api/photos")
def photos(
    cache: Cache,
    later: BackgroundTasks,
    keyword: str | None = None,
    filter: Filter = "all",
    name: str = "",
    start: Annotated[int, Query(ge=0)] = 0,
    count: Count = 60,
    may_draw: bool = False,
) -> Json:
    """If the user `may_draw` next, the shapes are loaded once the answer has gone."""
    listing = cache.read(lambda snapshot: Listing(snapshot.select(keyword), filter, name))
    if may_draw:
        later.add_task(time.sleep, HEAD_START * listing.counts["all"])
        later.add_task(cache.read, lambda snapshot: snapshot.search(keyword))
    return {"photos": listing.page(start, count), "total": len(listing), "counts": listing.counts}


@routes.get("/api/photos/{keyword_id}/{photo_id}")
def photo(
    cache: Cache,
    keyword_id: str,
    photo_id: str,
    keyword: str | None = None,
    filter: Filter = "all",
    name: str = "",
) -> Json:
    """One photo, its copies, and its neighbours in the listing that the other parameters choose."""

    def described(snapshot: Snapshot) -> Json:
        rows = snapshot.by_id[keyword_id]
        index = rows.run.index_of(photo_id)
        own, *copies = rows.describe([index, *rows.run.copies(index)[:MAX_COPIES]])
        neighbours = Listing(snapshot.select(keyword), filter, name).neighbours(rows, index)
        return own | neighbours | {"copies": copies}

    return cache.read(described)


@routes.post("/api/search")
def search(
    cache: Cache, sketch: Body, keyword: str | None = None, top: Count = 20, filled: bool = False
) -> Json:
    """The body is a drawing or, if `filled`, a silhouette that this server sent earlier.

    A drawing that makes no shape yet gets a `hint`.
    """
    try:
        drawing = None if filled else read_drawing(sketch, "on the pad")
    except SketchError as error:
        raise UsageError(str(error)) from None
    try:
        shape = pictured_silhouette(sketch) if drawing is None else silhouette(drawing)
    except SketchError as error:
        return {"hint": f"There is no shape yet: {error}."}
    matches = cache.read(lambda snapshot: snapshot.matches(keyword, shape, top))
    return {"silhouette": silhouette_picture(shape).uri, "photos": matches}


@routes.post("/api/silhouette")
def file_silhouette(sketch: Body, name: Annotated[str, Query(max_length=255)]) -> Json:
    """What `query` would understand of a sketch file."""
    return {"silhouette": silhouette_picture(understood(sketch, name)).uri}


@routes.get("/api/sketches/{keyword_id}/{number}")
def stored_silhouette(cache: Cache, keyword_id: str, number: int) -> Json:
    """What the run understood of one of its own sketches."""
    row = cache.read(lambda snapshot: snapshot.by_id[keyword_id].stored.sketches()[number])
    return {"silhouette": silhouette_picture(decode_mask(row["silhouette"])).uri}


@routes.get("/photos/{keyword_id}/{photo_id}/download")
def download(cache: Cache, keyword_id: str, photo_id: str) -> Response:
    return cache.read(lambda snapshot: cutout_download(*snapshot.photo(keyword_id, photo_id)))


@routes.get("/photos/{keyword_id}/{photo_id}/{view}")
def picture(
    cache: Cache,
    keyword_id: str,
    photo_id: str,
    view: View,
    version: str = "",
    side: Annotated[int, Query(ge=16, le=WORKING_SIDE)] = WORKING_SIDE,
) -> Response:
    """Always the latest picture. The browser may keep it only under the latest `version`."""

    def drawn(snapshot: Snapshot) -> Response:
        rows, index = snapshot.photo(keyword_id, photo_id)
        [shown] = pictures(rows.stored, [rows.run.image(index)], view, side)
        kept = _FOR_GOOD if version == rows.picture_version(index) else "no-store"
        return Response(shown.data, headers={"Cache-Control": kept}, media_type=shown.media_type)

    return cache.read(drawn)
