"""COCO JSON: boxes, with or without masks as polygons or run lengths."""

import posixpath
from collections import defaultdict
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field, TypeAdapter, ValidationError
from pydantic.dataclasses import dataclass

from salientshape.errors import UsageError, suggestion
from salientshape.files.storage import Location
from salientshape.supervised.truth.base import (
    Label,
    Legend,
    check_proportions,
    how_to_say,
    path_parts,
    same_name,
)
from salientshape.supervised.truth.masks import on_grid
from salientshape_ops.masks.rectangles import probability_map
from salientshape_ops.types import Array, Mask

FINER = 5  # Polygons are drawn this much finer than the grid, as the COCO API draws them.
Side = Annotated[int, Field(gt=0, le=2**16)]
Number = Annotated[float, Field(allow_inf_nan=False)]


@dataclass(slots=True)
class _Runs:
    size: tuple[Side, Side]
    counts: str | list[int]


@dataclass(slots=True)
class _Annotation:
    image_id: int | str
    category_id: int | str
    bbox: tuple[Number, Number, Number, Number] | tuple[()] | None = None
    segmentation: _Runs | list[list[Number]] | None = None
    iscrowd: bool = False

    @property
    def has_mask(self) -> bool:
        return isinstance(self.segmentation, _Runs) or any(self.segmentation or ())


@dataclass(slots=True)
class _Image:
    id: int | str
    file_name: str
    width: Side
    height: Side


@dataclass(slots=True)
class _Category:
    id: int | str
    name: str


@dataclass(slots=True)
class _File:
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


class CocoFile:
    lists_absence = True
    has_instances = True

    def __init__(self, file: Location, keyword: str | None, legend: Legend) -> None:
        self._url = file.url
        try:
            content = TypeAdapter(_File).validate_json(file.read().removeprefix(b"\xef\xbb\xbf"))
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"][:3])) or "the file"
            raise UsageError(f"{file.url} is not COCO JSON. In {place}: {first['msg']}.") from None
        wanted = self._categories(content, keyword, legend)
        self._annotations = defaultdict(list)
        for each in content.annotations:
            if str(each.category_id) in wanted and (each.bbox or each.has_mask):
                self._annotations[str(each.image_id)].append(each)
        self.has_masks = any(a.has_mask for some in self._annotations.values() for a in some)
        self._images = defaultdict(list)
        for image in content.images:
            self._images[path_parts(_without_query(image.file_name))[0]].append(image)

    def lists(self, image: str) -> bool:
        return self._entry(image) is not None

    def outlines(self, image: str) -> bool:
        entry = self._entry(image)
        return entry is not None and any(a.has_mask for a in self._annotations[str(entry.id)])

    def read(self, image: str, shape: tuple[int, int]) -> Label:
        """Beside objects with masks, the box of one that has none is ignored."""
        entry = self._entry(image)
        assert entry
        what = f"The entry for {entry.file_name} in {self._url}"
        check_proportions(what, (entry.height, entry.width), shape)
        size, grid = np.array([entry.width, entry.height] * 2), np.array(shape[::-1] * 2)
        instances, boxed = np.zeros(shape, np.int32), np.zeros(shape, bool)
        boxes: tuple[list, list] = ([], [])
        for number, each in enumerate(self._annotations[str(entry.id)], 1):
            try:
                mask = _mask(each, entry, shape) if each.has_mask else None
            except ValueError:
                raise UsageError(f"{what} has a damaged segmentation.") from None
            if each.bbox:
                box = _corners(each.bbox) / size
            else:
                box = _corners(cv2.boundingRect(np.asarray(mask, np.uint8))) / grid
            boxes[each.iscrowd].append(box)
            if mask is None:
                boxed |= probability_map(np.rint(box * grid)[None], shape) > 0
            else:
                instances[mask] = number
        objects, crowds = (np.reshape(each, (-1, 4)) for each in boxes)
        truth = instances > 0 if self.outlines(image) else boxed
        ignored = boxed & ~truth
        unknown = ignored if ignored.any() else None
        return Label(truth.astype(np.float32), None, unknown, objects, crowds, instances)

    def _categories(self, content: _File, keyword: str | None, legend: Legend) -> set[str]:
        """The ids of the categories that are the object. Without a keyword, all of them are."""
        names = {str(each.id): each.name for each in content.categories}
        used = {str(each.category_id) for each in content.annotations}

        def called(name: str) -> set[str]:
            return {number for number, each in names.items() if same_name(each, name)}

        if legend.object == ("all",) or not (legend.object or keyword):
            return used
        if not legend.object and not called(str(keyword)) and len(used) <= 1:
            return used
        wanted = set()
        for name in legend.object or [str(keyword)]:
            if not (found := called(name) or {name} & names.keys()):
                raise UsageError(
                    f"{self._url} has no category {name!r}. "
                    f"{suggestion(name, [*names.values()])} {how_to_say('CATEGORY')}"
                )
            wanted |= found
        return wanted

    def _entry(self, image: str) -> _Image | None:
        """The entry whose path ends as the photo's does. Either may have more folders in front."""
        own = path_parts(_without_query(image))
        fits = defaultdict(list)
        for entry in self._images.get(own[0], ()):
            other = path_parts(_without_query(entry.file_name))
            if all(a == b for a, b in zip(own, other, strict=False)):
                same_suffix = image.endswith(posixpath.splitext(entry.file_name)[1])
                fits[own == other, min(len(own), len(other)), same_suffix].append(entry)
        if not fits:
            return None
        best, *rivals = fits[max(fits)]
        if rivals:
            raise UsageError(
                f"In {self._url}, both {best.file_name} and {rivals[0].file_name} could be the "
                f"photo {image}. Write each `file_name` from the folder of the photos."
            )
        return best


def _without_query(path: str) -> str:
    return path.partition("?")[0] if "://" in path else path


def _corners(box: "tuple[float, ...] | cv2.typing.Rect") -> Array:
    x, y, width, height = box
    return np.array([x, y, x + width, y + height])


def _mask(annotation: _Annotation, image: _Image, shape: tuple[int, int]) -> Mask:
    if isinstance(runs := annotation.segmentation, _Runs):
        counts = _counts(runs.counts) if isinstance(runs.counts, str) else runs.counts
        if sum(counts) != runs.size[0] * runs.size[1]:
            raise ValueError("the runs do not fill the photo")
        columns = np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(runs.size[::-1])
        return on_grid(columns.T, shape)
    canvas = np.zeros((shape[0] * FINER, shape[1] * FINER), np.uint8)
    scale = np.array(canvas.shape[::-1]) / (image.width, image.height)
    for polygon in filter(None, runs or ()):
        points = np.rint(np.reshape(polygon, (-1, 2)) * scale - 0.5).clip(-(2**15), 2**15)
        cv2.fillPoly(canvas, [points.astype(np.int32)], (1,))
    return canvas[FINER // 2 :: FINER, FINER // 2 :: FINER] > 0


def _counts(text: str) -> list[int]:
    """Run lengths from COCO's string: five bits a character, low bits first, and from the fourth
    run on as the difference from the run before last."""
    counts: list[int] = []
    value = shift = 0
    for code in (ord(character) - 48 for character in text):
        value, shift = value | (code & 31) << shift, shift + 5
        if not code & 32:
            value -= (code & 16 > 0) << shift
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts
