"""Files at any fsspec URL: literal names, whole writes, and patience with a hiccup."""

import errno
import os
import posixpath
import re
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal, TypeVar

import fsspec
from fsspec.implementations.local import LocalFileSystem
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_random_exponential

from salientshape.errors import StorageError, UsageError
from salientshape.redaction import explain, redact

T = TypeVar("T")
R = TypeVar("R")
Side = Literal["input", "output"]

PATIENCE = 120.0  # Seconds for which work in progress waits for storage to come back.
CONCURRENCY = 16  # Requests in flight per task: hides 30 ms of latency behind 2 ms of work.
TEMPORARY_SUFFIX = ".salientshape-tmp"

_LASTING_ERRNOS = {
    *(errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS),
    *(errno.ENAMETOOLONG, errno.ELOOP, errno.EINVAL),
}
_LASTING_ERRORS = (PermissionError, IsADirectoryError, NotADirectoryError, FileExistsError)
_ENDPOINT = re.compile(r'(?<=URL): "[^"]*"')  # As botocore's messages quote it.
_S3_VARIABLES = {
    "ENDPOINT_URL": "endpoint_url",
    "ACCESS_KEY_ID": "key",
    "SECRET_ACCESS_KEY": "secret",
    "SESSION_TOKEN": "token",
    "PROFILE": "profile",
}


@dataclass(frozen=True, repr=False)
class Location:
    """The file or folder `below` the URL `root`.

    It holds no connection and no credential from the environment, so it can travel in a task:
    each process looks up its own for that `side`. A missing file raises `FileNotFoundError`;
    any other fault raises `StorageError`, after `patience` seconds of retries if it may pass.
    """

    root: str
    side: Side = "input"
    below: str = ""
    patience: float = 0.0

    def __truediv__(self, name: str) -> "Location":
        return replace(self, below=posixpath.join(self.below, name))

    def __repr__(self) -> str:
        return self.url

    @property
    def url(self) -> str:
        """For showing and storing: without credentials."""
        root = redact(self.root)
        before, path, after = split_chain(root)
        return before + posixpath.join(path, self.below) + after if self.below else root

    @property
    def fs(self) -> fsspec.AbstractFileSystem:
        return _connect(self.root, self.side)[0]

    @property
    def path(self) -> str:
        root = _connect(self.root, self.side)[1]
        return posixpath.join(root, self.below) if self.below else root

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    def patient(self) -> "Location":
        return replace(self, patience=PATIENCE)

    def attempt(self, action: Callable[[], T]) -> T:
        """Run one storage `action` under this location's retries and errors."""
        retrying = Retrying(
            retry=retry_if_exception(_may_pass),
            stop=stop_after_delay(self.patience),
            wait=wait_random_exponential(multiplier=0.2, min=0.1, max=5),
            reraise=True,
        )
        try:
            return retrying(action)
        except Exception as error:
            if _is_storage_fault(error) and not isinstance(error, FileNotFoundError):
                cause = _ENDPOINT.sub("", explain(error))
                raise StorageError(f"Cannot use {self.url}: {cause}") from None
            raise

    def read(self, start: int | None = None, end: int | None = None) -> bytes:
        return self.attempt(lambda: self.fs.cat_file(self.path, start=start, end=end))

    def write(self, data: bytes) -> None:
        """Replace the file, so that readers see all of the old one or all of the new."""
        self.attempt(lambda: self._write(data))

    def _write(self, data: bytes) -> None:
        if self.fs.async_impl:  # An object store, where one PUT is atomic.
            self.fs.pipe_file(self.path, data)
            return
        folder = posixpath.dirname(self.path)
        temporary = f"{folder}/.{uuid.uuid4().hex}{TEMPORARY_SUFFIX}"
        self.fs.makedirs(folder, exist_ok=True)
        try:
            self.fs.pipe_file(temporary, data)
            (os.replace if self.is_local else self.fs.mv)(temporary, self.path)
        except BaseException:
            with suppress(OSError):
                self.fs.rm_file(temporary)
            raise

    def make_bucket(self) -> None:
        """Create this URL's S3 bucket, if it has one that is not there."""
        if "s3" in self.fs.protocol:
            bucket = Location(f"s3://{self.path.partition('/')[0]}", self.side)
            # A key may be allowed its own prefix only; if more is wrong, the first write says so.
            with suppress(StorageError):
                if bucket.info() is None:
                    bucket.attempt(lambda: bucket.fs.mkdir(bucket.path))

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            self.attempt(lambda: self.fs.rm_file(self.path))

    def info(self) -> dict[str, Any] | None:
        try:
            return self.attempt(lambda: self.fs.info(self.path))
        except FileNotFoundError:
            return None

    def names(self) -> list[str]:
        """What lies directly in this folder; nothing if there is no such folder."""
        try:
            paths = self.attempt(lambda: self.fs.ls(self.path, detail=False))
        except FileNotFoundError:
            return []
        return sorted(posixpath.basename(path.rstrip("/")) for path in paths)

    def files(self, depth: int | None = None) -> dict[str, dict[str, Any]]:
        """fsspec's details of the files in and, to `depth`, below this folder, by relative path."""
        try:
            return self.attempt(lambda: dict(_walk(self.fs, self.path.rstrip("/"), (), depth)))
        except FileNotFoundError:
            return {}


