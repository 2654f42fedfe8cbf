"""Files at any fsspec URL: literal names, whole writes, and patience with a hiccup."""

import json
import os
import posixpath
import re
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import IO, Any, TypeVar

import fsspec
from fsspec.implementations.local import LocalFileSystem
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_random_exponential

from salientshape.errors import StorageError
from salientshape.files import faults
from salientshape.files.faults import Side
from salientshape.files.filesystems import CONCURRENCY, connect, look_up_by_listing, walk
from salientshape.files.redaction import redact

T = TypeVar("T")
R = TypeVar("R")

PATIENCE = 120.0  # Seconds for which work in progress waits for storage to come back.
FIRST_PATIENCE = 2.0  # For a server that has never answered, whose address may be mistyped.
TEMPORARY_SUFFIX = ".salientshape-tmp"

_answered: set[tuple[str, Side]] = set()


@dataclass(frozen=True, repr=False)
class Location:
    """The file or folder `below` the URL `root`.

    It holds no connection and no credential from the environment, so it can travel in a task:
    each process looks up its own for that `side`. A missing file raises `FileNotFoundError`;
    any other fault raises `StorageError`, after `patience` seconds of retries if it may pass.
    By default that is `PATIENCE` once the server has answered this process at all.
    """

    root: str
    side: Side = "input"
    below: str = ""
    patience: float | None = None

    def __truediv__(self, name: str) -> "Location":
        return Location(self.root, self.side, posixpath.join(self.below, name), self.patience)

    def __repr__(self) -> str:
        return self.url

    @property
    def url(self) -> str:
        """For showing and storing: without credentials."""
        before, path, after = _shown(self.root)
        return before + (posixpath.join(path, self.below) if self.below else path) + after

    @property
    def fs(self) -> fsspec.AbstractFileSystem:
        return connect(self.root, self.side)[0]

    @property
    def path(self) -> str:
        root = connect(self.root, self.side)[1]
        return posixpath.join(root, self.below) if self.below else root

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    def patient(self) -> "Location":
        return replace(self, patience=PATIENCE)

    def attempt(self, action: Callable[[], T]) -> T:
        """Run one storage `action` under this location's retries and errors."""

        def once() -> T:
            fault = None
            try:
                return action()
            except Exception as error:
                fault = faults.unwrapped(error)
                raise fault  # noqa: B904
            finally:
                if "://" in self.root and (fault is None or faults.is_answer(fault)):
                    _answered.add(self._server)

        retrying = Retrying(
            retry=retry_if_exception(faults.may_pass),
            stop=self._is_out_of_patience,
            wait=wait_random_exponential(multiplier=0.2, min=0.1, max=5),
            reraise=True,
        )
        with self._reworded():
            return retrying(once)

    @contextmanager
    def _reworded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if faults.is_storage_fault(error) and not isinstance(error, FileNotFoundError):
                cause = faults.cause_of(error, self.root, self.side)
                raise StorageError(f"Cannot use {self.url}: {cause}") from None
            raise

    def _is_out_of_patience(self, state: RetryCallState) -> bool:
        default = PATIENCE if self._server in _answered else FIRST_PATIENCE
        return (state.seconds_since_start or 0) >= (
            default if self.patience is None else self.patience
        )

    @property
    def _server(self) -> tuple[str, Side]:
        """What the URLs of one bucket or host have in common."""
        return "/".join(self.root.rpartition("::")[2].split("/")[:3]), self.side

    def _look(self, action: Callable[[], T], folder: Callable[[dict], T] | None = None) -> T:
        """`attempt` for reading, where S3's refusal may only mean a `folder` or a missing file."""

        def look() -> T:
            try:
                return action()
            except PermissionError:
                if "s3" in self.fs.protocol:
                    details = look_up_by_listing(self.fs, self.path)
                    if details and folder:
                        return folder(details)
                raise

        return self.attempt(look)

    def read(self, start: int | None = None, end: int | None = None) -> bytes:
        return self._look(lambda: self.fs.cat_file(self.path, start=start, end=end))

    def read_json(self) -> Any:
        """None for a file that is missing, or that a power cut has left unreadable."""
        try:
            return json.loads(self.read())
        except (FileNotFoundError, json.JSONDecodeError):
            return None

    def write(self, data: bytes) -> None:
        """Replace the file, so that readers see all of the old one or all of the new."""
        self._store(lambda path: self.fs.pipe_file(path, data))

    @contextmanager
    def replacing(self) -> Iterator[IO[bytes]]:
        """As `write`, for more than fits in memory. Nothing changes if the block raises.

        What is written waits in a temporary file: beside this one if that is on a local disk.
        """
        with ExitStack() as stack:
            if self.is_local:
                folder = posixpath.dirname(self.path)
                self.attempt(lambda: os.makedirs(folder, exist_ok=True))
            else:
                folder = stack.enter_context(tempfile.TemporaryDirectory())
            draft = Location(_temporary_name(folder), self.side)
            stack.callback(draft.remove)
            with draft._reworded(), open(draft.path, "wb") as file:
                yield file
            if self.is_local:
                self.attempt(lambda: os.replace(draft.path, self.path))
            else:
                self._store(lambda path: self.fs.put_file(draft.path, path))

    def _store(self, put: Callable[[str], object]) -> None:
        try:
            self.attempt(lambda: self._put_whole(put))
        except FileNotFoundError:
            if not self.fs.async_impl:
                raise
            bucket = self.path.partition("/")[0]
            raise StorageError(
                f"Cannot write {self.url}: there is no bucket {bucket!r}. "
                "Check its name, or create it first."
            ) from None

    def _put_whole(self, put: Callable[[str], object]) -> None:
        if self.fs.async_impl:  # An object store, where an upload appears whole or not at all.
            put(self.path)
            return
        folder = posixpath.dirname(self.path)
        temporary = _temporary_name(folder)
        self.fs.makedirs(folder, exist_ok=True)
        try:
            put(temporary)
            (os.replace if self.is_local else self.fs.mv)(temporary, self.path)
        except BaseException:
            with suppress(OSError):
                self.fs.rm_file(temporary)
            raise

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            self.attempt(lambda: self.fs.rm_file(self.path))

    def info(self) -> dict[str, Any] | None:
        try:
            return self._look(lambda: self.fs.info(self.path), folder=dict)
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
            return self._look(lambda: dict(walk(self.fs, self.path.rstrip("/"), depth)))
        except FileNotFoundError:
            return {}


