"""Cut photos one by one, with no ranking and no cluster, and write their masks."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from salientshape.cutter import Cutter, require_extra
from salientshape.errors import PhotoError, UsageError
from salientshape.isolation import on_photo
from salientshape.masks import mask_file
from salientshape.outputs import output_names, refuse_foreign
from salientshape.saliency_choice import SaliencyChoice, choose
from salientshape.settings import Settings
from salientshape.sources.base import PHOTO_SUFFIXES, Item, Source, SourceSpec
from salientshape.sources.folder import Folder
from salientshape.sources.kinds import open_source
from salientshape.storage import Location, absolute

PHOTOS_PER_PROCESS = 50  # Starting a process costs about as much as cutting this many photos.


@dataclass(frozen=True)
class Segmented:
    """The `mask` file of the photo at `url`, or why there is none."""

    url: str
    mask: str
    failure: PhotoError | None = None


def make_cutter(
    saliency: str | None = None, prior: str | None = None, keyword: str | None = None
) -> Cutter:
    """A cutter for single photos, or with the prior and settings of a stored keyword."""
    if prior is None:
        if keyword is not None:
            raise UsageError("A keyword picks a stored prior: give the results as the prior too.")
        return Cutter(Settings(), choose(saliency or Settings().saliency))
    from salientshape.results import Results

    results = Results(prior)
    if len(keywords := results.select(keyword)) > 1:
        raise UsageError(f"Say which keyword's prior to use: {', '.join(keywords[:20])}.")
    stored = results.stored(keywords[0])
    if (weights := stored.prior()) is None:
        raise UsageError(f"{keywords[0]!r} has no prior: its run had no group round or no object.")
    settings = stored.record.settings
    require_extra(settings)
    choice = choose(saliency) if saliency else SaliencyChoice(settings.saliency, stored.model())
    return Cutter(settings, choice, weights)


def segment_files(
    inputs: Sequence[str], out: str, cutter: Cutter, workers: int | None = None
) -> Iterator[Segmented]:
    folder = Location(absolute(out), "output")
    photos = list({each[1].url: each for url in inputs for each in _photos(url, folder)}.values())
    names = output_names([item.image for _, item in photos], ".png")
    refuse_foreign(folder, names)
    folder.make_bucket()

    def work(photo: tuple[Source, Item], name: str) -> Segmented:
        source, item = photo
        try:
            data = source.read(item)
            # A lone photo has no neighbour to be kept apart from, so it saves a process's start.
            png = on_photo(cutter, mask_file, data) if photos[1:] else mask_file(cutter, data)
        except PhotoError as error:
            return Segmented(item.url, name, error)
        (folder.patient() / name).write(png)
        return Segmented(item.url, name)

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pool = ThreadPoolExecutor(workers or min(cores or 1, 1 + len(photos) // PHOTOS_PER_PROCESS))
    try:
        yield from pool.map(work, photos, names)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _photos(url: str, out: Location) -> list[tuple[Source, Item]]:
    url = absolute(url)
    info = Location(url).info() if url.lower().endswith(PHOTO_SUFFIXES) else None
    if info and info["type"] == "file":
        parent, name = posixpath.split(url)
        return [(Folder(SourceSpec(parent, "")), Item(name, Location(url).url, "", info["size"]))]
    source = open_source(SourceSpec(url, ""))
    # Masks from an earlier call may lie among the photos.
    below = out.url.rstrip("/") + "/"
    nested = below.startswith(url.rstrip("/") + "/") and below != url.rstrip("/") + "/"
    items = [item for item in source.items() if not (nested and item.url.startswith(below))]
    if not items:
        raise UsageError(f"There is no photo at {Location(url).url}")
    return [(source, item) for item in items]
