"""The files that an export writes, replaces or leaves alone, and the proof that they are ours."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate, chain, islice
from posixpath import join

import numpy as np
import pyarrow as pa

from salientshape.errors import UsageError
from salientshape.files.manifest import FILES
from salientshape.files.outputs import folded, refuse_foreign_file
from salientshape.files.prefetch import prefetched
from salientshape.files.scanning import scan
from salientshape.files.storage import Location, concurrently
from salientshape.store.columns import batched, each_value, positions, spans, strings
from salientshape_ops.types import Array

FIRST_PAGE = 1000  # Files of a folder that are listed ahead, side by side with other folders.
MOST_LISTED = 1000  # Of more remote folders than this, it is cheaper to list the whole trees.

_CHECKSUM = "S64"  # A SHA-256 in hexadecimal digits, or empty.

Suspect = tuple[str, Sequence[str] | None]
"""A file's path, and the checksums that an export has listed for it; None if it is not listed."""


class Ledger:
    """Arrays with a place for each of the `paths`.

    Those begin with the new export's, and go on with the earlier files that it replaces. So far
    they are `claimed`. The rest are earlier files that stay.
    """

    def __init__(
        self, new: Sequence[pa.Array], earlier: pa.Table, replaces: Callable[[str], bool]
    ) -> None:
        names, count = earlier["path"], sum(map(len, new))
        places = positions(names, pa.chunked_array(new, pa.string()))
        is_replaced = np.fromiter(map(replaces, each_value(names)), bool)
        parts = [*new]
        for wanted in ((places < 0) & is_replaced, (places < 0) & ~is_replaced):
            self.claimed = count
            places[wanted] = np.arange(count, count := count + int(wanted.sum()))
            parts.append(names.filter(wanted).combine_chunks())
        self.paths = pa.chunked_array(parts, pa.string())
        self.is_listed, self.is_present = np.zeros(count, bool), np.zeros(count, bool)
        self.is_listed[places] = True
        # What the file holds, or else the `alternative`; and what this export has made for it.
        self.held, self.alternative, self.made = (np.zeros(count, _CHECKSUM) for _ in range(3))
        self._stamps = np.zeros(count, np.int64)
        for checksums, name in ((self.held, "sha256"), (self.alternative, "incoming")):
            for span in spans(len(earlier)):
                if (block := earlier[name][span].cast(pa.binary())).null_count < len(block):
                    checksums[places[span]] = block.fill_null(b"").to_pylist()

    def inspect(
        self, folder: Location, verify: Callable[[Iterable[Suspect], int], Iterable[str]]
    ) -> None:
        """Find the claimed files, and raise unless those that are new or changed are ours.

        `verify` gives `own_checksums` of that many suspects.
        """
        places, stamps, namesakes = present_files(folder, self.paths[: self.claimed])
        concurrently(lambda name: refuse_foreign_file(folder / name), namesakes)
        is_unseen = np.zeros(len(self.paths), bool)
        is_unseen[places] = ~self.is_present[places] | (self._stamps[places] != stamps)
        unseen: Array = np.flatnonzero(is_unseen)
        suspects = zip(each_value(self.paths, is_unseen), map(self._listed, unseen), strict=True)
        for place, checksum in zip(unseen, verify(suspects, len(unseen)), strict=True):
            self.held[place] = checksum
            if self.alternative[place]:  # Writing to the whole array would cost its memory.
                self.alternative[place] = b""
        self.is_present[:] = False
        self.is_present[places], self._stamps[places] = True, stamps

    def _listed(self, place: int) -> list[str] | None:
        both = self.held[place], self.alternative[place]
        return [each.decode("latin-1") for each in both if each] if self.is_listed[place] else None

    def in_place(self, places: Array) -> list:
        """The checksums of the files that are at these places now; empty for a missing one."""
        return np.where(self.is_present[places], self.held[places], b"").astype(str).tolist()

    def listing(self, wanted: Array, now: Callable[[slice], Sequence[Array]]) -> Iterator[pa.Table]:
        """The `wanted` files for a manifest, with the two checksums that `now` gives for a span."""
        for span in spans(len(self.paths)):
            checksums = (pa.array(each, mask=each == b"") for each in now(span))
            table = pa.table([self.paths[span], *checksums], FILES.names)
            yield table.filter(wanted[span]).cast(FILES)


def present_files(folder: Location, paths: pa.ChunkedArray) -> tuple[Array, Array, list[str]]:
    """The places and stamps of those `paths` that exist. Only their own folders are listed.

    Also returns the other files there that some disks would take for one of them.
    """
    parents = {path.rpartition("/")[0] for path in each_value(paths)}
    _refuse_files_as_parents(folder, paths, parents)
    if deep := len(parents) > MOST_LISTED and not folder.is_local:
        parents = {each.partition("/")[0] for each in parents}
    listings = prefetched(partial(_begin_listing, folder, deep), parents, ahead=32)
    names, stamps = [], [np.zeros(0, np.int64)]
    for block in batched(chain.from_iterable(each.result() for each in listings)):
        # A name that is not UTF-8 is none of ours.
        names.append(pa.array([name.encode(errors="replace") for name, _ in block], pa.string()))
        stamps.append(np.array([stamp for _, stamp in block], np.int64))
    found = pa.chunked_array(names, pa.string())
    places = positions(found, paths)
    others = strings(each_value(found, places < 0))
    is_namesake = np.zeros(len(others), bool)
    for chunk in paths.chunks if len(others) else ():
        keys = (strings(map(folded, each_value(each))) for each in (others, chunk))
        is_namesake |= positions(*keys) >= 0
    namesakes = others.filter(is_namesake).to_pylist()
    return places[places >= 0], np.concatenate(stamps)[places >= 0], namesakes


def _refuse_files_as_parents(folder: Location, paths: pa.ChunkedArray, parents: set[str]) -> None:
    above = strings({each for path in parents for each in accumulate(path.split("/"), join)})
    for path in each_value(paths, positions(paths, above) >= 0):
        raise UsageError(
            f"{(folder / path).url} would be both a file and a folder. Rename the photo or the "
            "folder that it comes from."
        )


def _begin_listing(folder: Location, deep: bool, parent: str) -> Iterator[tuple[str, int]]:
    files = scan(folder / parent, deep) if parent else scan(folder)
    files = ((f"{parent}/{name}" if parent else name, stamp) for name, stamp in files)
    return chain([*islice(files, FIRST_PAGE)], files)


def own_checksums(folder: Location, suspects: Sequence[Suspect]) -> list[str]:
    """The guard against overwriting: each file's SHA-256, or `UsageError` if one is not ours.

    A file is ours if it has a checksum that an export listed for it, or if the export listed it
    without any. A file that no export listed is ours if it carries our mark.
    """

    def checksum(suspect: Suspect) -> str:
        file, listed = folder / suspect[0], suspect[1]
        if listed is None:
            refuse_foreign_file(file)
        with suppress(FileNotFoundError):
            if (found := _sha256(file)) in (listed or [found]):
                return found
            raise UsageError(
                f"{file.url} was changed after it was exported, and would be overwritten or "
                "removed. Move it away, or name another place for the output."
            )
        return ""

    return [*map(checksum, suspects)] if folder.is_local else concurrently(checksum, suspects)


def _sha256(file: Location) -> str:
    """The files at the top of an export list all of its photos, so they are read in pieces."""
    if "/" in file.below:
        return hashlib.sha256(file.read()).hexdigest()

    def streamed() -> str:
        with file.fs.open(file.path, "rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    return file.attempt(streamed)
