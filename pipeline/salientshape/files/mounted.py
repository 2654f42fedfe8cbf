"""A `Location` as a read-only fsspec file system, so that DuckDB's requests have its retries."""

import threading
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import IO, Any, cast

from fsspec import AbstractFileSystem

from salientshape.errors import StorageError
from salientshape.files.ranges import Ranges
from salientshape.files.storage import Location


class _PerThread:
    """A file with a position for each thread, since DuckDB's threads seek and read it at once.

    They are not Python's threads, so a `threading.local` may not outlast a call.
    """

    def __init__(self, opened: Callable[[], IO[bytes]]) -> None:
        self._files: defaultdict[int, IO[bytes]] = defaultdict(opened)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._files[threading.get_ident()], name)


class Mounted(AbstractFileSystem):
    """The files below `root`, by their literal names. DuckDB rewords errors; `fault` is ours."""

    protocol = "mounted"
    cachable = False

    def __init__(self, root: Location) -> None:
        super().__init__()
        self.fault: StorageError | None = None
        self._root = root
        self._sizes: dict[str, int] = {}

    @classmethod
    def url(cls, file: Location) -> str:
        return f"{cls.protocol}://root/{file.below}"

    def _file(self, path: str) -> Location:
        return self._root / self._strip_protocol(path).removeprefix("root/")

    def glob(self, path: str, **_: Any) -> list[str]:
        return [self._strip_protocol(path)]

    def modified(self, path: str) -> datetime:
        """It lives for one query."""
        return datetime.fromtimestamp(0, UTC)

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        file = self._file(path)
        if file.below not in self._sizes:
            if (info := self._noting(file.info)) is None:
                raise FileNotFoundError(f"{file.url} is missing.")
            self._sizes[file.below] = info["size"]
        return {"name": path, "type": "file", "size": self._sizes[file.below]}

    def _open(self, path: str, *_: Any, **__: Any) -> IO[bytes]:
        file = self._file(path)
        read, size = partial(self._noting, file.read), self.size(path)
        return cast(IO[bytes], _PerThread(lambda: Ranges(read, size).buffered()))

    def _noting(self, request: Any, *arguments: int) -> Any:
        try:
            return request(*arguments)
        except StorageError as error:
            self.fault = error
            raise
