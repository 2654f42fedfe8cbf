"""What is installed in this process, for the record and for comparing workers with the client."""

from collections.abc import Iterable
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from salientshape.files.digest import digest

OWN = "salientshape"
WEIGHT_SUFFIXES = (".npz", ".onnx")

_WORKERS_FOLDERS = ("cluster", "export", "images", "processes", "run", "stages", "store")


def package_folder(package: str) -> Path:
    spec = find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent


def versions(distributions: Iterable[str]) -> dict[str, str]:
    return {name: _own_version() if name == OWN else _version(name) for name in distributions}


@cache
def _version(distribution: str) -> str:
    """Without its local part, by which PyTorch tells its CPU build from its GPU builds."""
    try:
        return metadata.version(distribution).partition("+")[0]
    except metadata.PackageNotFoundError:
        return "none"


@cache
def _own_version() -> str:
    """With a hash of the files that workers run, so that no one has to remember to raise it."""
    folders = [package_folder(OWN) / name for name in _WORKERS_FOLDERS]
    files = (
        file
        for folder in (package_folder("salientshape_ops"), *folders)
        for file in sorted(folder.rglob("*"))
        if file.suffix in (".py", *WEIGHT_SUFFIXES)
    )
    return f"{_version(OWN)}+{digest([file.read_bytes() for file in files])}"
