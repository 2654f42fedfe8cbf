"""The files of one folder as a stream, since fsspec's listing of a million takes a gigabyte."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from salientshape.files.storage import Location


def scan(folder: Location, deep: bool = False) -> Iterator[tuple[str, int]]:
    """The name of each file directly in `folder`, if that exists, and a stamp.

    The stamp changes with the file's content. It can be compared only within this process.
    A disk's folders are named too, since no file can take their place. A `deep` scan, which is for
    remote folders, also gives the paths of the files further down.
    """
    with suppress(FileNotFoundError):
        if folder.is_local:
            yield from _on_disk(folder)
        elif "s3" in folder.fs.protocol:
            yield from _on_s3(folder, deep)
        else:
            files = folder.files(depth=None if deep else 1)
            yield from ((name, hash(repr(each))) for name, each in files.items())


def _on_disk(folder: Location) -> Iterator[tuple[str, int]]:
    with folder.attempt(lambda: os.scandir(folder.path)) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                found = entry.stat(follow_symlinks=entry.is_file())  # A link may be broken.
                stamp = found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino
                yield entry.name, hash(stamp)


def _on_s3(folder: Location, deep: bool) -> Iterator[tuple[str, int]]:
    bucket, key, _ = folder.fs.split_path(folder.path.rstrip("/"))
    prefix = key and f"{key}/"
    asked = {"Bucket": bucket, "Prefix": prefix} | ({} if deep else {"Delimiter": "/"})
    while True:
        page = folder.attempt(partial(folder.fs.call_s3, "list_objects_v2", **asked))
        for each in page.get("Contents", ()):
            if name := each["Key"][len(prefix) :]:
                yield name, hash((each["Size"], each.get("ETag"), each["LastModified"]))
        if not page.get("IsTruncated"):
            return
        asked["ContinuationToken"] = page["NextContinuationToken"]
