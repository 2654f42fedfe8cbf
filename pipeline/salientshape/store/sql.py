"""DuckDB on a result store, through the same file system as everything else."""

import glob
from collections.abc import Sequence

import duckdb
import pyarrow as pa

from salientshape.errors import UsageError
from salientshape.store.layout import TABLES, Store

_BY_ROUND = ("rounds", "priors")


def answer(store: Store, query: str, parameters: Sequence[object]) -> pa.Table:
    with _connect(store) as database:
        try:
            return database.sql(query, params=parameters).to_arrow_table()
        except duckdb.ProgrammingError as error:
            raise UsageError(str(error)) from None


def _connect(store: Store) -> duckdb.DuckDBPyConnection:
    """A connection that downloads nothing, with a view of each table that has rows."""
    database = duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    )
    root = store.root
    if not root.is_local:
        database.register_filesystem(root.fs)
    base = glob.escape(root.path if root.is_local else root.fs.unstrip_protocol(root.path))
    for table in TABLES:
        if any(name.endswith(".parquet") for name in (root / table).files()):
            by_round = table in _BY_ROUND
            pattern = f"{base}/{table}/*/{'*/' * by_round}*.parquet".replace("'", "''")
            types = "'keyword': VARCHAR" + ", 'round': INTEGER" * by_round
            database.execute(
                f"CREATE VIEW {table} AS FROM read_parquet('{pattern}', hive_types = {{{types}}})"
            )
    return database
