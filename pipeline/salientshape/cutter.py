"""What is done to one photo. It runs in an isolated process, which alone loads the kernels."""

from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import Any, cast

import numpy as np

from salientshape import encoding, photos
from salientshape.errors import UsageError
from salientshape.saliency_choice import SaliencyChoice, model_weights
from salientshape.settings import Settings
from salientshape_ops.appearance.base import Appearance, Recogniser
from salientshape_ops.appearance.models import MODELS, appearance
from salientshape_ops.saliency.methods import method
from salientshape_ops.types import Array, Cut, Photo, Weights

Row = dict[str, Any]


def appearance_of(settings: Settings) -> Appearance:
    options = {
        "color": {"gaussians": settings.gaussians},
        "neural": settings.neural.model_dump(exclude_none=True),
    }
    return appearance(settings.appearance, **options[settings.appearance])


def require_extra(settings: Settings) -> None:
    name = settings.appearance
    if not all(map(find_spec, MODELS[name].needs)):
        raise UsageError(
            f"The {name} appearance model needs the extra salientshape[{name}]. "
            f'In the project\'s folder, run: pip install ".[{name}]"'
        )


def _practice_photo() -> Photo:
    """A noisy red block on grey: enough of an object to reach every kernel."""
    photo = np.random.default_rng(0).integers(100, 130, (120, 160, 3), dtype=np.uint8)
    photo[35:85, 50:110] += np.array([120, 0, 0], np.uint8)
    return photo


@dataclass(frozen=True)
class Cutter:
    """Cuts photos, on their own or under a group `prior`."""

    settings: Settings
    saliency: SaliencyChoice
    prior: Weights | None = None

    @property
    def photo_seconds(self) -> float:
        return self.settings.photo_seconds

    @cached_property
    def _weights(self) -> Weights | None:
        return None if self.saliency.model is None else model_weights(self.saliency.model)

    @cached_property
    def _appearance(self) -> Appearance:
        return appearance_of(self.settings)

    def prepare(self) -> None:
        self.cut(_practice_photo())

    def cut(self, photo: Photo) -> Cut:
        """All stages at once, for a photo that is not part of a run."""
        first = self.first_cut(photo)
        if self.prior is None:
            return first
        model = self._appearance
        dense = model.features(photo).dense if isinstance(model, Recogniser) else None
        return self.group_cut(photo, first, dense)

    def first_cut(self, photo: Photo) -> Cut:
        return method(self.saliency.method).cut(photo, self._weights)

    def group_cut(self, photo: Photo, first: Cut, dense: Array | None) -> Cut:
        assert self.prior is not None
        evidence = self._appearance.evidence(self.prior, photo, dense)
        weight = self.settings.prior_weight
        weight = self._appearance.prior_weight if weight is None else weight
        return method(self.saliency.method).recut(photo, first, evidence, weight)


class RoundCutter(Cutter):
    """A `Cutter` between stored bytes and rows of the `rounds` table."""

    def prepare(self) -> None:
        photo = _practice_photo()
        _measured(photo, self.first_cut(photo), 160, 120)

    def first_row(self, data: bytes) -> Row:
        """Round 0 of an image file, with its size and its working copy as `jpeg`."""
        decoded = photos.decode(data)
        row = _measured(decoded.photo, self.first_cut(decoded.photo), decoded.width, decoded.height)
        return row | {"jpeg": encoding.encode_photo(decoded.photo)}

    def group_row(self, stored: Row) -> Row:
        """A group round, from a photo's working copy, its round 0 and any `dense` features."""
        photo = encoding.decode_photo(stored["jpeg"])
        first = Cut(
            encoding.decode_mask(stored["mask"]),
            encoding.decode_grey(stored["saliency"]),
            stored["regions"],
        )
        dense = encoding.decode_array(stored["dense"]) if "dense" in stored else None
        return _measured(
            photo, self.group_cut(photo, first, dense), stored["width"], stored["height"]
        )


@dataclass(frozen=True)
class Embedder:
    """Computes a `Recogniser`'s features, as rows of the `features` table."""

    settings: Settings

    @property
    def photo_seconds(self) -> float:
        return self.settings.photo_seconds

    @cached_property
    def _model(self) -> Recogniser:
        return cast(Recogniser, appearance_of(self.settings))

    def prepare(self) -> None:
        self._model.features(_practice_photo()[:16, :])

    def row(self, jpeg: bytes) -> Row:
        features = self._model.features(encoding.decode_photo(jpeg))
        return {
            "summary": features.summary.tobytes(),
            "dense": encoding.encode_array(features.dense),
        }


def _measured(photo: Photo, cut: Cut, width: int, height: int) -> Row:
    # Imported here because they load numba, which a Dask worker or scheduler has no use for.
    from salientshape.places import places
    from salientshape_ops.agreement import signature
    from salientshape_ops.reliability import measure
    from salientshape_ops.shape.describe import describe

    return {
        **measure(photo, cut)._asdict(),
        **places(cut.mask, width, height),
        "width": width,
        "height": height,
        "mask": encoding.encode_mask(cut.mask),
        "saliency": encoding.encode_grey(cut.saliency),
        "regions": cut.regions,
        "shapes": describe(cut.mask).tobytes(),
        "signature": signature(photo, cut.mask).tobytes(),
    }
