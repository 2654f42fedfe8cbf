"""Globs and brace ranges in a source's URL, and the files that they name."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import unquote

import bracex
from fsspec.utils import glob_translate

from salientshape.errors import StorageError, UsageError
from salientshape.files.marks import MANIFEST, SET_ASIDE
from salientshape.files.redaction import explain, redact
from salientshape.files.storage import Location, concurrently, split_chain
from salientshape.sources.base import file_version, is_hidden, storable

MAX_EXPANSIONS = 100_000

_WILD_PART = re.compile(r"/(?=[^/]*[*?\[{])")
_SUFFIX = re.compile(r"(?<=.)\.\w+(\.(gz|bz2|xz))?$", re.IGNORECASE)


class File(NamedTuple):
    """An archive or a list. `name` tells it from the others of its pattern; a lone one has none."""

    name: str
    location: Location
    size: int | None
    version: str

    @property
    def base_name(self) -> str:
        return last_name(self.location.url)


def is_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def split_pattern(url: str, patience: float | None = None) -> tuple[Location, str]:
    """The place that `url` names literally, and the pattern below it, if any.

    What exists is no pattern, so a folder may be called `trip [2020]`.
    """
    before, path, query, after = _parts(url)
    cuts = [wild.end() for wild in _WILD_PART.finditer(path)]
    whole = Location(url, patience=patience)
    if not cuts or whole.info() is not None:
        return whole, ""

    def folder(cut: int) -> Location:
        above = path[:cut] if path[:cut].endswith("://") else path[: cut - 1] or "/"
        return replace(whole, root=before + above + query + after)

    cut = next((cut for cut in cuts[:0:-1] if folder(cut).info() is not None), cuts[0])
    return folder(cut), path[cut:]


def matcher(pattern: str) -> Callable[[str], object]:
    """A test of relative paths against a glob, which may have braces."""
    try:
        return re.compile("|".join(map(glob_translate, _expanded(pattern)))).match
    except (ValueError, re.error) as error:
        raise UsageError(f"Cannot use the pattern {pattern!r}: {explain(error)}") from None


def files_below(root: Location, pattern: str) -> dict[str, dict[str, Any]]:
    """The details of the files that match `pattern`, or of all, in order.

    None is hidden. Without a pattern, none belongs to an export in a sub-folder.
    """
    matches = matcher(pattern or "**")
    found = root.patient().files(
        pattern.count("/") + 1 if pattern and "**" not in pattern else None
    )
    exported = set(() if pattern else _exported_below(root, found))
    names = sorted(found.keys() - exported)
    return {name: found[name] for name in names if matches(name) and not is_hidden(name)}


def named_files(url: str, patience: float | None = None, most: int | None = None) -> list[File]:
    """The file at `url`, or the first `most` of its pattern or of a folder like `a.parquet/`."""
    root, pattern = split_pattern(url, patience)
    if pattern and not re.search(r"[*?\[]", pattern):  # Needs no listing, which HTTP lacks.
        return concurrently(lambda name: _file(root, name), _expanded(pattern)[:most])
    if not pattern:
        if (info := root.info()) is None:
            raise StorageError(f"There is no file {root.url}")
        if info["type"] != "directory":
            return [File("", root, info["size"], file_version(info))]
        pattern = f"**/*.{last_name(url).rpartition('.')[2]}"
    files = [
        File(storable(name), root / name, info["size"], file_version(info))
        for name, info in files_below(root, pattern).items()
    ]
    if not files:
        raise StorageError(f"No file in {root.url} matches {pattern}")
    return files[:most]


def own_name(url: str) -> str:
    """What a file is called without its suffix; for a pattern, what its folder is called."""
    root, pattern = split_pattern(url)
    return last_name(root.url) if pattern else _SUFFIX.sub("", last_name(url))


def last_name(url: str) -> str:
    path = _parts(redact(url))[1]
    name = path.rstrip("/").rpartition("/")[2]
    return storable(unquote(name) if is_web(path) else name)


def _exported_below(root: Location, paths: Iterable[str]) -> Iterator[str]:
    """The files of the exports in sub-folders of `root`, given the `paths` of all its files."""
    for folder, name in map(posixpath.split, paths):
        if folder and name == MANIFEST:
            from salientshape.files import manifest  # It loads pyarrow.

            with suppress(FileNotFoundError, manifest.DamagedManifestError):
                for chunk in manifest.read_manifest(root / folder)[1]["path"].chunks:
                    for file in chunk.to_pylist():
                        yield from (f"{folder}/{file}", f"{folder}/{SET_ASIDE}/{file}")


def _parts(url: str) -> tuple[str, str, str, str]:
    """As `split_chain`, with the query apart from the path: on the web `?` is no wildcard."""
    before, path, after = split_chain(url)
    end = len(path.partition("?")[0] if is_web(path) else path)
    return before, path[:end], path[end:], after


def _expanded(pattern: str) -> list[str]:
    try:
        return list(dict.fromkeys(bracex.expand(pattern, keep_escapes=True, limit=MAX_EXPANSIONS)))
    except bracex.ExpansionLimitException:
        raise UsageError(f"{pattern} names over {MAX_EXPANSIONS:,} files.") from None


def _file(root: Location, name: str) -> File:
    before, path, query, after = _parts(root.root)
    location = replace(root, root=f"{before}{path}/{name}{query}{after}") if query else root / name
    if (info := location.info()) is None:
        raise StorageError(f"There is no file {location.url}")
    return File(name, location, info["size"], file_version(info))
