"""Cut photos one by one, with no ranking, and write their masks."""

import posixpath
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

import pyarrow as pa

from salientshape.cluster.choice import Compute
from salientshape.errors import PhotoError, UsageError
from salientshape.export.ledger import present_files
from salientshape.export.names import output_names
from salientshape.files.outputs import refuse_file_as_folder, refuse_foreign_file, remove_if_empty
from salientshape.files.probes import probe_output
from salientshape.files.storage import TEMPORARY_SUFFIX, Location, absolute, concurrently
from salientshape.images.masks import mask_png
from salientshape.images.photos import decode
from salientshape.processes.chunks import attempt, chunks, file_load
from salientshape.processes.pool import Lane, part_load
from salientshape.sources.base import PHOTO_SUFFIXES, Item, Source, SourceSpec, address
from salientshape.sources.folder import Folder, file_item
from salientshape.sources.kinds import open_source
from salientshape.stages.cutter import Cutter, require_extra
from salientshape.store.columns import batched, strings

UNKNOWN_BYTES = 2_000_000  # Taken for a download, so that few of them are held at once.


@dataclass(frozen=True)
class Segmented:
    """The `mask` file of the photo at `url`, or why there is none."""

    url: str
    mask: str
    failure: PhotoError | None = None


def segment_files(
    inputs: Sequence[str], out: str, cutter: Cutter, compute: Compute | None = None
) -> Iterator[Segmented]:
    folder, compute = Location(absolute(out), "output"), compute or Compute()
    found = (each for url in inputs for each in _photos(url, folder))
    unique = [*{address(item.image, item.url): (origin, item) for origin, item in found}.values()]
    names = output_names([item.image for _, item in unique], ".png")
    _refuse_foreign(folder, names)

    photos = [_Photo(*each, name) for each, name in zip(unique, names, strict=True)]
    origins = [*dict.fromkeys(each.origin for each in photos)]
    landmark = folder / f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}"
    job = _SegmentJob(cutter, origins, folder.patient(), landmark)
    for photo, failure in zip(photos, _failures(job, photos, compute), strict=True):
        yield Segmented(address(photo.item.image, photo.item.url), photo.mask, failure)


class _Origin(NamedTuple):
    """A source as plain data. The folder of a photo that was named on its own `is_folder`."""

    url: str
    is_folder: bool

    def open(self) -> Source:
        return (Folder if self.is_folder else open_source)(SourceSpec(self.url, ""))


class _Photo(NamedTuple):
    origin: _Origin
    item: Item
    mask: str

    @property
    def load(self) -> float:
        return file_load(self.item.size or UNKNOWN_BYTES)


@dataclass(frozen=True)
class _SegmentJob:
    """A cluster's workers must find the `landmark`, which the client leaves in the output."""

    cutter: Cutter
    origins: Sequence[_Origin]
    out: Location
    landmark: Location

    def checks(self) -> dict[str, Callable[[], object]]:
        return {
            "cut these photos": lambda: require_extra(self.cutter.settings),
            "reach the input": lambda: concurrently(lambda x: x.open().check(), self.origins),
            "reach the output": lambda: probe_output(self.landmark),
        }

    @cached_property
    def source(self) -> Callable[[_Origin], Source]:
        return cache(_Origin.open)


@dataclass(frozen=True)
class _PhotoTask:
    job: _SegmentJob
    photo: _Photo

    @property
    def load(self) -> float:
        return self.photo.load

    def read(self) -> bytes:
        return self.job.source(self.photo.origin).read(self.photo.item)

    def write(self, made: bytes) -> None:
        (self.job.out / self.photo.mask).write(made)


def _failures(
    job: _SegmentJob, photos: Sequence[_Photo], compute: Compute
) -> Iterator[PhotoError | None]:
    if compute.is_local and len(photos) == 1:
        # A lone photo has no neighbour to be kept apart from, so it saves a process's start.
        task = _PhotoTask(job, photos[0])
        yield attempt(lambda: task.write(mask_file(job.cutter, task.read())))
        return
    load = sum(each.load for each in photos)
    with ExitStack() as stack:
        if not compute.is_local:
            if job.out.is_local and job.out.info() is None:
                stack.callback(remove_if_empty, job.out)
            job.landmark.write(b"")
            stack.callback(job.landmark.remove)
        executor = stack.enter_context(compute.executor(job, load))
        parts = chunks(photos, lambda each: each.load, part_load(executor, load))
        yield from chain.from_iterable(executor.map(segment_photos, parts))


def segment_photos(
    job: _SegmentJob, photos: Sequence[_Photo], lane: Lane
) -> list[PhotoError | None]:
    return lane.carry(job.cutter, mask_file, [_PhotoTask(job, each) for each in photos])


def _refuse_foreign(folder: Location, names: Sequence[str]) -> None:
    refuse_file_as_folder(folder)
    places, _, namesakes = present_files(folder, pa.chunked_array([strings(names)]))
    for block in batched([*map(names.__getitem__, places), *namesakes]):
        concurrently(lambda name: refuse_foreign_file(folder / name), block)


def mask_file(cutter: Cutter, data: bytes) -> bytes:
    """An image file's object, as a 0/255 PNG."""
    working = decode(data)
    mask = cutter.cut(working.photo).mask if working.mask is None else working.mask
    return mask_png(mask, data, working.width, working.height)


def _photos(url: str, out: Location) -> list[tuple[_Origin, Item]]:
    url = absolute(url)
    info = Location(url).info() if url.lower().endswith(PHOTO_SUFFIXES) else None
    if info and info["type"] == "file":
        parent, name = posixpath.split(url)
        return [(_Origin(parent, True), file_item(Location(parent), name, info))]
    origin = _Origin(url, False)
    # Masks from an earlier call may lie among the photos.
    below = out.url.rstrip("/") + "/"
    nested = below.startswith(url.rstrip("/") + "/") and below != url.rstrip("/") + "/"
    listed = origin.open().items()
    items = [item for item in listed if not (nested and item.url.startswith(below))]
    if not items:
        raise UsageError(f"There is no photo at {Location(url).url}")
    return [(origin, item) for item in items]
