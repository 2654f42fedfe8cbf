"""The folder that an export goes to, in place of an earlier one.

New files wait in a hidden folder until all are made, so an export that fails or is interrupted
changes nothing. Then they are moved into place, and the earlier files that are left over go last.
"""

import hashlib
import logging
import posixpath
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from salientshape.errors import SalientShapeError, StorageError, UsageError
from salientshape.export.ledger import Ledger, own_checksums
from salientshape.files.manifest import FILES, DamagedManifestError, Header, Manifest, read_manifest
from salientshape.files.marks import MANIFEST, SET_ASIDE
from salientshape.files.outputs import folded, refuse_file_as_folder, remove_if_empty
from salientshape.files.scanning import scan
from salientshape.files.storage import Location, absolute, concurrently
from salientshape.store import lock
from salientshape.store.columns import batched, each_value, positions, strings
from salientshape_ops.types import Array

LOCKS, STAGING = ".salientshape-locks", ".salientshape-staging"


@dataclass(frozen=True)
class Staging:
    """What any process needs to make the files of the export that holds the `lock` on `folder`."""

    folder: Location
    lock: Location
    token: str

    def file(self, path: str) -> Location:
        name = hashlib.sha256((self.token + path).encode()).hexdigest()
        return self.folder / f"{STAGING}/{name}"

    def write(self, path: str, data: bytes, in_place: str) -> str:
        """Stage a file, unless its checksum is the one `in_place`. Returns that checksum."""
        if (checksum := hashlib.sha256(data).hexdigest()) != in_place:
            file = self.file(path)
            file.attempt(lambda: file.fs.pipe_file(file.path, data))
        return checksum


class Destination:
    """Use `open_destination`. `earlier` describes the export that the folder holds, if any."""

    ledger: Ledger

    def __init__(self, folder: Location, format: str, held: Location) -> None:
        self.folder = folder.patient()
        self.staging = Staging(self.folder, held, uuid.uuid4().hex)
        self.earlier, self._files = _read_earlier(self.folder, format)
        self._last: dict[str, int] = {}

    def claim(
        self, paths: Sequence[pa.Array], last: Sequence[str], replaces: Callable[[str], bool]
    ) -> None:
        """Make the `ledger` of these paths, and of the `last`, which are moved into place last.

        They come in place of the earlier files for which `replaces` holds.
        """
        self._last = {path: at for at, path in enumerate(last, sum(map(len, paths)))}
        self.ledger = Ledger([*paths, strings(last)], self._files, replaces)
        del self._files

    def has(self, path: str) -> bool:
        """Whether one of the `last` files is there from before."""
        return bool(self.ledger.is_present[self._last[path]])

    @contextmanager
    def writing(self, path: str) -> Iterator[Callable[[str], None]]:
        """Stage one of the `last` files, through a function that appends text to it."""
        checksum = hashlib.sha256()
        with self.staging.file(path).replacing() as file:

            def write(text: str) -> None:
                checksum.update(data := text.encode())
                file.write(data)

            yield write
        self.ledger.made[self._last[path]] = checksum.hexdigest()

    def publish(self, manifest: Manifest, failed: pa.Array) -> int:
        """Move the files into place. Returns how many earlier ones went.

        Those at `failed` paths may be all that is left of a photo, so they go to `SET_ASIDE`.
        """
        ledger = self.ledger
        is_made = ledger.made != b""
        is_unchanged = is_made & ledger.is_present & (ledger.made == ledger.held)
        # A file may have been edited or removed while the photos were rendered.
        ledger.inspect(self.folder, lambda suspects, _: own_checksums(self.folder, [*suspects]))
        for path in each_value(ledger.paths, is_unchanged & ~ledger.is_present):
            raise SalientShapeError(
                f"{(self.folder / path).url} was removed during the export, so nothing was "
                "changed. Run the same command again."
            )
        lock.confirm(self.staging.lock)
        is_stale = ledger.is_present & ledger.is_listed & ~is_made
        # Ctrl-C reaches only the main thread, which waits here until the files are all in place.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(int).result()  # It would not wait for a thread that is still starting.
            thread.submit(self._swap, manifest, is_made & ~is_unchanged, is_stale, failed).result()
        return int(is_stale.sum())

    def _swap(self, manifest: Manifest, moves: Array, is_stale: Array, failed: pa.Array) -> None:
        ledger, folder = self.ledger, self.folder
        held, made, alternative = ledger.held, ledger.made, ledger.alternative
        stale = strings(each_value(ledger.paths, is_stale))

        def during(span: slice) -> list[Array]:
            return [held[span], np.where(moves[span], made[span], alternative[span])]

        # From here on each file is either the old one or the new one, and both are listed.
        manifest.write(folder, ledger.listing(ledger.is_listed | moves, during))
        _each(folder, self._set_aside, each_value(stale, positions(stale, failed) >= 0))
        # On some disks, a file whose name changes only in case is the same file.
        arriving = each_value(ledger.paths, moves & ~ledger.is_present) if len(stale) else ()
        keys = (strings(map(folded, each)) for each in (each_value(stale), arriving))
        is_renamed = positions(*keys) >= 0
        _each(folder, self._remove, each_value(stale, is_renamed))
        for parent in {*map(posixpath.dirname, each_value(ledger.paths, moves))}:
            _make_folder(folder / parent)
        early = (path for path in each_value(ledger.paths, moves) if path not in self._last)
        _each(folder, self._move, early)
        for path, place in self._last.items():
            if moves[place]:
                self._move(path)
        _each(folder, self._remove, each_value(stale, ~is_renamed))
        stays = np.arange(len(moves)) >= ledger.claimed

        def after(span: slice) -> list[Array]:
            kept = stays[span]
            return [np.where(kept, held[span], made[span]), np.where(kept, alternative[span], b"")]

        manifest.write(folder, ledger.listing(stays | (made != b""), after))
        for parent in {*map(posixpath.dirname, each_value(stale))}:
            while parent and remove_if_empty(folder / parent):
                parent = posixpath.dirname(parent)

    def _move(self, path: str) -> None:
        source, target = self.staging.file(path), self.folder / path
        # An object store cannot rename. Its copy is atomic, and the staged file is cleared later.
        fs = target.fs
        move = fs.cp_file if fs.async_impl else fs.mv
        target.attempt(lambda: move(source.path, target.path))

    def _set_aside(self, path: str) -> None:
        source, target = self.folder / path, self.folder / SET_ASIDE / path
        _make_folder(self.folder / SET_ASIDE / posixpath.dirname(path))
        target.attempt(lambda: target.fs.cp_file(source.path, target.path))

    def _remove(self, path: str) -> None:
        (self.folder / path).remove()


