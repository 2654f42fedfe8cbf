"""The folder that an export goes to, and the list by which the next export knows its files.

Labels and copied photos have no room for a signature, so the list holds each file's SHA-256.
"""

import hashlib
from collections.abc import Callable, Collection

from pydantic import BaseModel, ValidationError

from salientshape.errors import UsageError
from salientshape.outputs import refuse_foreign
from salientshape.storage import Location, absolute, concurrently

MANIFEST = ".salientshape-export"


class _Manifest(BaseModel):
    format: str
    files: dict[str, str | None] = {}
    """None for a file that an export was about to write."""


class Destination:
    """Where `paths` are to be written, in place of the earlier files for which `replaces` holds.

    Raises `UsageError`, with nothing touched, if that would cost a file that is not ours.
    """

    def __init__(
        self, url: str, format: str, paths: Collection[str], replaces: Callable[[str], bool]
    ) -> None:
        folder = Location(absolute(url), "output")
        refuse_foreign(folder, ())
        earlier = _read_manifest(folder / MANIFEST, format).files
        # Only what the listing shows, so that no entry can lead out of the folder.
        earlier = {path: earlier[path] for path in folder.files() if path in earlier}
        self._replaced = {path for path in earlier if replaces(path)}
        concurrently(lambda path: _refuse_edited(folder / path, earlier[path]), self._replaced)
        refuse_foreign(folder, (path for path in paths if path not in earlier))

        self.folder = folder.patient()
        self._manifest = _Manifest(format=format, files=earlier | dict.fromkeys(paths))
        self._kept = {path: earlier[path] for path in earlier.keys() - self._replaced}
        self._written: dict[str, str] = {}
        folder.make_bucket()
        self._save()

    def write(self, path: str, data: bytes) -> None:
        (self.folder / path).write(data)
        self._written[path] = hashlib.sha256(data).hexdigest()

    def remove(self, path: str) -> None:
        (self.folder / path).remove()

    def tidy(self) -> int:
        """Remove the earlier files that were not written again, and count them."""
        stale = self._replaced - self._written.keys()
        concurrently(self.remove, stale)
        self._manifest.files = dict(sorted((self._kept | self._written).items()))
        self._save()
        return len(stale)

    def _save(self) -> None:
        (self.folder / MANIFEST).write(self._manifest.model_dump_json().encode())


def _read_manifest(file: Location, format: str) -> _Manifest:
    try:
        manifest = _Manifest.model_validate_json(file.read())
    except FileNotFoundError:
        return _Manifest(format=format)
    except ValidationError:
        raise UsageError(f"{file.url} is damaged. Name another place for the output.") from None
    if manifest.format != format:
        raise UsageError(
            f"{Location(file.root).url} holds an export as {manifest.format}. "
            f"Name another place for {format}, or delete that folder."
        )
    return manifest


def _refuse_edited(file: Location, sha256: str | None) -> None:
    if sha256 and hashlib.sha256(file.read()).hexdigest() != sha256:
        raise UsageError(
            f"{file.url} was changed after it was exported, and would be overwritten or removed. "
            "Move it away, or name another place for the output."
        )
