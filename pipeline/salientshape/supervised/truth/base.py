"""What every reader of labels returns, and what the user may say about the labels."""

import posixpath
import unicodedata
from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from salientshape.errors import UsageError
from salientshape.files.storage import Location
from salientshape_ops.types import Array, Mask

LEGEND_FILE = "labels.yaml"
PROPORTION_TOLERANCE = 0.05

Unlabelled: TypeAlias = Literal["absent", "skip"]


@dataclass(frozen=True)
class Label:
    """One photo's truth, on a grid that covers the upright photo.

    `truth` is a float32 probability map, all zero if the photo does not show the object. Its
    `ignored` pixels have no label of their own, and hold the nearest one. `rectangles` are the
    votes of several people, on that grid. `boxes` has one row per object and `crowds` one per
    group of objects that were not told apart: left, top, right, bottom, as shares of the photo.
    `instances` numbers the objects' pixels from 1, if the labels outline each object.
    """

    truth: Array
    rectangles: Array | None = None
    ignored: Mask | None = None
    boxes: Array | None = None
    crowds: Array | None = None
    instances: Array | None = None

    @property
    def shows_object(self) -> bool:
        return bool(self.truth.any()) or (self.boxes is not None and len(self.boxes) > 0)


class Reader(Protocol):
    lists_absence: bool  # Whether the format has entries for photos without the object.
    has_instances: bool  # Whether the labels read so far tell objects apart.

    def lists(self, image: str) -> bool:
        """Whether there is any entry for this photo."""

    def outlines(self, image: str) -> bool:
        """Whether a cut can be compared with that entry, pixel by pixel."""

    def read(self, image: str, shape: tuple[int, int]) -> Label: ...


@dataclass(frozen=True)
class Legend:
    """The mask values or categories that are the `object`, the values to `ignore`, and what an
    `unlabelled` photo is. Whatever is empty is inferred."""

    object: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    unlabelled: Unlabelled | None = None


class _LegendFile(BaseModel):
    model_config = ConfigDict(extra="forbid")
    object: str | list[str] | dict[str, str | list[str]] = []
    ignore: str | list[str] = []
    unlabelled: Unlabelled | None = None


def read_legend(file: Location, keyword: str | None, given: Legend) -> Legend:
    """What is `given`, completed from `file` if that exists. No keyword means every keyword."""
    try:
        said = _LegendFile.model_validate(yaml.load(file.read(), yaml.BaseLoader) or {})
    except FileNotFoundError:
        return given
    except (yaml.YAMLError, ValidationError, RecursionError):
        raise UsageError(
            f"Cannot read {file.url}. It may hold the lines `object: [1, 2]`, `ignore: [255]` "
            "and `unlabelled: absent` or `unlabelled: skip`."
        ) from None
    objects = said.object
    if isinstance(objects, dict):
        own = [each for name, each in objects.items() if not keyword or same_name(name, keyword)]
        objects = [value for each in own for value in _values(each)]
    return Legend(
        given.object or _values(objects),
        given.ignore or _values(said.ignore),
        given.unlabelled or said.unlabelled,
    )


def _values(some: str | list[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, some.split(",") if isinstance(some, str) else some)))


def how_to_say(example: object) -> str:
    return (
        f"Write `object: {example}` in a file {LEGEND_FILE} beside the labels, "
        f"or give `evaluate` the option `--object {example}`."
    )


def same_name(one: str, other: str) -> bool:
    """Whether two class names differ only in case, or in how their words are joined."""
    words = (normal(name).casefold().replace("_", " ").replace("-", " ") for name in (one, other))
    return next(words).split() == next(words).split()


def normal(path: str) -> str:
    """A path as it is compared, whichever system wrote it."""
    return unicodedata.normalize("NFC", path).replace("\\", "/")


def path_parts(path: str) -> list[str]:
    """A photo's stem, then its folders from the innermost."""
    return posixpath.splitext(posixpath.normpath(normal(path)))[0].split("/")[::-1]


def check_proportions(what: str, size: tuple[float, float], shape: tuple[int, int]) -> None:
    """Refuse a label whose (height, width) cannot be that of the photo on the grid `shape`."""
    (height, width), (rows, columns) = size, shape
    if abs(width * rows - height * columns) > PROPORTION_TOLERANCE * width * rows + max(size):
        raise UsageError(f"{what} has other proportions than its upright photo.")
