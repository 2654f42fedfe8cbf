"""Run an export: choose the photos, render them, and publish the files in place of earlier ones."""

import logging
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.cluster.choice import Compute
from salientshape.errors import ExportError, PhotoError, SalientShapeError, UsageError
from salientshape.export import losses, parts
from salientshape.export.base import Index
from salientshape.export.card import CARD, data_card
from salientshape.export.classes import class_names
from salientshape.export.copies import merge_copies
from salientshape.export.credits import CREDITS, credit, write_credits
from salientshape.export.data_set import Objects, Written
from salientshape.export.destination import Destination, open_destination
from salientshape.export.formats import export_format
from salientshape.export.names import keyword_folders
from salientshape.export.options import Options
from salientshape.export.renderer import Renderer
from salientshape.export.rows import Entries, Rows, read_rows
from salientshape.export.selection import Query, select
from salientshape.export.splits import DEFAULT_SHARES
from salientshape.export.tasks import ExportJob, export_photos
from salientshape.files.manifest import MERGED, Header, Manifest
from salientshape.processes.chunks import chunks
from salientshape.processes.pool import Executor, part_load
from salientshape.sources.base import address
from salientshape.store.columns import each_value, flags, positions, strings
from salientshape.store.reader import StoreReader
from salientshape_ops.types import WORKING_SIDE, Array

OUTDATED = (
    "The results of %s come from salientshape 0.1.0, which kept too few photos and found no near "
    "copies. Run them again before you train on this data set."
)

Report = Callable[[int, int], None]
"""Is told how many photos are done, and of how many."""


@dataclass(frozen=True)
class Exported:
    """What an export to `url` did.

    `doubtful` of its `photos` are not kept ones. `skipped` counts the photos that were left out,
    by reason. `failures` says why the photo at each URL could not be exported. `removed` counts
    files of an earlier export. A data set has the id of each of its `classes`, and the number of
    photos in each of its `splits`.
    """

    url: str
    photos: int
    doubtful: int
    skipped: dict[str, int]
    failures: dict[str, PhotoError]
    removed: int
    classes: dict[str, int] = field(default_factory=dict)
    splits: dict[str, int] = field(default_factory=dict)


def export(
    results: StoreReader, to: str, options: Options, query: Query, compute: Compute, report: Report
) -> Exported:
    """Make `to` hold just the chosen photos: as a whole data set, or for each exported keyword."""
    plan = _Export(results, options, query)
    with open_destination(to, options.format) as destination, tempfile.TemporaryFile() as file:
        job, objects = plan.job(destination), Objects(file)
        with compute.executor(job, plan.load) as executor:
            plan.claim(destination, executor)
            plan.refuse_losses(destination)
            if compute.is_local:  # On a cluster, only the workers need to reach the photos.
                job.check_sources()
            plan.render(destination, executor, objects, report)
        return plan.publish(destination, objects)


