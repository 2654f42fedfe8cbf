"""Connections that reach only public addresses, directly or through the environment's proxy.

Only the event loop's thread uses this module.
"""

import asyncio
import atexit
import socket
from importlib import metadata
from typing import Any
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore

import aiohttp
from fsspec.asyn import get_loop, sync
from yarl import URL

from salientshape.errors import PhotoError
from salientshape.files.filesystems import HEADER_LIMITS
from salientshape.sources.addresses import is_public
from salientshape.sources.answers import AGENT

SILENT_SECONDS = 15.0
BLOCKED_ERRNO = 0x10000  # No system uses it. The number is all that aiohttp passes on.

_INTERNAL_SUFFIXES = (".localhost", ".local", ".internal", ".home.arpa")

_sessions: dict[bool, aiohttp.ClientSession] = {}


def blocked() -> PhotoError:
    return PhotoError("blocked", "The address is private. Pass --allow-private-urls to reach it.")


async def get(url: URL, allow_private: bool) -> aiohttp.ClientResponse:
    """One request. aiohttp's own use of the environment would also send passwords from .netrc."""
    proxies = getproxies_environment()
    proxy = proxies.get(url.scheme)
    if not proxy or proxy_bypass_environment(f"{url.host}:{url.port}", proxies):
        return await _session(allow_private).get(url, allow_redirects=False)
    if not allow_private and not await _looks_public(url.raw_host or ""):
        raise blocked()
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    return await _session(True).get(url, allow_redirects=False, proxy=proxy)


async def _looks_public(host: str) -> bool:
    """The proxy does the dialling, so the name is judged here. Behind one, DNS may know none."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except socket.gaierror:
        host = host.rstrip(".")
        return "." in host and not host.endswith(_INTERNAL_SUFFIXES) and not host[-1].isdigit()
    return all(is_public(str(address[0])) for *_, address in found)


def _session(allow_private: bool) -> aiohttp.ClientSession:
    """One pool for each policy, so a guarded request never finds a private connection open."""
    if allow_private not in _sessions:
        guard = None if allow_private else _public_socket
        _sessions[allow_private] = session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, socket_factory=guard),
            timeout=aiohttp.ClientTimeout(sock_connect=SILENT_SECONDS, sock_read=SILENT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={
                "User-Agent": f"{AGENT}/{metadata.version('salientshape')}",
                "Accept-Encoding": "identity",
            },
            **HEADER_LIMITS,
        )
        atexit.register(sync, get_loop(), session.close, timeout=1)
    return _sessions[allow_private]


def _public_socket(address: Any) -> socket.socket:
    """Sees the very address to be dialled, so no redirect or DNS answer gets round it."""
    family, kind, protocol, _, (host, *_) = address
    if not is_public(host):
        raise OSError(BLOCKED_ERRNO, "private address")
    return socket.socket(family, kind, protocol)
