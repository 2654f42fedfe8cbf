"""DuckDB on a store's published files, through the same file system as everything else."""

import glob
from collections.abc import Iterator, Sequence
from itertools import chain

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.errors import UsageError
from salientshape.files.mounted import Mounted
from salientshape.files.storage import Location, concurrently
from salientshape.store import parquet
from salientshape.store.layout import TABLES
from salientshape.store.schema import CORRECTIONS, MASK_COLUMNS, OBJECTS
from salientshape.store.stored import StoredKeyword

_BY_ROUND = ("rounds", "priors")
_CORRECTED = ("verdict", "kept", *MASK_COLUMNS)
_KEYWORD = pa.field("keyword", pa.string())


def answer(keywords: Sequence[StoredKeyword], query: str, parameters: Sequence[object]) -> pa.Table:
    """Run `query` with a view of each table that these keywords have files in."""
    no_downloads = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with duckdb.connect(config={**no_downloads}) as database:
        mounted = Mounted(keywords[0].partition.root) if keywords else None
        try:
            if mounted:
                database.register_filesystem(mounted)
                _create_views(database, keywords)
            return database.sql(query, params=parameters).to_arrow_table()
        except duckdb.ProgrammingError as error:
            raise UsageError(str(error)) from None
        except duckdb.Error:
            if mounted and mounted.fault:
                raise mounted.fault from None
            raise


def _create_views(database: duckdb.DuckDBPyConnection, keywords: Sequence[StoredKeyword]) -> None:
    root = keywords[0].partition.root
    formats = {each.record.is_of_format_1 for each in keywords}
    for table in TABLES:
        paths = (path for each in keywords for path in each.record.files)
        if files := [root / path for path in paths if path.startswith(f"{table}/")]:
            scan = _scan(files, table in _BY_ROUND, mixed=len(formats) > 1)
            database.execute(f"CREATE VIEW {table} AS FROM {scan}")
    logs = concurrently(lambda each: each.correction_log.files(), keywords)
    if files := [*chain(*logs)]:
        database.execute(f"CREATE VIEW corrections AS FROM {_scan(files, False, mixed=True)}")
    else:
        database.register("corrections", CORRECTIONS.append(_KEYWORD).empty_table())
    database.execute(f"CREATE VIEW objects AS {' UNION ALL '.join(_objects(database, keywords))}")


def _objects(
    database: duckdb.DuckDBPyConnection, keywords: Sequence[StoredKeyword]
) -> Iterator[str]:
    """Queries that together give the rows of all `keywords`, with their latest corrections."""
    columns = {name: f'stored."{name}"' for name in (*OBJECTS.names, "keyword")}
    selected = ", ".join(columns.values())
    current = [each for each in keywords if not each.lacks_columns]
    patches = dict(zip(current, concurrently(_patch, current), strict=True))
    if plain := [each.partition.objects for each, patch in patches.items() if not patch]:
        yield f"SELECT {selected} FROM {_scan(plain, False, False)} AS stored"
    if patched := {each.partition.objects: patch for each, patch in patches.items() if patch}:
        database.register("_patch", pa.concat_tables(patched.values()))
        for name in _CORRECTED:
            columns[name] = f'if(_patch.image IS NULL, stored."{name}", _patch."{name}") "{name}"'
        yield (
            f"SELECT {', '.join(columns.values())} FROM {_scan([*patched], False, False)} AS stored"
            " LEFT JOIN _patch USING (keyword, image)"
        )
    if old := [each.objects_with_keyword() for each in keywords if each.lacks_columns]:
        database.register("_format_1", pa.concat_tables(old))
        yield f"SELECT {selected} FROM _format_1 AS stored"


def _patch(stored: StoredKeyword) -> pa.Table | None:
    """The rows that have or had a correction, if the keyword's file does not hold the latest."""
    if (now := stored.corrections()).key == stored.record.corrections:
        return None
    was = parquet.read(stored.partition.objects, ["sha256", "verdict"])
    judged = pc.or_(was["verdict"].is_valid(), now.verdicts_on(was["sha256"]).is_valid())
    table = stored.rows(np.flatnonzero(judged.to_numpy()), ["image", *_CORRECTED])
    return table.append_column(_KEYWORD, pa.repeat(stored.partition.keyword, len(table)))


def _scan(files: Sequence[Location], by_round: bool, mixed: bool) -> str:
    urls = (glob.escape(each.path) if each.is_local else Mounted.url(each) for each in files)
    quoted = ", ".join("'" + url.replace("'", "''") + "'" for url in urls)
    types = "'keyword': VARCHAR" + ", 'round': INTEGER" * by_round
    return f"read_parquet([{quoted}], hive_types = {{{types}}}, union_by_name = {mixed})"
