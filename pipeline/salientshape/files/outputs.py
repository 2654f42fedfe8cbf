"""Care that output overwrites only our own files."""

import os
import unicodedata
from contextlib import suppress

from salientshape.errors import UsageError
from salientshape.files.marks import MARKED_WITHIN, is_marked
from salientshape.files.storage import Location


def refuse_foreign_file(file: Location) -> None:
    """Raise `UsageError` unless `file` is missing or carries our mark."""
    if info := file.info():
        start = file.read(0, MARKED_WITHIN) if info["type"] == "file" and info["size"] else b""
        if not is_marked(start):
            raise UsageError(
                f"{file.url} was not made by salientshape, and would be overwritten. "
                "Name another place for the output."
            )


def refuse_file_as_folder(folder: Location) -> None:
    if (info := folder.info()) and info["type"] != "directory":
        raise UsageError(f"{folder.url} is a file. Name a folder for the output.")


def remove_if_empty(folder: Location) -> bool:
    with suppress(OSError):
        if folder.is_local:
            os.rmdir(folder.path)
            return True
    return False


def folded(name: str) -> str:
    """Alike for names that some disks take for the same."""
    return unicodedata.normalize("NFC", name).casefold()
