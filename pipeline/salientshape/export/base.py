"""The records that pass through an export, and what it asks of a format."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

Box = tuple[int, ...]
"""x, y, width and height, at the working size."""


class Row(NamedTuple):
    """What an export writes of a row of `objects`. `stem` is its files' path, less any suffix."""

    keyword: str
    stem: str
    image: str
    url: str
    sha256: str
    width: int
    height: int
    rank: int
    license: str | None
    owner: str | None


@dataclass(frozen=True)
class Label:
    """A photo's `mask` and `instances` under one keyword, and that keyword's class id, from 0.

    `matched` is around the object that fits a sketch best.
    """

    mask: bytes
    category: int = 0
    instances: bytes | None = None
    matched: Box | None = None


@dataclass(frozen=True)
class Sample:
    """One photo: its `original` file, and the PNG that its last round `stored` for the format.

    In a data set that PNG has the class `category`, and `others` are the photo's masks under
    further keywords. `aspect` is the wanted width over height of a crop.
    """

    original: bytes
    stored: bytes
    width: int
    height: int
    category: int = 0
    others: tuple[Label, ...] = ()
    aspect: float | None = None
    trim: bool = False
    instances: bytes | None = None
    matched: Box | None = None

    @property
    def labels(self) -> tuple[Label, ...]:
        return (Label(self.stored, self.category, self.instances), *self.others)


class Annotation(NamedTuple):
    """One object of a data set. `record` is what the format's index holds of it, if anything."""

    category: int
    record: str = ""


@dataclass(frozen=True)
class Rendered:
    """The content of each of a format's `files`, and a data set's objects in them."""

    files: tuple[bytes, ...]
    annotations: Sequence[Annotation] = ()


class DataSet(Protocol):
    """The written photos, which come as streams, since there may be a million."""

    classes: Sequence[str]
    """Every class name, in the order of the ids."""
    splits: Sequence[str]

    @property
    def categories(self) -> list[int]:
        """The ids, from 0, of the classes that have an object."""

    @property
    def licenses(self) -> list[str]: ...

    def photos(self) -> Iterator[tuple[str, Row]]:
        """Each photo's split and row."""

    def objects(self) -> Iterator[tuple[str, Sequence[Annotation]]]:
        """Each photo's split and objects, in the same order."""


Writing = Callable[[str], AbstractContextManager[Callable[[str], object]]]
"""Opens the file at a path of the export, as a function that appends text to it."""


@dataclass(frozen=True)
class Index:
    """What makes a data set of the photos' files.

    `write` makes the file at `path`, and one `split_path` for each split.
    `classes` reads the class names back from the first. The classes' ids begin at `first_id`.
    """

    path: str
    split_path: str
    write: Callable[[DataSet, Writing], None]
    classes: Callable[[bytes], list[str]]
    first_id: int


@dataclass(frozen=True)
class Format:
    """`files` are the paths of one photo's files, with {} for its keyword's folder and its name.

    `render` runs in an isolated process, on this `column` of the last round. A format that
    `needs_object` skips empty masks; one without `needs_original` is given an empty file.
    No folder within {} is given the name `reserved`, and no photo has a side under `least_side`.
    """

    files: tuple[str, ...]
    render: Callable[[Sample], Rendered]
    column: str = "mask"
    needs_object: bool = True
    needs_original: bool = True
    index: Index | None = None
    reserved: str | None = None
    least_side: int = 1

    def paths(self, stem: str) -> list[str]:
        return [path.format(stem) for path in self.files]

    def stem(self, path: str) -> str | None:
        """The stem of the photo whose first file is at `path`, if it is such a file."""
        before, after = self.files[0].split("{}")
        fits = path.startswith(before) and path.endswith(after)
        return path[len(before) : -len(after)] if fits else None