def absolute(url: str | os.PathLike[str], start: str | None = None) -> str:
    """`url` as every process reads it. A relative path begins at `start`, or here."""
    url = os.fspath(url)
    if inside := re.fullmatch(r"((?:zip|tar)://.*?::)(.+)", url):
        return inside[1] + absolute(inside[2], start)
    if "://" in url:
        return url
    url = os.path.expanduser(url)
    if start is not None and "://" in start and not os.path.isabs(url):
        scheme, _, folder = start.partition("://")
        return f"{scheme}://{posixpath.normpath(posixpath.join(folder, url))}"
    return os.path.abspath(os.path.join(start or "", url))


def split_chain(url: str) -> tuple[str, str, str]:
    """The link of an fsspec chain that holds the path, and what stands before and after it."""
    chain = re.fullmatch(r"((?:\w+::)*)(.*?)(::.*)?", url, re.DOTALL)
    assert chain
    return chain[1], chain[2], chain[3] or ""


def concurrently(action: Callable[[T], R], inputs: Iterable[T]) -> list[R]:
    """`map` for storage requests, with their waits overlapping."""
    if len(inputs := list(inputs)) == 1:  # Starting a thread costs more than a local read.
        return [action(inputs[0])]
    with ThreadPoolExecutor(CONCURRENCY) as pool:
        return list(pool.map(action, inputs))


def _walk(
    fs: fsspec.AbstractFileSystem, folder: str, above: tuple[int, ...], depth: int | None
) -> Iterable[tuple[str, dict[str, Any]]]:
    """`fs.find`, also following links, except back into the linked folders `above`."""
    for path, info in fs.find(folder, maxdepth=depth, detail=True).items():
        name = path[len(folder) :].lstrip("/")
        if info.get("islink"):
            with suppress(OSError):  # A broken link is listed, and fails when it is read.
                info = fs.info(path)
        if info["type"] != "directory":
            if name and not path.endswith("/"):
                yield name, info
        elif info.get("islink") and info["ino"] not in (seen := (*above, fs.info(folder)["ino"])):
            yield from ((f"{name}/{inner}", each) for inner, each in _walk(fs, path, seen, depth))


@lru_cache(maxsize=4096)
def _connect(url: str, side: Side) -> tuple[fsspec.AbstractFileSystem, str]:
    if "://" not in url:
        return LocalFileSystem(), LocalFileSystem._strip_protocol(url)
    try:
        return fsspec.url_to_fs(url, **({"s3": _s3_options(side)} if "s3://" in url else {}))
    except (ImportError, ValueError) as error:
        raise UsageError(f"Cannot open {redact(url)}: {explain(error)}") from None


def _s3_options(side: Side) -> dict[str, Any]:
    prefix = f"SALIENTSHAPE_{side.upper()}_"
    options: dict[str, Any] = {
        option: value
        for variable, option in _S3_VARIABLES.items()
        if (value := os.environ.get(prefix + variable))
    }
    if os.environ.get(prefix + "ANONYMOUS", "").lower() in ("1", "true", "yes"):
        options["anon"] = True
    return options | {
        "use_listings_cache": False,
        "max_concurrency": 1,  # Any more, and s3fs sends a HEAD before each GET.
        "config_kwargs": {
            "max_pool_connections": 2 * CONCURRENCY,
            "retries": {"total_max_attempts": 1},  # `Location.attempt` does the waiting.
        },
    }


def _is_storage_fault(error: BaseException) -> bool:
    library = type(error).__module__.partition(".")[0]
    return isinstance(error, OSError) or library in ("botocore", "aiobotocore", "aiohttp", "fsspec")


def _may_pass(error: BaseException) -> bool:
    return (
        _is_storage_fault(error)
        and not isinstance(error, (FileNotFoundError, *_LASTING_ERRORS))
        and getattr(error, "errno", None) not in _LASTING_ERRNOS
        and "XMinioStorageFull" not in repr(error.__cause__)
    )
