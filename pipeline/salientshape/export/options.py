"""The options of an export, checked."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from salientshape.errors import UsageError
from salientshape.export.formats import export_format
from salientshape.files.digest import digest
from salientshape.store.reader import Keywords
from salientshape_ops.types import Mask

SPLITS = ("train", "val", "test")


@dataclass(frozen=True)
class Options:
    """docs/exports.md describes each one. `sketches` are silhouettes."""

    format: str
    keyword: Keywords = None
    top: int | None = None
    has_object: bool = False
    all: bool = False
    where: str | None = None
    sketches: Sequence[Mask] = ()
    split: str | Sequence[float] | None = None
    aspect: str | float | None = None
    trim: bool = False
    allow_shrink: bool = False

    def __post_init__(self) -> None:
        is_data_set = export_format(self.format).index is not None
        if self.aspect is not None and self.format != "crops":
            raise UsageError(f"An aspect ratio is for crops, not for {self.format}.")
        if self.trim and self.format != "cutouts":
            raise UsageError(f"Trimming is for cutouts, not for {self.format}.")
        if self.split is not None and not is_data_set:
            raise UsageError(f"A split is for coco and yolo, not for {self.format}.")
        if self.all and self.has_object:
            raise UsageError(
                "--all takes every photo, and --has-object takes only the kept ones. "
                "Give one of them."
            )
        if self.top is not None and self.top < 1:
            raise UsageError("top must be at least 1.")
        self.ratio(), self.shares()

    @property
    def only_kept(self) -> bool:
        """A data set's labels and a sketch's matches both claim that a photo shows the keyword."""
        claims = export_format(self.format).index is not None or len(self.sketches) > 0
        return self.has_object or (claims and not self.all)

    @property
    def choice(self) -> str:
        """A digest of what chooses among a keyword's photos."""
        drawn = [each.tobytes() for each in self.sketches]
        return digest(self.only_kept, self.all, self.top, self.where, drawn)

    def ratio(self) -> float | None:
        """A crop's width over its height."""
        if self.aspect is None:
            return None
        width, colon, height = str(self.aspect).partition(":")
        sides = _numbers([width, height if colon else 1])
        if sides and min(sides) > 0 and 0 < (ratio := sides[0] / sides[1]) < math.inf:
            return ratio
        raise UsageError(f"aspect: {self.aspect!r} is not a width and a height, such as 16:9.")

    def shares(self) -> dict[str, float] | None:
        """Each split's share of the photos, if a split was given. None of them is 0."""
        if self.split is None:
            return None
        is_text = not isinstance(self.split, list | tuple)
        parts = _numbers(
            re.split("[/:,]", str(self.split).replace("%", "")) if is_text else [*self.split]
        )
        total = sum(parts)
        adds_up = math.isclose(total, 100) or math.isclose(total, 1)
        if not adds_up or len(parts) > len(SPLITS) or min(parts) < 0 or not parts[0]:
            raise UsageError(
                f"split: {self.split!r} is not the shares of train, val and test that add up to "
                "100, such as 90/10 or 80/10/10."
            )
        named = zip(SPLITS, parts, strict=False)
        return {name: round(part / total, 9) for name, part in named if part}


def _numbers(parts: Sequence[str | float]) -> list[float]:
    """Nothing if any part is not a number."""
    try:
        return [*map(float, parts)]
    except (TypeError, ValueError):
        return []
