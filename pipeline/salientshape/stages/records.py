"""What the stages pass to each other. Fields are named after the columns that store them."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class WorkingCopy:
    """A photo as every stage after ingest sees it, and the size of its upright original.

    A photo that is already cut out has its `own_mask`, as a PNG file.
    """

    jpeg: bytes
    width: int
    height: int
    own_mask: bytes | None = None


@dataclass(frozen=True)
class StoredCut:
    """A cut's fields, with its `mask`, `saliency` and `instances` as PNG files."""

    mask: bytes
    saliency: bytes
    regions: int
    hints: bytes
    instances: bytes | None
    quality: float | None


@dataclass(frozen=True)
class StoredFeatures:
    """A float16 `summary`, and patches as a `.npy` file. Only round 0 stores the `dense` ones."""

    summary: bytes
    dense: bytes


@dataclass(frozen=True)
class CutPhoto:
    """A photo with its first cut, its `summary`, and the appearance model's `dense` features."""

    copy: WorkingCopy
    cut: StoredCut
    summary: bytes
    dense: bytes


@dataclass(frozen=True)
class Exemplar:
    """A photo that a prior learns from, with its current `mask`."""

    image: str
    jpeg: bytes
    mask: bytes
    dense: bytes


@dataclass(frozen=True)
class Box:
    """In pixels of the upright original."""

    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True)
class ObjectBox(Box):
    area: float


@dataclass(frozen=True)
class Boxes:
    """Where a mask lies. Areas are shares of the photo, and an empty mask has no boxes."""

    area: float
    objects: list[ObjectBox]
    box: Box | None = None
    rectangle: Box | None = None

    def columns(self) -> dict[str, Any]:
        whole = vars(self.box) if self.box else {}
        return {
            **{f"box_{name}": value for name, value in whole.items()},
            "area": self.area,
            "objects": [vars(each) for each in self.objects],
            "rectangle": self.rectangle and vars(self.rectangle),
        }


@dataclass(frozen=True)
class Measures:
    """What the ranking reads of a cut."""

    scene_complexity: float
    imprecise_cut: float
    incompleteness: float
    shapes: bytes


@dataclass(frozen=True)
class MeasuredCut:
    cut: StoredCut
    boxes: Boxes
    measures: Measures
    features: StoredFeatures
    fingerprint: bytes | None = None

    def columns(self) -> dict[str, Any]:
        """Its part of a row of `rounds`."""
        parts = vars(self.cut) | vars(self.measures) | vars(self.features) | self.boxes.columns()
        return parts | {"fingerprint": self.fingerprint}


@dataclass(frozen=True)
class StandingCut:
    """What a group round gives where the first mask stands, with all that was measured of it."""

    saliency: bytes
    quality: float | None

    def columns(self) -> dict[str, Any]:
        """What it changes in the photo's row of round 0."""
        return vars(self) | {"hints": b"", "dense": b""}
