"""Results in format 1, which lacks some columns of `objects` and has no ingest stage.

Readers fill those columns as they read. A run writes them into every keyword's file, so that other
programs can go on reading all keywords as one table. It also moves the keywords whose folders
format 1 spelt in a way that Spark misreads.
"""

import shutil
from contextlib import suppress

import pyarrow as pa

from salientshape.files.storage import Location, concurrently
from salientshape.store import kept, parquet
from salientshape.store.layout import (
    MAX_FOLDER_NAME,
    Partition,
    Store,
    format_1_partition_name,
    partition_name,
)
from salientshape.store.record import FOOTER_KEY
from salientshape.store.schema import FORMAT_VERSION, OBJECTS


def completed(objects: pa.Table) -> pa.Table:
    """Rows of format 1, read with at least the `kept.COLUMNS` that it has, in today's schema."""
    tables = [OBJECTS.empty_table(), objects.replace_schema_metadata()]
    return kept.with_kept(pa.concat_tables(tables, promote_options="default"))


def migrate(store: Store) -> None:
    """Bring a store to the current format, under its lock. It can be interrupted and repeated."""

    def rewrite(keyword: str) -> None:
        partition = Partition(store.root, keyword)
        if record := partition.record():
            with suppress(parquet.DamagedError):  # Its next run mends it.
                partition.write_objects(
                    map(completed, parquet.read_groups(partition.objects)), record
                )

    if store.format() != FORMAT_VERSION:
        for keyword in store.started_keywords():
            _respell(store.root, keyword)
        concurrently(rewrite, store.keywords())
        store.mark()


def _respell(root: Location, keyword: str) -> None:
    """Copy, then remove. Readers use the old folders for as long as those have `objects`."""
    old, new = f"/{format_1_partition_name(keyword)}/", f"/{partition_name(keyword)}/"
    if old == new or len(old) - 2 > MAX_FOLDER_NAME:
        return
    tables = (
        name for name in root.names() if ((root / name).info() or {}).get("type") == "directory"
    )
    folders = [root / f"{table}{old[:-1]}" for table in tables]
    files = [folder / name for folder in folders for name in folder.files()]
    before = Partition(root, keyword)
    concurrently(lambda file: (root / file.below.replace(old, new)).write(file.read()), files)
    if old in before.objects.below:
        if record := before.record():
            record.files = {path.replace(old, new): size for path, size in record.files.items()}
            moved = root / before.objects.below.replace(old, new)
            footer = {FOOTER_KEY: record.model_dump_json()}
            with suppress(parquet.DamagedError):
                parquet.write(moved, parquet.read(before.objects).replace_schema_metadata(footer))
        before.objects.remove()
    concurrently(Location.remove, files)
    for folder in folders if root.is_local else ():
        shutil.rmtree(folder.path, ignore_errors=True)
