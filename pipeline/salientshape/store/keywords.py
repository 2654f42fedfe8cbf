"""Check the names of keywords, and rename or drop those of a store."""

import json
import unicodedata
from collections.abc import Callable, Sequence
from itertools import chain

from salientshape.errors import UsageError, pick
from salientshape.files.storage import Location, concurrently
from salientshape.store import lock, parquet
from salientshape.store.columns import batched
from salientshape.store.corrections import CorrectionLog
from salientshape.store.layout import MAX_FOLDER_NAME, Partition, Store, partition_name
from salientshape.store.migration import migrate
from salientshape.store.status import latest_run
from salientshape.store.stored import StoredKeyword


def check_keywords(keywords: Sequence[str]) -> None:
    seen: dict[str, str] = {}
    for keyword in keywords:
        if not keyword.strip() or any(unicodedata.category(c) in ("Cc", "Cs") for c in keyword):
            raise UsageError(f"The keyword {keyword!r} is blank or has a control character.")
        folder = partition_name(keyword)
        if len(folder.encode()) > MAX_FOLDER_NAME:
            raise UsageError(
                f"The keyword {keyword!r} is too long for a folder name. "
                "Shorten it, and give the full text as its prompt."
            )
        alike = unicodedata.normalize("NFC", folder).lower()
        if (other := seen.setdefault(alike, keyword)) != keyword:
            raise UsageError(
                f"The keywords {other!r} and {keyword!r} differ only in case or in how accents are "
                "encoded, so on some disks they would share a folder. Rename one."
            )


def remove_keywords(
    store: Store, keywords: Sequence[str], notify: Callable[[str], None]
) -> list[str]:
    """Remove all that runs stored for these keywords, finished or not. Returns their names."""
    with lock.hold(store.locks, notify):
        migrate(store)
        if not (known := sorted({*store.started_keywords(), *latest_run(store)["keywords"]})):
            raise UsageError(f"{store.root.url} has no keyword.")
        names = list(dict.fromkeys(pick(each, known) for each in keywords))
        _remove(store, names)
    return names


def rename_keyword(store: Store, keyword: str, name: str, notify: Callable[[str], None]) -> str:
    """Give a keyword's results, kept downloads and corrections a new `name`. Returns the old one.

    All is copied and published before anything is removed, so an interruption loses nothing.
    """
    with lock.hold(store.locks, notify) as held:
        migrate(store)
        if not (known := store.keywords()):
            raise UsageError(f"{store.root.url} has no keyword.")
        old, new = Partition(store.root, pick(keyword, known)), Partition(store.root, name)
        if name in known:
            raise UsageError(f"The results have a keyword {name!r} already.")
        for other in known:
            check_keywords([other, name])

        def moved(path: str) -> str:
            table, _, rest = path.split("/", 2)
            return f"{table}/{new.name}/{rest}"

        def copy(file: Location) -> None:
            (store.root / moved(file.below)).write(file.read())

        record = StoredKeyword(old).record
        tables = (store.root / path for path in old.files())
        originals = map(old.original, old.originals())
        for block in batched(chain(tables, CorrectionLog(old).files(), originals)):
            concurrently(copy, block)
        sizes = {moved(path): size for path, size in record.files.items()}
        renamed = record.model_copy(update={"keyword": name, "files": sizes})
        new.write_objects(parquet.read_groups(old.objects), renamed)
        lock.confirm(held)
        _remove(store, [old.keyword])
    return old.keyword


def _remove(store: Store, names: Sequence[str]) -> None:
    latest = latest_run(store)
    latest["keywords"] = [each for each in latest["keywords"] if each not in names]
    latest["errors"] = {k: error for k, error in latest["errors"].items() if k not in names}
    store.latest_run.write(json.dumps(latest).encode())
    for name in names:
        Partition(store.root, name).remove()
