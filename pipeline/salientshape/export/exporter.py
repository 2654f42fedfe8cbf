"""Run an export: choose the photos, render each in an isolated process, and write the files."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice
from typing import TYPE_CHECKING

from salientshape.errors import PhotoError, SalientShapeError, UsageError
from salientshape.export.base import Entry, Shot
from salientshape.export.destination import Destination
from salientshape.export.formats import export_format
from salientshape.export.originals import Originals
from salientshape.export.renderer import Renderer
from salientshape.export.selection import Chosen, choose_photos, keyword_folders
from salientshape.store.stored import StoredKeyword
from salientshape.workers import Workers

if TYPE_CHECKING:
    from salientshape.results import Results

PHOTOS_PER_CHUNK = 512  # Whose stored masks and saliency maps are in memory at once.
PIXELS_PER_LOAD = 300_000  # That add as much work as one more photo of the working size.


@dataclass(frozen=True)
class Exported:
    """What an export to `url` did.

    `skipped` counts the photos that the format has no use for, by reason. `failures` says why the
    photo at each URL could not be exported. `removed` counts files of an earlier export.
    """

    url: str
    photos: int
    skipped: dict[str, int]
    failures: dict[str, PhotoError]
    removed: int


def export(
    results: "Results",
    to: str,
    format: str,
    keyword: str | None = None,
    top: int | None = None,
    has_object: bool = False,
    aspect: str | float | None = None,
    workers: int | None = None,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Exported:
    """Make `to` hold just these photos, for the whole data set or for each exported keyword."""
    form = export_format(format)
    if aspect is not None and not form.takes_aspect:
        raise UsageError(f"An aspect ratio is for crops, not for {format}.")
    if top is not None and top < 1:
        raise UsageError("top must be at least 1.")
    ratio = None if aspect is None else _ratio(aspect)
    names = results.select(keyword)
    keywords = [*map(results.stored, names)]
    folders = [*map(keyword_folders(results.keywords).__getitem__, names)]
    chosen, skipped = choose_photos(keywords, folders, form, top, has_object)
    if not chosen:
        raise SalientShapeError("There is nothing to export: no chosen photo has an object.")
    sources = {at: Originals(keywords[at].record) for at in {each.category for each in chosen}}
    for each in sources.values():
        each.source.check()

    paths = [path for each in chosen for path in each.paths]
    load = sum(1 + each.row["width"] * each.row["height"] / PIXELS_PER_LOAD for each in chosen)
    entries, failures, failed = [], {}, []
    with Workers(workers, load) as pool:
        if form.index:
            index = form.index.path
            destination = Destination(to, format, [*paths, index], lambda _: True, index)
        else:
            destination = Destination(to, format, paths, lambda path: path.split("/")[0] in folders)
        renderer = Renderer(format, max(each.record.settings.photo_seconds for each in keywords))
        work = partial(_export_photo, sources, pool, renderer, destination, ratio)
        for chunk, cuts in _chunks(keywords, chosen):
            for done, outcome in zip(chunk, pool.map(work, chunk, cuts), strict=True):
                if isinstance(outcome, PhotoError):
                    failures[done.row["url"]] = outcome
                    failed.append(done)
                else:
                    entries.append(outcome)
                report(len(entries) + len(failed), len(chosen))
    if not entries:
        url, error = next(iter(failures.items()))
        raise SalientShapeError(f"No photo could be exported. {url}: {error}")
    if form.index:
        destination.write(form.index.path, form.index.content(entries, names))
    removed = destination.tidy([path for each in failed for path in each.paths])
    return Exported(destination.folder.url, len(entries), dict(skipped), failures, removed)


def _export_photo(
    sources: dict[int, Originals],
    pool: Workers,
    renderer: Renderer,
    destination: Destination,
    aspect: float | None,
    photo: Chosen,
    cut: dict[str, bytes],
) -> Entry | PhotoError:
    row = photo.row
    try:
        original = sources[photo.category].read(row["image"], row["url"], row["sha256"])
        size = row["width"], row["height"]
        shot = Shot(original, cut["mask"], cut["saliency"], *size, photo.category, aspect)
        made = pool.on_photo(renderer, Renderer.render, shot)
    except PhotoError as error:
        return PhotoError(error.status, error.cause)  # Its traceback would keep the file in memory.
    for path, data in zip(photo.paths, made.files, strict=True):
        destination.write(path, data)
    return Entry(row, photo.paths, made.notes)


def _chunks(
    keywords: Sequence[StoredKeyword], chosen: Sequence[Chosen]
) -> Iterator[tuple[list[Chosen], list[dict]]]:
    """The photos with their last round's cuts. In name order, a chunk spans few stored batches."""
    for category, group in groupby(chosen, lambda each: each.category):
        stored = keywords[category]
        while chunk := list(islice(group, PHOTOS_PER_CHUNK)):
            images = [each.row["image"] for each in chunk]
            yield chunk, stored.cuts(stored.last_round, images, ["mask", "saliency"])


def _ratio(aspect: str | float) -> float:
    try:
        width, colon, height = str(aspect).partition(":")
        sides = float(width), float(height) if colon else 1.0
        if min(sides) > 0 and 0 < (ratio := sides[0] / sides[1]) < math.inf:
            return ratio
    except ValueError:
        pass
    raise UsageError(f"aspect: {aspect!r} is not a width and a height, such as 16:9.")
