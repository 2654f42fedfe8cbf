"""Fit a saliency method to the user's own labels."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec

from salientshape.config.saliency import OutdatedModel, choose, model_file
from salientshape.errors import PhotoError, UsageError
from salientshape.files.prefetch import prefetched
from salientshape.files.storage import Location, absolute
from salientshape.images.photos import decode
from salientshape.sources.base import SourceSpec
from salientshape.sources.kinds import list_items, open_source
from salientshape.supervised.labels import Labels
from salientshape_ops.masks.rectangles import LabelError, consistency
from salientshape_ops.types import Array, Photo

TRAINABLE = ("learned", "crf")
CONSISTENCY_LEVEL = 0.9  # Liu et al.'s t: they train on photos whose C_0.9 is above 0.8.


@dataclass(frozen=True)
class Trained:
    used: int
    skipped: dict[str, int]


def train(
    photos: str,
    masks: str,
    out: str,
    method: str,
    min_consistency: float,
    *,
    from_scratch: bool = False,
    steps: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Trained:
    """Write a model file that the `saliency` setting accepts.

    `learned` starts from the shipped network unless `from_scratch` is set, and tells `progress`
    how many of its steps are done and how many there are.
    """
    if method not in TRAINABLE:
        raise UsageError(f"--saliency: only {' and '.join(TRAINABLE)} can be trained.")
    if method == "learned" and not all(map(find_spec, ("torch", "onnx"))):
        raise UsageError(
            "Training the learned method needs the extra salientshape[train]. "
            'In the project\'s folder, run: pip install ".[train]"'
        )
    if method == "crf" and steps is not None:
        raise UsageError("--steps applies only to the learned method.")
    file = Location(absolute(out), "output")
    _refuse_foreign(file)
    spec = SourceSpec(absolute(photos), "")
    labels = Labels(absolute(masks))
    listed = list_items(spec)
    items = [item for item in listed if item.image in labels]
    counts = Counter({"no label": len(listed) - len(items)})

    def examples() -> Iterator[tuple[Photo, Array, str | None]]:
        downloads = prefetched(open_source(spec).read, items, lambda item: item.size)
        for item, download in zip(items, downloads, strict=True):
            try:
                photo = decode(download.result()).photo
            except PhotoError as error:
                counts[error.status] += 1
                continue
            truth = labels.read(item.image, photo.shape).truth
            if consistency(truth, CONSISTENCY_LEVEL) < min_consistency:
                counts["inconsistent or empty label"] += 1
                continue
            counts["used"] += 1
            yield photo, truth, class_of(item.image)
        if not counts["used"]:
            causes = "".join(f" {cause}: {count}." for cause, count in (+counts).items())
            raise UsageError(f"None of the {len(listed)} photos in {spec!r} can be used.{causes}")

    try:
        if method == "crf":
            from salientshape_ops.saliency.crf import training

            weights = training.fit((photo, truth) for photo, truth, _ in examples())
        else:
            from salientshape_ops.saliency.learned.training import fitting

            fit = fitting.fit if from_scratch else fitting.adapt
            weights = fit(fitting.examples_of(examples()), steps, progress)
    except LabelError as error:
        raise UsageError(f"Cannot use these labels: {error}.") from None
    file.write(model_file(method, weights))
    return Trained(counts.pop("used"), dict(+counts))


def class_of(image: str) -> str | None:
    """The WordNet id that starts the name of an ImageNet photo."""
    found = re.match(r"n\d{8}", image.rpartition("/")[2])
    return found[0] if found else None


def _refuse_foreign(file: Location) -> None:
    if not file.url.endswith(".npz"):
        raise UsageError("--out: a model file's name ends in .npz.")
    if file.info() is not None:
        try:
            choose(file.root)
        except OutdatedModel:
            return
        except UsageError:
            raise UsageError(f"--out {file.url} exists and is not a saliency model.") from None
