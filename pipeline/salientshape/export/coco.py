"""A COCO instance-segmentation data set: `annotations.json`, a file per split, and `images/`."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import count

from pycocotools import mask as coco_mask

from salientshape.export.base import Annotation, DataSet, Format, Index, Rendered, Sample, Writing
from salientshape.export.credits import credit
from salientshape.export.images import jpeg_and_objects

WHOLE, SPLIT = "annotations.json", "{}.json"

_compact = json.JSONEncoder(separators=(",", ":")).encode


def render(sample: Sample) -> Rendered:
    jpeg, objects = jpeg_and_objects(sample)
    annotations = []
    for category, polygons in objects:
        segmentation = [each.ravel().tolist() for each in polygons]
        filled = coco_mask.merge(coco_mask.frPyObjects(segmentation, sample.height, sample.width))
        if area := int(coco_mask.area(filled)):
            record = {
                "category_id": category + 1,
                "bbox": [*map(int, coco_mask.toBbox(filled))],
                "area": area,
                "iscrowd": 0,
                "segmentation": segmentation,
            }
            # As text, polygons take a fifth of the memory, and are encoded once and in parallel.
            annotations.append(Annotation(category, _compact(record)[1:-1]))
    return Rendered((jpeg,), annotations)


def write_index(data: DataSet, writing: Writing) -> None:
    """An image or an annotation has the same id in every file."""
    licenses = {name: number for number, name in enumerate(data.licenses, 1)}
    head = {
        "info": {"description": "Objects labelled by the models of salientshape"},
        "licenses": [{"id": number, "name": name} for name, number in licenses.items()],
        "categories": [{"id": each + 1, "name": data.classes[each]} for each in data.categories],
    }
    paths = {split: SPLIT.format(split) for split in data.splits} | {WHOLE: WHOLE}
    with ExitStack() as stack:
        files = {name: stack.enter_context(writing(path)) for name, path in paths.items()}

        def write_list(before: str, items: Iterable[tuple[str, str]], after: str) -> None:
            separators = dict.fromkeys(files, "")
            for write in files.values():
                write(before)
            for split, text in items:
                for name in (split, WHOLE):
                    files[name](separators[name] + text)
                    separators[name] = ","
            for write in files.values():
                write(after)

        write_list(f'{_compact(head)[:-1]},"images":[', _images(data, licenses), "],")
        write_list('"annotations":[', _annotations(data), "]}")


def _images(data: DataSet, licenses: Mapping[str, int]) -> Iterator[tuple[str, str]]:
    for number, (split, row) in enumerate(data.photos(), 1):
        image = {"id": number, "file_name": f"{row.stem}.jpg", "width": row.width}
        image |= {"height": row.height, "rank": row.rank, **credit(row)}
        image |= {"license": licenses[row.license]} if row.license else {}
        yield split, _compact(image)


def _annotations(data: DataSet) -> Iterator[tuple[str, str]]:
    ids = count(1)
    for number, (split, objects) in enumerate(data.objects(), 1):
        for each in objects:
            yield split, f'{{"id":{next(ids)},"image_id":{number},{each.record}}}'


def classes(whole: bytes) -> list[str]:
    return [each["name"] for each in json.loads(whole)["categories"]]


FORMAT = Format(("images/{}.jpg",), render, index=Index(WHOLE, SPLIT, write_index, classes, 1))