@contextmanager
def open_destination(url: str, format: str) -> Iterator[Destination]:
    """The folder at `url`, which no other export can open meanwhile."""
    folder = Location(absolute(url), "output")
    refuse_file_as_folder(folder)
    with ExitStack() as stack:
        if folder.is_local and folder.info() is None:
            stack.callback(remove_if_empty, folder)
        stack.callback(remove_if_empty, folder / LOCKS)
        try:
            held = stack.enter_context(
                lock.hold(folder / LOCKS, logging.getLogger(__name__).warning)
            )
        except StorageError:
            raise
        except SalientShapeError:
            raise SalientShapeError(
                f"Another export is writing to {folder.url}. "
                "Wait for it to end, or name another place for the output."
            ) from None
        _clear(folder / STAGING)
        stack.callback(_clear, folder / STAGING)
        _make_folder(folder / STAGING)
        yield Destination(folder, format, held)


def _clear(staging: Location) -> None:
    """What cannot be removed now is removed by the next export."""
    staging = replace(staging, patience=0)
    with suppress(StorageError):
        _each(staging, lambda name: (staging / name).remove(), (name for name, _ in scan(staging)))
    remove_if_empty(staging)


def _make_folder(folder: Location) -> None:
    if not folder.fs.async_impl:  # An object store has no folders.
        folder.attempt(lambda: folder.fs.makedirs(folder.path, exist_ok=True))


def _each(folder: Location, action: Callable[[str], object], paths: Iterable[str]) -> None:
    """On a local disk, threads cost more than these calls do."""
    for block in batched(paths):
        list((map if folder.is_local else concurrently)(action, block))


def _read_earlier(folder: Location, format: str) -> tuple[Manifest, pa.Table]:
    try:
        manifest, files = read_manifest(folder)
    except FileNotFoundError:
        return Manifest(Header(format=format)), FILES.empty_table()
    except DamagedManifestError:
        raise UsageError(
            f"{(folder / MANIFEST).url} is damaged. Name another place for the output."
        ) from None
    if manifest.header.format != format:
        raise UsageError(
            f"{folder.url} holds an export as {manifest.header.format}. "
            f"Name another place for {format}, or delete that folder."
        )
    return manifest, files
