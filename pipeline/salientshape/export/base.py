"""What an export asks of a format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Shot:
    """One photo: its `original` file, and the PNGs that its last round stored.

    `category` is its keyword's place among the exported ones, from 0. `aspect` is the wanted
    width over height of a crop.
    """

    original: bytes
    mask: bytes
    saliency: bytes
    width: int
    height: int
    category: int = 0
    aspect: float | None = None


@dataclass(frozen=True)
class Rendered:
    """The content of each of a format's `files`, and what its index needs to know of them."""

    files: tuple[bytes, ...]
    notes: Any = None


@dataclass(frozen=True)
class Entry:
    """An exported photo: its row of `objects`, its files' paths and its `Rendered.notes`."""

    row: dict[str, Any]
    paths: tuple[str, ...]
    notes: Any


@dataclass(frozen=True)
class Index:
    """The file that makes a data set of the photos' files, from their entries and the keywords."""

    path: str
    content: Callable[[Sequence[Entry], Sequence[str]], bytes]


@dataclass(frozen=True)
class Format:
    """`files` are the paths of one photo's files, with {} for its keyword's folder and its name.

    `render` runs in an isolated process. A format that `needs_object` skips empty masks.
    No folder within {} is given the name `reserved`.
    """

    files: tuple[str, ...]
    render: Callable[[Shot], Rendered]
    needs_object: bool = True
    takes_aspect: bool = False
    index: Index | None = None
    reserved: str | None = None
