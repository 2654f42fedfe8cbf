"""What an export leaves in its folder for the next one: its files, class ids and splits.

It is a Parquet file, so that millions of paths need not become Python objects. Each row group has
rows of one `kind`, and the footer has the `Header`. Format 1 was JSON.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel

from salientshape.files.marks import MANIFEST
from salientshape.files.storage import Location

ROWS_PER_GROUP = 65_536

FILES = pa.schema(dict.fromkeys(("path", "sha256", "incoming"), pa.string()))
"""A file has its `sha256`, or the `incoming` one if an export was killed while it moved files."""
MERGED = pa.schema({"stem": pa.string()})
"""The paths, less the suffix, of the photos whose labels went to a copy in another class."""
SPLITS = pa.schema(dict.fromkeys(("key", "split"), pa.string()))
"""The split of each photo that was ever exported here, by the start of its SHA-256."""

_KINDS = {"files": FILES, "merged": MERGED, "splits": SPLITS}
_ROWS = pa.unify_schemas([pa.schema({"kind": pa.string()}), *_KINDS.values()])
_HEADER_KEY = b"salientshape"
_LEADS_OUT = r"(^|[/\\])\.{0,2}([/\\]|$)"


class DamagedManifestError(Exception):
    pass


class Header(BaseModel):
    format: str
    choices: dict[str, str] = {}
    """For each keyword's folder, a digest of the options that chose its photos."""
    classes: list[str] = []
    shares: dict[str, float] = {}


class _Json(Header):
    files: dict[str, str | None] = {}
    incoming: dict[str, str] = {}
    merged: list[str] = []
    splits: dict[str, str] = {}


@dataclass
class Manifest:
    """All but the list of files, which is the largest part, and is passed on its own."""

    header: Header
    merged: pa.Table = field(default_factory=MERGED.empty_table)
    splits: pa.Table = field(default_factory=SPLITS.empty_table)

    def write(self, folder: Location, files: Iterable[pa.Table]) -> None:
        schema = _ROWS.with_metadata({_HEADER_KEY: self.header.model_dump_json()})
        parts = chain(
            (("files", each) for each in files), [("merged", self.merged), ("splits", self.splits)]
        )
        options = {"use_dictionary": ["kind", "split"], "write_statistics": False}
        with (
            (folder / MANIFEST).replacing() as file,
            pq.ParquetWriter(file, schema, **options) as writer,
        ):
            for kind, table in parts:
                if len(table):
                    rows = table.append_column("kind", pa.repeat(kind, len(table)))
                    rows = pa.concat_tables([schema.empty_table(), rows], promote_options="default")
                    writer.write_table(rows, ROWS_PER_GROUP)


def read_manifest(folder: Location) -> tuple[Manifest, pa.Table]:
    """The manifest and its `FILES`, without any path that leads out of the folder."""
    data = (folder / MANIFEST).read()
    try:
        manifest, files = _from_parquet(data) if data.startswith(b"PAR1") else _from_json(data)
    except (ValueError, KeyError, OSError, pa.ArrowException):
        raise DamagedManifestError from None
    leads_out = pc.match_substring_regex(files["path"], _LEADS_OUT).fill_null(True)
    return manifest, files.filter(pc.invert(leads_out)) if pc.any(leads_out).as_py() else files


def _from_parquet(data: bytes) -> tuple[Manifest, pa.Table]:
    file = pq.ParquetFile(pa.BufferReader(data))
    header = Header.model_validate_json((file.schema_arrow.metadata or {})[_HEADER_KEY])
    groups = defaultdict(list)
    for group in range(file.num_row_groups):
        groups[file.read_row_group(group, ["kind"])["kind"][0].as_py()].append(group)
    files, merged, splits = (
        pa.concat_tables(
            [
                schema.empty_table(),
                *(file.read_row_group(each, schema.names, False) for each in groups[kind]),
            ]
        )
        for kind, schema in _KINDS.items()
    )
    return Manifest(header, merged, splits), files


def _from_json(data: bytes) -> tuple[Manifest, pa.Table]:
    old = _Json.model_validate_json(data)
    paths = [*old.files | old.incoming]
    files = [paths, [*map(old.files.get, paths)], [*map(old.incoming.get, paths)]]
    header = Header(**old.model_dump(include={*Header.model_fields}))
    splits = pa.table([[*old.splits], [*old.splits.values()]], schema=SPLITS)
    manifest = Manifest(header, pa.table([old.merged], schema=MERGED), splits)
    return manifest, pa.table(files, schema=FILES)