def _temporary_name(folder: str) -> str:
    return f"{folder}/.{uuid.uuid4().hex}{TEMPORARY_SUFFIX}"


def absolute(url: str | os.PathLike[str], start: str | None = None) -> str:
    """`url` as every process reads it, with / between folders on every system.

    A relative path begins at `start`, or here.
    """
    url = os.fspath(url)
    if inside := re.fullmatch(r"((?:zip|tar)://.*?::)(.+)", url):
        return inside[1] + absolute(inside[2], start)
    if "://" in url:
        return url
    url = os.path.expanduser(url)
    if start is not None and "://" in start and not os.path.isabs(url):
        (scheme, _, folder), relative = start.partition("://"), url.replace("\\", "/")
        return f"{scheme}://{posixpath.normpath(posixpath.join(folder, relative))}"
    return os.path.abspath(os.path.join(start or "", url)).replace(os.sep, "/")


def split_chain(url: str) -> tuple[str, str, str]:
    """The link of an fsspec chain that holds the path, and what stands before and after it."""
    chain = re.fullmatch(r"((?:\w+::)*)(.*?)(::.*)?", url, re.DOTALL)
    assert chain
    return chain[1], chain[2], chain[3] or ""


@lru_cache(maxsize=256)  # A listing asks once for each of its files.
def _shown(root: str) -> tuple[str, str, str]:
    return split_chain(redact(root))


def concurrently(
    action: Callable[[T], R], inputs: Iterable[T], threads: int = CONCURRENCY
) -> list[R]:
    """`map` for storage requests, with their waits overlapping."""
    if len(inputs := list(inputs)) == 1:  # Starting a thread costs more than a local read.
        return [action(inputs[0])]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(action, inputs))
