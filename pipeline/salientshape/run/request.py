"""What to run: a `datasets.yaml` or one source, with the options that override it."""

import difflib
import os
import posixpath
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from salientshape.config.datasets import DatasetsFile, read_datasets, validated
from salientshape.config.settings import Settings
from salientshape.errors import UsageError, pick
from salientshape.files.redaction import redact
from salientshape.files.storage import Location, absolute
from salientshape.sources.base import PHOTO_SUFFIXES
from salientshape.sources.classes import MARK, class_hint, class_sources
from salientshape.sources.kinds import source_keywords
from salientshape.store.keywords import check_keywords
from salientshape_ops.saliency.methods import METHODS


@dataclass(frozen=True, repr=False)
class Collection:
    """One keyword's inputs, as absolute URLs. `is_named` is false if the source gave the name."""

    keyword: str
    images: str
    sketches: tuple[str, ...] = ()
    truth: str | None = None
    prompt: str | None = None
    avoid: tuple[str, ...] = ()
    is_named: bool = True


@dataclass(frozen=True)
class Request:
    collections: tuple[Collection, ...]
    settings: Settings
    limit: int | None = None
    notices: tuple[str, ...] = ()


def make_request(
    source: str,
    keywords: Sequence[str] = (),
    sketches: Sequence[str] = (),
    limit: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    shares_disk: bool = True,
) -> Request:
    """Read `source` and refuse any mistake in it.

    `shares_disk` says that the workers see this machine's files, so that a local path which is
    missing here is a mistake.
    """
    source, hint = absolute(source), None
    if source.lower().endswith((".yaml", ".yml")):
        collections, settings = _from_file(read_datasets(source), posixpath.dirname(source))
        collections = _chosen(collections, keywords)
    else:
        collections, settings = _from_source(source, keywords, shares_disk), Settings()
        hint = None if collections[0].is_named else class_hint(source)
    if sketches:
        collections = [replace(each, sketches=(*map(absolute, sketches),)) for each in collections]
    if limit is not None and limit < 1:
        raise UsageError("limit must be at least 1.")
    check_keywords([each.keyword for each in collections])
    for each in collections:
        if shares_disk:
            _require(each.images, f"keywords: {each.keyword}: images")
        if each.truth:
            _require(each.truth, f"keywords: {each.keyword}: truth")
    settings = _overridden(settings, overrides or {})
    if settings.appearance != "neural" and any(each.avoid for each in collections):
        hint = "`avoid:` is read only by --appearance neural, so this run avoids nothing."
    return Request(tuple(collections), settings, limit, (hint,) if hint else ())


def _overridden(settings: Settings, overrides: Mapping[str, Any]) -> Settings:
    """An override of one value in `keep` or `neural` leaves the others."""
    merged = settings.model_dump()
    for name, value in overrides.items():
        is_group = isinstance(merged.get(name), dict) and isinstance(value, dict)
        merged[name] = merged[name] | value if is_group else value
    return validated(Settings, merged, "settings")


def _from_file(file: DatasetsFile, folder: str) -> tuple[list[Collection], Settings]:
    collections = [
        Collection(
            keyword,
            _located(entry.images, folder),
            tuple(_located(sketch, folder) for sketch in entry.sketch),
            entry.truth and _located(entry.truth, folder),
            entry.prompt,
            tuple(filter(None, map(str.strip, ",".join(entry.avoid).split(",")))),
        )
        for keyword, entry in file.keywords.items()
    ]
    settings = file.settings
    if settings.saliency not in METHODS and settings.saliency.endswith(".npz"):
        settings = settings.model_copy(update={"saliency": _located(settings.saliency, folder)})
    return collections, settings


def _located(path: str, folder: str) -> str:
    """A typed path as the disk spells it.

    Systems encode the same accents in two ways, and Windows has backslashes between folders.
    """
    slashed = path if "://" in path else path.replace("\\", "/")
    forms = (slashed, path, *(unicodedata.normalize(form, slashed) for form in ("NFC", "NFD")))
    urls = [absolute(each, folder) for each in forms]
    return next(filter(os.path.exists, urls), urls[0])


def _from_source(source: str, keywords: Sequence[str], shares_disk: bool) -> list[Collection]:
    if MARK in source:
        return _chosen([Collection(*each) for each in class_sources(source).items()], keywords)
    if shares_disk:
        _require(source, "SOURCE")
        _refuse_slips(source)
    names = source_keywords(source)
    own = [Collection(name, source, is_named=bool(keywords or names[1:])) for name in names]
    if len(own) == len(keywords) == 1:
        return [Collection(keywords[0], source)]
    return _chosen(own, keywords)


def _refuse_slips(source: str) -> None:
    if os.path.isfile(source) and source.lower().endswith(PHOTO_SUFFIXES):
        raise UsageError(f"{source} is one photo. Name its folder, or use `salientshape segment`.")
    if os.path.isfile(datasets := os.path.join(source, "datasets.yaml")):
        raise UsageError(
            f"Did you mean {datasets}? For all of the folder as one keyword, name '{source}/**'."
        )


def _chosen(collections: list[Collection], keywords: Sequence[str]) -> list[Collection]:
    known = {each.keyword: each for each in collections}
    names = list(known)
    return [
        known[name] for name in dict.fromkeys([pick(each, names) for each in keywords] or names)
    ]


def _require(url: str, key: str) -> None:
    """Refuse a local path that leads nowhere. Remote ones are for the workers to reach."""
    if "://" in url or any(c in url for c in "*?[{#") or Location(url).info():
        return
    folder, name = os.path.split(url)
    near = difflib.get_close_matches(name, os.listdir(folder) if os.path.isdir(folder) else [], 1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    if "\\" in url and os.sep == "/":
        hint = " Write paths with / between folders."
    raise UsageError(f"{key}: {redact(url)} does not exist.{hint}")
