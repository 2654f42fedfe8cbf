"""Listen, load, and run the app until it is stopped."""

import ipaddress
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress

import cv2
import numpy as np
import uvicorn

from salientshape.errors import SalientShapeError
from salientshape.store.layout import Store
from salientshape.views.pictures import pictures
from salientshape.views.web.app import create_app
from salientshape.views.web.cache import ResultsCache, Snapshot
from salientshape.views.web.guard import EVERY_INTERFACE
from salientshape_ops.shape.sketch import silhouette

SHUTDOWN_SECONDS = 3  # For requests that are under way.
MOST_WARMED = 100_000  # With more photos than this, the first page does not wait for the shapes.


def serve_results(url: str, host: str, port: int, ready: Callable[[str, str | None], None]) -> None:
    """Call `ready` once the first page, and in small results the first stroke, would be quick.

    It gets the app's address and, if that is read-only, the address that may write.
    """
    cache = ResultsCache(Store.open(url))
    with _listener(host, port) as listener:
        if cache.refresh().photos <= MOST_WARMED:
            _warm_up(cache)
        is_local = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
        token = None if is_local else secrets.token_urlsafe(24)
        config = uvicorn.Config(
            create_app(cache, host, token),
            log_level="warning",
            ws="none",
            lifespan="off",
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        name = "localhost" if host in EVERY_INTERFACE else f"[{host}]" if ":" in host else host
        address = f"http://{name}:{listener.getsockname()[1]}/"
        ready(address, token and f"{address}#token={token}")  # A browser never sends a fragment.
        uvicorn.Server(config).run([listener])


def _listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise SalientShapeError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port or --host."
        ) from None
    # Connections inherit this. Without it, each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _warm_up(cache: ResultsCache) -> None:
    """Load the shapes, the kernels and the photos' places, by searching for a circle."""
    from salientshape_ops.cut.strokes import Stroke, recut_with_stroke

    drawing = cv2.circle(np.full((400, 400, 3), 255, np.uint8), (200, 200), 140, (0, 0, 0), 3)

    def search_and_show(snapshot: Snapshot) -> None:
        for match in snapshot.matches(None, silhouette(drawing), 1):
            pictures(snapshot.keywords[match["keyword"]].stored, [match["image"]], "cutout")

    photo = drawing.astype(np.uint8)
    recut_with_stroke(photo, np.zeros((400, 400), bool), [Stroke([(0.5, 0.5)], 0.01, True)])
    with suppress(FileNotFoundError):  # The page says what is damaged, and shows the rest.
        cache.read(search_and_show)
