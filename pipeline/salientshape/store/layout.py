"""Where each file of a result store lies. docs/results.md draws the tree."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote, unquote

import pyarrow as pa

from salientshape.errors import SalientShapeError, UsageError
from salientshape.files.digest import digest
from salientshape.files.scanning import scan
from salientshape.files.storage import TEMPORARY_SUFFIX, Location, absolute, concurrently
from salientshape.store import parquet
from salientshape.store.record import FOOTER_KEY, Record
from salientshape.store.schema import FORMAT_VERSION, OBJECTS

TABLES = (
    *("objects", "rounds", "ingest", "photos", "features"),
    *("locations", "priors", "sketches", "runs"),
)
ORIGINALS = "originals"
CORRECTIONS = "corrections"
STATE = "_state"
MARKER = "salientshape.json"

MAX_FOLDER_NAME = 255  # Bytes, on common file systems.
OBJECTS_PER_GROUP = 4096  # Rows are in rank order, so a query for the best reads one group.

_PARTITION = "keyword="
_NULL_PARTITIONS = ("null", "__hive_default_partition__")  # Readers take these for no value.
_KEY = "[0-9a-f]{16}"
_TEMPORARY = rf"\..*{re.escape(TEMPORARY_SUFFIX)}"
_OUR_NAME = re.compile(rf"{_KEY}(-{_KEY})*\.(parquet|spill)|(plan|round-\d+)\.json|{_TEMPORARY}")
_ORIGINAL_NAME = re.compile(rf"[0-9a-f]{{64}}|{_TEMPORARY}")


def partition_name(keyword: str) -> str:
    """Only ASCII is escaped, since Spark and Hive take each %XX for one character."""
    if keyword.lower() in _NULL_PARTITIONS:
        return f"{_PARTITION}%{ord(keyword[0]):X}{keyword[1:]}"
    return _PARTITION + "".join(quote(c, safe="") if c.isascii() else c for c in keyword)


def format_1_partition_name(keyword: str) -> str:
    return partition_name(keyword) if keyword.isascii() else _PARTITION + quote(keyword, safe="")


def keyword_of(partition: str) -> str:
    return unquote(partition.removeprefix(_PARTITION))


@dataclass(frozen=True)
class Store:
    root: Location

    @classmethod
    def open(cls, url: str) -> "Store":
        """An existing store, for reading."""
        store = cls(Location(absolute(url), "output"))
        if store.format() is None:
            raise UsageError(f"{store.root.url} holds no results: it has no {MARKER}.")
        return store

    @classmethod
    def claim(cls, url: str) -> "Store":
        """A store for writing, new or not. A folder whose files we might disturb is refused."""
        store = cls(Location(absolute(url), "output"))
        root = store.root
        if (info := root.info()) and info["type"] != "directory":
            raise UsageError(f"--out {root.url} is a file; name a folder.")
        if store.format() is None:
            if taken := sorted({*TABLES, ORIGINALS, STATE} & set(root.names())):
                raise UsageError(
                    f"--out {root.url} is not a result store, yet has a {taken[0]!r} of its own. "
                    "Name a new or empty folder."
                )
            store.mark()
        return cls(root.patient())

    def format(self) -> int | None:
        """The version in its marker, or None if it has no marker."""
        marker = self.root / MARKER
        try:
            version = int(json.loads(marker.read())["format_version"])
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError):
            raise UsageError(f"{marker.url} is not the marker of a result store.") from None
        if version > FORMAT_VERSION:
            raise SalientShapeError(
                f"{self.root.url} has format {version}, and this salientshape reads up to "
                f"{FORMAT_VERSION}. Upgrade it."
            )
        return version

    def mark(self) -> None:
        (self.root / MARKER).write(json.dumps({"format_version": FORMAT_VERSION}).encode())

    @property
    def locks(self) -> Location:
        return self.root / STATE / "locks"

    @property
    def latest_run(self) -> Location:
        return self.root / STATE / "run.json"

    def keywords(self) -> list[str]:
        """Those with published results."""
        files = (name.partition("/") for name in (self.root / "objects").files())
        folders = (folder for folder, _, name in files if name == Partition.OBJECTS_NAME)
        return sorted({keyword_of(each) for each in folders if each.startswith(_PARTITION)})

    def started_keywords(self) -> set[str]:
        """Those with any stored work, published or not."""
        folders = concurrently(Location.names, (self.root / each for each in (*TABLES, ORIGINALS)))
        names = (name for folder in folders for name in folder if name.startswith(_PARTITION))
        return set(map(keyword_of, names))

    def sizes(self) -> dict[str, int]:
        """The size of each file in its tables, by path within the store."""
        return _sizes([self.root / table for table in TABLES])


@dataclass(frozen=True)
class Partition:
    """One keyword's files. All but `objects` are named by key, and never change once written."""

    root: Location
    keyword: str

    OBJECTS_NAME = "part-0.parquet"

    @cached_property
    def name(self) -> str:
        """Of its folders: as format 1 spelt it, until a run has migrated the store."""
        name, old = partition_name(self.keyword), format_1_partition_name(self.keyword)
        may_be_old = old != name and len(old) <= MAX_FOLDER_NAME
        return (
            old if may_be_old and (self.root / "objects" / old / self.OBJECTS_NAME).info() else name
        )

    def _folder(self, table: str) -> Location:
        return self.root / table / self.name

    @property
    def objects(self) -> Location:
        """A single file, since no store can swap several at once."""
        return self._folder("objects") / self.OBJECTS_NAME

    def ingest(self, batch: str) -> Location:
        return self._folder("ingest") / f"{batch}.parquet"

    def original(self, sha256: str) -> Location:
        return self._folder(ORIGINALS) / sha256

    def photos(self, batch: str) -> Location:
        return self._folder("photos") / f"{batch}.parquet"

    def features(self, batch: str, key: str) -> Location:
        return self._folder("features") / f"{batch}-{key}.parquet"

    def cuts(self, batch: str, number: int, key: str) -> Location:
        name = f"{batch}-{key}" if key else batch
        return self._folder("rounds") / f"round={number}/{name}.parquet"

    def prior(self, number: int, key: str) -> Location:
        return self._folder("priors") / f"round={number}/{key}.parquet"

    def sketches(self, key: str) -> Location:
        return self._folder("sketches") / f"{key}.parquet"

    def locations(self, batches: Sequence[str]) -> Location:
        """It numbers the `batches`, so their order is part of its name."""
        return self._folder("locations") / f"{digest(batches)}.parquet"

    def run(self, key: str) -> Location:
        return self._folder("runs") / f"{key}.parquet"

    def progress(self, name: str) -> Location:
        return self._folder(STATE) / f"{name}.json"

    def spill(self, key: str) -> Location:
        return self._folder(STATE) / f"{key}.spill"

    @property
    def corrections(self) -> Location:
        """A folder that nothing here tidies or removes, and that no migration moves."""
        return self.root / CORRECTIONS / partition_name(self.keyword)

    @property
    def hashes(self) -> Location:
        """A cache of the contents of source files whose stamps have changed."""
        return self._folder(STATE) / "hashes.parquet"

    def read_original(self, sha256: str) -> bytes:
        """A kept download. One that is damaged counts as missing."""
        data = self.original(sha256).read()
        if hashlib.sha256(data).hexdigest() != sha256:
            raise parquet.DamagedError(f"{self.original(sha256).url} is damaged.")
        return data

    def write_objects(self, chunks: Iterable[pa.Table], record: Record) -> None:
        """Publish the keyword. The earlier result stands until the last of the `chunks` is in."""
        schema = OBJECTS.with_metadata({FOOTER_KEY: record.model_dump_json()})
        with self.objects.replacing() as file, parquet.writer(file, schema) as writer:
            for chunk in chunks:
                writer.write_table(chunk, OBJECTS_PER_GROUP)

    def record(self) -> Record | None:
        try:
            return Record.from_footer(parquet.schema(self.objects))
        except FileNotFoundError:
            return None

    def files(self) -> dict[str, int]:
        """The size of each keyed or temporary file of ours, by path within the store."""
        return _sizes([self._folder(table) for table in (*TABLES, STATE)])

    def files_of(self, record: Record) -> list[Location]:
        files = [self.sketches(record.key), self.run(record.key), self.locations(record.batches)]
        files += [self.prior(*each) for each in record.rounds[1:]]
        for batch in record.batches:
            files += [self.ingest(batch), self.photos(batch), *self.made_from(batch, record)]
        return files

    def made_from(self, batch: str, record: Record) -> list[Location]:
        """The files that the stages after ingest made of one of the record's batches."""
        files = [self.cuts(batch, *each) for each in record.rounds]
        return [*files, self.features(batch, record.features)] if record.features else files

    def tidy(self, record: Record, found: dict[str, int]) -> None:
        """Remove the `found` files that `record` has superseded."""
        concurrently(Location.remove, (self.root / path for path in found.keys() - record.files))

    def tidy_spills(self, found: dict[str, int]) -> None:
        """Remove what the tasks of an interrupted run left for each other."""
        concurrently(Location.remove, (self.root / p for p in found if p.endswith(".spill")))

    def originals(self) -> set[str]:
        """The names of its kept downloads, and of any that were left half written."""
        names = (name for name, _ in scan(self._folder(ORIGINALS)))
        return set(filter(_ORIGINAL_NAME.fullmatch, names))

    def remove(self) -> None:
        """Remove all that runs wrote. `objects` goes first, so that no reader sees half of it."""
        self.objects.remove()
        concurrently(Location.remove, [self.hashes, *(self.root / path for path in self.files())])
        concurrently(Location.remove, map(self.original, self.originals()))
        for table in (*TABLES, ORIGINALS, STATE) if self.root.is_local else ():
            for folder, _, _ in os.walk(self._folder(table).path, topdown=False):
                with suppress(OSError):  # It holds a file that is not ours.
                    os.rmdir(folder)


def _sizes(folders: list[Location]) -> dict[str, int]:
    return {
        f"{folder.below}/{name}": info["size"]
        for folder, files in zip(folders, concurrently(Location.files, folders), strict=True)
        for name, info in files.items()
        if _OUR_NAME.fullmatch(name.rpartition("/")[2])
    }
