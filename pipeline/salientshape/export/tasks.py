"""What an export's workers do, on this machine or on a cluster: read, render and stage photos."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from salientshape.errors import PhotoError, SalientShapeError
from salientshape.export.base import Annotation, Box, Label, Rendered, Row, Sample
from salientshape.export.copies import carried
from salientshape.export.destination import Staging
from salientshape.export.formats import export_format
from salientshape.export.ledger import Suspect, own_checksums
from salientshape.export.options import Options
from salientshape.export.originals import Originals
from salientshape.export.renderer import Renderer
from salientshape.files.probes import probe_output, require_same_place
from salientshape.files.storage import Location, concurrently
from salientshape.processes.pool import Lane
from salientshape.store.layout import Partition
from salientshape.store.stored import Place, StoredKeyword
from salientshape_ops.types import Array, Mask

OPEN_KEYWORDS = 64  # Whose records, and listings of their sources, a process keeps.


class StoredLabel(NamedTuple):
    """Where a photo's mask lies. That of another copy has its `alignment` to the photo."""

    keyword: str
    place: Place
    category: int
    alignment: Array | None = None


class Photo(NamedTuple):
    """A part is a list of these. `in_place` has the checksums of its files that exist already."""

    row: Row
    load: float
    labels: Sequence[StoredLabel]
    in_place: Sequence[str]


class Staged(NamedTuple):
    checksums: Sequence[str]
    annotations: Sequence[Annotation]


@dataclass(frozen=True)
class ExportJob:
    """`records` has the key of each keyword's record as the client read it."""

    results: Location
    records: Mapping[str, str]
    options: Options
    renderer: Renderer
    staging: Staging

    def checks(self) -> dict[str, Callable[[], object]]:
        landmark = Partition(self.results, min(self.records)).objects
        return {
            "reach the results": lambda: require_same_place(landmark),
            "read the original photos": self.check_sources,
            "reach the output": lambda: probe_output(self.staging.lock),
        }

    def check_sources(self) -> None:
        if export_format(self.options.format).needs_original:
            concurrently(lambda keyword: self.opened(keyword)[1].check(), self.records)

    @cached_property
    def opened(self) -> Callable[[str], tuple[StoredKeyword, Originals]]:
        @lru_cache(OPEN_KEYWORDS)
        def opened(keyword: str) -> tuple[StoredKeyword, Originals]:
            stored = StoredKeyword(Partition(self.results, keyword))
            if stored.record.version != self.records[keyword]:
                raise _changed(keyword)
            return stored, Originals(stored)

        return opened


def export_photos(job: ExportJob, photos: Sequence[Photo], lane: Lane) -> list[Staged | PhotoError]:
    labels = _read_labels(job, [label for photo in photos for label in photo.labels])
    tasks = [_PhotoTask(job, photo, [next(labels) for _ in photo.labels]) for photo in photos]
    return lane.carry(job.renderer, Renderer.render, tasks)


def verify_files(job: ExportJob, suspects: Sequence[Suspect], lane: Lane) -> list[str]:
    lane.gate.check()
    return own_checksums(job.staging.folder, suspects)


@dataclass(frozen=True)
class _PhotoTask:
    job: ExportJob
    photo: Photo
    labels: Sequence[Label]

    @property
    def load(self) -> float:
        return self.photo.load

    def read(self) -> Sample:
        row, options, original = self.photo.row, self.job.options, b""
        if export_format(options.format).needs_original:
            original = self.job.opened(row.keyword)[1].read(row.image, row.url, row.sha256)
        own, *others = (
            label if at.alignment is None else carried(label, at.alignment, row.width, row.height)
            for label, at in zip(self.labels, self.photo.labels, strict=True)
        )
        size, shape = (row.width, row.height), (options.ratio(), options.trim)
        further = own.instances, own.matched
        return Sample(original, own.mask, *size, own.category, (*others,), *shape, *further)

    def write(self, made: Rendered) -> Staged:
        paths = export_format(self.job.options.format).paths(self.photo.row.stem)
        checksums = map(self.job.staging.write, paths, made.files, self.photo.in_place)
        return Staged([*checksums], made.annotations)


def _read_labels(job: ExportJob, wanted: Sequence[StoredLabel]) -> Iterator[Label]:
    options, column = job.options, export_format(job.options.format).column
    columns = [column, "instances", *["shapes"] * bool(options.trim and options.sketches)]
    places = defaultdict(list)
    for each in wanted:
        places[each.keyword].append(each.place)
    cuts = {}
    for keyword, own in places.items():
        stored = job.opened(keyword)[0]
        try:
            cuts[keyword] = iter(stored.cuts_at(stored.last_round, own, columns))
        except FileNotFoundError:
            raise _changed(keyword) from None
    for each in wanted:
        cut = next(cuts[each.keyword])
        matched = _best_box(cut["shapes"], options.sketches) if "shapes" in cut else None
        yield Label(cut[column], each.category, cut.get("instances"), matched)


def _changed(keyword: str) -> SalientShapeError:
    return SalientShapeError(
        f"The results of {keyword!r} were replaced or damaged during the export. "
        "Export again once no run is writing to them."
    )


def _best_box(shapes: bytes | None, sketches: Sequence[Mask]) -> Box | None:
    """The box of a photo's stored shape that is nearest to the sketches."""
    from salientshape.images.drawings import poses  # These load numba.
    from salientshape_ops.shape.describe import unpacked
    from salientshape_ops.shape.matching import match

    if not len(found := unpacked([shapes or b""])[0]):
        return None
    nearest = match(poses([*sketches])["outline"], found["outline"]).argmin()
    return tuple(found["box"][nearest].tolist())
