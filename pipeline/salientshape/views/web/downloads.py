"""One photo's cut-out as a file to save: the same as `export --format cutouts` writes."""

import threading
from concurrent.futures import Future
from urllib.parse import quote

from fastapi.responses import Response

from salientshape.errors import SalientShapeError
from salientshape.export.cutouts import cutout_file
from salientshape.files.redaction import explain
from salientshape.views.web.captions import download_name
from salientshape.views.web.keyword_rows import Json, KeywordRows

# A browser has six connections, which a silent host must not hold for long.
ORIGINAL_SECONDS = 15.0

_cutting = threading.Lock()  # One at a time, since a large photo takes hundreds of megabytes.


def cutout_download(keyword: KeywordRows, index: int) -> Response:
    """If the original cannot be had, the stored copy is cut, and `X-Original-Error` says why."""
    stored = keyword.stored
    [row] = stored.rows([index], ["image", "url", "sha256"]).to_pylist()
    [cut] = stored.cuts(stored.last_round, [row["image"]], ["mask"])
    name = download_name(keyword.keyword, keyword.run.images, index)
    headers = {"Cache-Control": "no-store"}
    try:
        data = _original(keyword, row)
    except (SalientShapeError, OSError) as error:
        [data] = stored.copies([row["image"]])
        name = f"{name.removesuffix('.png')} (small).png"
        headers["X-Original-Error"] = quote(f"The original could not be used: {explain(error)}")
    with _cutting:
        png = cutout_file(data, cut["mask"])
    headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(png, headers=headers, media_type="image/png")


def _original(keyword: KeywordRows, row: Json) -> bytes:
    """Read in a daemon thread, which can be left behind, and does not hold up Ctrl-C."""
    original: Future[bytes] = Future()

    def read() -> None:
        try:
            original.set_result(keyword.run.files.read(row["image"], row["url"], row["sha256"]))
        except Exception as error:
            original.set_exception(error)

    threading.Thread(target=read, daemon=True).start()
    try:
        return original.result(ORIGINAL_SECONDS)
    except TimeoutError:
        raise SalientShapeError(f"It did not arrive within {ORIGINAL_SECONDS:g} seconds.") from None