class _Export:
    def __init__(self, results: StoreReader, options: Options, query: Query) -> None:
        self.results, self.options, self.form = results, options, export_format(options.format)
        folders = keyword_folders(results.keywords, self.form.reserved)
        tables = results.each_intact(
            options.keyword,
            lambda stored: read_rows(stored, folders[stored.partition.keyword], self.form.reserved),
        )
        # A condition or a sketch opens the keywords anew, and by then a run may have published.
        self.records = {keyword: results.stored(keyword).record for keyword in tables}
        self.outdated = sorted(name for name, each in self.records.items() if each.is_of_format_1)
        self.folders = {keyword: folders[keyword] for keyword in tables}
        unread = folders.keys() - tables.keys() if options.keyword is None else ()
        self.damaged = {folders[keyword]: keyword for keyword in unread}
        self.rows = rows = Rows(tables)
        chosen, self.skipped = select(results, rows, options, query)
        if self.form.index:
            if self.outdated:
                logging.getLogger("salientshape").warning(OUTDATED, ", ".join(self.outdated[:20]))
            with tempfile.TemporaryFile() as file:
                self.entries, self.pictures = merge_copies(results, rows, chosen, options.all, file)
            self.skipped += Counter(copy=len(chosen) - len(self.entries))
        else:
            self.entries = Entries(chosen[rows.name_order(chosen)])
        self.load = float(rows.load(self.entries.rows).sum())
        self.has_failed = np.zeros(len(self.entries), bool)
        self.failures: dict[str, PhotoError] = {}
        self.manifest = Manifest(Header(format=options.format))
        self.index_paths: list[str] = []
        self.earlier_stems = strings(())

    def job(self, destination: Destination) -> ExportJob:
        rows, own = self.rows, self.entries.rows
        records = {name: self.records[name] for name in self._keywords(self.entries)}
        side = max(pc.max(rows[name].take(own)).as_py() for name in ("width", "height"))
        seconds = max(each.settings.photo_seconds for each in records.values())
        renderer = Renderer(self.options.format, side > WORKING_SIDE, seconds)
        keys = {name: each.version for name, each in records.items()}
        return ExportJob(self.results.store.root, keys, self.options, renderer, destination.staging)

    def claim(self, destination: Destination, executor: Executor) -> None:
        """Settle every path and class id, and take over what the earlier export had settled."""
        earlier, header, index = destination.earlier.header, self.manifest.header, self.form.index
        folders = {*self.folders.values()}
        header.choices = earlier.choices | dict.fromkeys(sorted(folders), self.options.choice)
        if index:
            header.shares = self.options.shares() or earlier.shares or DEFAULT_SHARES
            if header.shares == earlier.shares:
                self.manifest.splits = destination.earlier.splits
            notes = [CARD, *[CREDITS] * any(map(credit, self.rows.at(self.entries.rows)))]
            self.index_paths = [*notes, *map(index.split_path.format, header.shares), index.path]
        destination.claim(
            self._paths(self.entries.rows),
            self.index_paths,
            lambda path: bool(index) or path.partition("/")[0] in folders,
        )
        ledger = destination.ledger
        ledger.inspect(destination.folder, partial(parts.verified, executor))
        present = each_value(ledger.paths, ledger.is_present)
        if len(stems := strings(filter(None, map(self.form.stem, present)))):
            merged = destination.earlier.merged["stem"].unique()
            merged = merged.filter(positions(merged, stems) < 0)
            self.earlier_stems = pa.concat_arrays([stems, merged])
        if index:
            classes = earlier.classes
            if not classes and destination.has(index.path):
                classes = index.classes((destination.folder / index.path).read())
            header.classes = class_names(self.results, classes)

    def refuse_losses(self, destination: Destination) -> None:
        url, rows, earlier = destination.folder.url, self.rows, self.earlier_stems
        if self.damaged and (lost := self.damaged.keys() & losses.by_folder(earlier)):
            raise SalientShapeError(
                f"The results of {self.damaged[min(lost)]!r} cannot be read, so {url} would lose "
                "that class. Nothing was changed. Run that keyword again first."
            )
        choices = destination.earlier.header.choices
        before = {keyword: choices.get(folder) for keyword, folder in self.folders.items()}
        is_fine = losses.excused(
            rows, self.entries.labelled, self.options.choice, before, self.outdated
        )
        is_fine[self.entries.labelled] = True
        places = positions(earlier, rows["stem"])
        loss = losses.large_losses(earlier, (places < 0) | ~is_fine[places])
        if loss and not self.options.allow_shrink:
            raise UsageError(
                f"The export in {url} would lose {loss}. Nothing was changed. "
                "Name another place for the output, or pass --allow-shrink to remove them."
            )

    def render(
        self, destination: Destination, executor: Executor, objects: Objects, report: Report
    ) -> None:
        ids = {name: at for at, name in enumerate(self.manifest.header.classes or self.records)}
        ledger, count, files = destination.ledger, len(self.entries), len(self.form.files)
        photos = parts.described(self.results, self.rows, self.entries, ids, ledger, files)
        work = chunks(photos, lambda photo: photo.load, part_load(executor, self.load))
        shared_error = lru_cache(PhotoError)  # A million photos may fail for one reason.
        for at, outcome in enumerate(chain.from_iterable(executor.map(export_photos, work))):
            if isinstance(outcome, PhotoError):
                row = self.entries.rows[at]
                url = address(self.rows["image"][row].as_py(), self.rows["url"][row].as_py())
                self.has_failed[at], self.failures[url] = True, shared_error(*outcome.args)
            else:
                ledger.made[parts.file_places(at, count, files)] = outcome.checksums
                if self.form.index:
                    objects.add(outcome.annotations)
            report(at + 1, count)

    def publish(self, destination: Destination, objects: Objects) -> Exported:
        url, earlier = destination.folder.url, self.earlier_stems
        written, failed = self.entries.only(~self.has_failed), self.entries.only(self.has_failed)
        mostly_failed = len(failed) > len(written)
        if not len(written) or (mostly_failed and len(earlier)):
            raise self._failure(f"Nothing was changed in {url}.")
        is_lost = positions(earlier, self.rows["stem"].take(failed.labelled)) >= 0
        if (loss := losses.large_losses(earlier, is_lost)) and not self.options.allow_shrink:
            raise self._failure(
                f"The export in {url} would lose {loss}, so nothing was changed. "
                "Pass --allow-shrink to go on without them."
            )
        classes, splits = {}, {}
        if index := self.form.index:
            splits = self._write_index(index, destination, written, objects)
            ids, present = self.manifest.header.classes, {*self._keywords(written)}
            classes = {name: at for at, name in enumerate(ids, index.first_id) if name in present}
        set_aside = pa.concat_arrays(self._paths(self._precious(destination, failed)))
        removed = destination.publish(self.manifest, set_aside)
        if mostly_failed:
            raise self._failure(f"The other {len(written):,} are in {url}.")
        doubtful = int((~flags(self.rows["kept"])[written.rows]).sum())
        counts = len(written), doubtful, dict(self.skipped)
        return Exported(url, *counts, self.failures, removed, classes, splits)

    def _precious(self, destination: Destination, failed: Entries) -> Array:
        """The rows whose earlier files may be all that is left of the photo.

        Besides the failed, these are downloads that 0.1.0 exported, since it kept no originals.
        """
        rows, earlier = self.rows, destination.earlier.header.choices
        old = np.flatnonzero(
            rows.by_keyword({k: f not in earlier for k, f in self.folders.items()})
        )
        old = old[positions(rows["stem"].take(old), self.earlier_stems) >= 0]
        is_download = flags(pc.match_substring_regex(rows["url"].take(old), "^https?://"))
        return np.union1d(failed.labelled, old[is_download])

    def _write_index(
        self, index: Index, destination: Destination, written: Entries, objects: Objects
    ) -> dict[str, int]:
        """The split comes after rendering, so that a failed photo leaves no class out of one."""
        rows, manifest = self.rows, self.manifest
        manifest.merged = pa.table([rows["stem"].take(written.others)], schema=MERGED)
        data = Written(rows, written, self.pictures, objects, manifest)
        skipped = self.skipped + Counter(failed=int(self.has_failed.sum()))
        reviewed = int(flags(pc.equal(rows["verdict"], "keep"))[written.rows].sum())
        made = [*self.records.values()], self.options, manifest.header.shares
        with destination.writing(CARD) as write:
            write(data_card(data, index.first_id, *made, skipped, reviewed))
        if CREDITS in self.index_paths:
            write_credits(data, destination.writing)
        index.write(data, destination.writing)
        return data.sizes

    def _paths(self, indices: Array) -> list[pa.Array]:
        """For each file of the format, its path for each of these rows."""
        stems, ends = self.rows["stem"].take(indices), (x.split("{}") for x in self.form.files)
        return [pc.binary_join_element_wise(before, stems, after, "") for before, after in ends]

    def _keywords(self, entries: Entries) -> list[str]:
        return [self.rows.keywords[at] for at in np.unique(self.rows.keyword[entries.labelled])]

    def _failure(self, outcome: str) -> ExportError:
        url, cause = next(iter(self.failures.items()))
        failed, total = int(self.has_failed.sum()), len(self.entries)
        count = f"{failed:,} of {total:,} photos could not" if failed < total else "No photo could"
        message = f"{count} be exported. {outcome} The first to fail was {url}: {cause}"
        return ExportError(message, self.failures)
