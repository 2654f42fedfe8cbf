"""Fetch a URL that a stranger chose: bounded in size and time, and only from public addresses.

No message here quotes a URL or a library's words about one, since either may hold a credential.
"""

import asyncio
import atexit
import socket
import time
from collections.abc import Callable
from http.client import responses
from importlib import metadata
from typing import Any, TypeVar
from urllib.parse import urljoin

import aiohttp
from aiohttp.http import HttpProcessingError
from fsspec.asyn import get_loop, sync
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    stop_after_attempt,
    stop_before_delay,
    wait_exponential,
    wait_random,
)

from salientshape.errors import PhotoError
from salientshape.sources.addresses import is_public, request_url
from salientshape.sources.base import refuse_oversized

T = TypeVar("T")

MAX_DOWNLOAD_BYTES = 50_000_000  # Sixteen may be on their way at once, in a worker of 1 GiB.
TOTAL_SECONDS = 60.0  # For one URL, with all its redirects, attempts and pauses.
SILENT_SECONDS = 15.0
ATTEMPTS = 3
FIRST_PAUSE = 0.5
MAX_REDIRECTS = 10

_REDIRECTS = (301, 302, 303, 307, 308)
_PASSING_CODES = (408, 425, 429)  # And 5xx.
_BLOCKED_ERRNO = 0x10000  # No system uses it. The number is all that aiohttp passes on.

_sessions: dict[bool, aiohttp.ClientSession] = {}


class PassingError(PhotoError):
    """Another attempt may succeed; the server may ask for a `pause` before it."""

    def __init__(self, cause: str, pause: float = 0) -> None:
        super().__init__("unavailable", cause)
        self.pause = pause


def download(url: str, allow_private: bool) -> bytes:
    """The content at `url`, or a `PhotoError`. Many threads may call this at once."""
    return with_retries(lambda left: fetch(url, allow_private, left), ATTEMPTS, TOTAL_SECONDS)


def with_retries(attempt: Callable[[float], T], attempts: int, seconds: float) -> T:
    """Call `attempt` with the seconds that are left, again after each `PassingError`."""
    deadline = time.monotonic() + seconds
    back_off = wait_exponential(FIRST_PAUSE) + wait_random(0, FIRST_PAUSE)

    def pause(state: RetryCallState) -> float:
        error = state.outcome and state.outcome.exception()
        return max(back_off(state), getattr(error, "pause", 0))

    retrying = Retrying(
        retry=retry_if_exception_type(PassingError),
        stop=stop_after_attempt(attempts) | stop_before_delay(seconds),
        wait=pause,
        reraise=True,
    )
    try:
        return retrying(lambda: attempt(deadline - time.monotonic()))
    except PassingError as error:
        raise PhotoError(error.status, error.cause) from None


def fetch(url: str, allow_private: bool, seconds: float) -> bytes:
    """One attempt, on the event loop that fsspec keeps in this process."""
    return sync(get_loop(), _attempt, url, allow_private, seconds)


async def _attempt(url: str, allow_private: bool, seconds: float) -> bytes:
    try:
        async with asyncio.timeout(seconds):
            return await _follow(_session(allow_private), url)
    except (aiohttp.ClientError, HttpProcessingError, OSError, ValueError) as error:
        failure = _failure(error)
    raise failure


async def _follow(session: aiohttp.ClientSession, url: str) -> bytes:
    for _ in range(1 + MAX_REDIRECTS):
        async with session.get(request_url(url), allow_redirects=False) as response:
            if response.status not in _REDIRECTS or "Location" not in response.headers:
                return await _body(response)
            url = urljoin(url, response.headers["Location"])
    raise PhotoError("refused", f"The server redirects over {MAX_REDIRECTS} times.")


async def _body(response: aiohttp.ClientResponse) -> bytes:
    code = response.status
    cause = f"The server answered {code} {responses.get(code, '')}".strip() + "."
    if code >= 500 or code in _PASSING_CODES:
        asked = response.headers.get("Retry-After", "")
        raise PassingError(cause, float(asked) if asked.isdecimal() else 0)
    if code >= 300:
        raise PhotoError("not_found" if code in (404, 410) else "refused", cause)
    refuse_oversized(response.content_length or 0, MAX_DOWNLOAD_BYTES)
    data = bytearray()
    async for chunk in response.content.iter_any():
        data += chunk
        refuse_oversized(len(data), MAX_DOWNLOAD_BYTES)
    return bytes(data)


def _failure(error: Exception) -> PhotoError:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return PhotoError("refused", "The server's TLS certificate is not trusted.")
    if isinstance(error, ValueError):
        return PhotoError("bad_url", "The URL, or one that it redirects to, is malformed.")
    if isinstance(error, TimeoutError):
        return PassingError("The download took too long.")
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return PassingError("The host name was not found.")
    if isinstance(error, aiohttp.ClientConnectorError):
        if error.errno == _BLOCKED_ERRNO:
            return PhotoError("blocked", "The address is private; --allow-private-urls admits it.")
        return PassingError("No connection could be made to the server.")
    return PassingError("The server's answer was cut off or malformed.")


def _session(allow_private: bool) -> aiohttp.ClientSession:
    """One pool for each policy, so a guarded request never finds a private connection open.

    Only the event loop's thread calls this.
    """
    if allow_private not in _sessions:
        guard = None if allow_private else _public_socket
        _sessions[allow_private] = session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, socket_factory=guard),
            timeout=aiohttp.ClientTimeout(sock_connect=SILENT_SECONDS, sock_read=SILENT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={
                "User-Agent": f"salientshape/{metadata.version('salientshape')}",
                "Accept-Encoding": "identity",
            },
        )
        atexit.register(sync, get_loop(), session.close, timeout=1)
    return _sessions[allow_private]


def _public_socket(address: Any) -> socket.socket:
    """Sees the very address to be dialled, so no redirect or DNS answer gets round it."""
    family, kind, protocol, _, (host, *_) = address
    if not is_public(host):
        raise OSError(_BLOCKED_ERRNO, "private address")
    return socket.socket(family, kind, protocol)
