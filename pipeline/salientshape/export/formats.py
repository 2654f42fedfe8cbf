"""The table of export formats. Each is a module here, with a `FORMAT`."""

from importlib import import_module
from typing import TYPE_CHECKING

from salientshape.errors import UsageError, suggestion

if TYPE_CHECKING:
    from salientshape.export.base import Format

FORMATS = ("masks", "cutouts", "saliency", "crops", "coco", "yolo")


def export_format(name: str) -> "Format":
    if name not in FORMATS:
        raise UsageError(f"There is no format {name!r}. {suggestion(name, FORMATS)}")
    return import_module(f"salientshape.export.{name}").FORMAT
