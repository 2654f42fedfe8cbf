"""A YOLO segmentation data set: `data.yaml`, a list per split, `images/` and `labels/`."""

from contextlib import ExitStack

import yaml

from salientshape.export.base import Annotation, DataSet, Format, Index, Rendered, Sample, Writing
from salientshape.export.images import jpeg_and_objects
from salientshape_ops.masks.outlines import joined

DESCRIPTION, SPLIT, IMAGE = "data.yaml", "{}.txt", "images/{}.jpg"


def render(sample: Sample) -> Rendered:
    jpeg, objects = jpeg_and_objects(sample)
    lines = []
    for category, polygons in objects:
        shares = (joined(polygons) / (sample.width, sample.height)).ravel().tolist()
        lines.append(f"{category}{' %.6f' * len(shares) % tuple(shares)}\n")
    return Rendered((jpeg, "".join(lines).encode()), [Annotation(each) for each, _ in objects])


def write_index(data: DataSet, writing: Writing) -> None:
    """Ultralytics reads paths from where `data.yaml` lies, and a list's if they begin with ./"""
    filled = set()
    with ExitStack() as stack:
        files = {split: stack.enter_context(writing(SPLIT.format(split))) for split in data.splits}
        for split, row in data.photos():
            files[split](f"./{IMAGE.format(row.stem)}\n")
            filled.add(split)
    lists = {split: SPLIT.format(split) for split in data.splits if split in filled}
    # The key `val` is required, and an empty list is an error there.
    description = {"train": SPLIT.format("train"), "val": SPLIT.format("train"), **lists}
    names = {"names": dict(enumerate(data.classes))}
    with writing(DESCRIPTION) as write:
        write(yaml.safe_dump(description | names, sort_keys=False))


def classes(description: bytes) -> list[str]:
    return [*yaml.safe_load(description)["names"].values()]


FORMAT = Format(
    (IMAGE, "labels/{}.txt"),
    render,
    index=Index(DESCRIPTION, SPLIT, write_index, classes, 0),
    reserved="images",  # Readers find a label by replacing the last such folder with `labels`.
    least_side=10,  # Ultralytics counts a smaller photo as corrupt.
)
