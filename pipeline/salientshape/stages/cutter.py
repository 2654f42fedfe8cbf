"""Cut one photo, with the saliency method and the prior that the settings choose."""

from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec

import numpy as np

from salientshape.config.saliency import SaliencyChoice, model_weights
from salientshape.config.settings import Settings
from salientshape.errors import UsageError
from salientshape.images.encoding import encode_array
from salientshape.stages.records import StoredFeatures
from salientshape_ops.appearance.base import Appearance, Features, Recogniser
from salientshape_ops.appearance.learned.features import features
from salientshape_ops.appearance.models import MODELS, appearance
from salientshape_ops.saliency.cuts import first_cut, group_cut
from salientshape_ops.saliency.learned.network import View, look
from salientshape_ops.types import Array, Cut, Photo, Weights


def appearance_of(settings: Settings) -> Appearance:
    options: dict[str, dict] = {
        "learned": {},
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


def stored_features(found: Features) -> StoredFeatures:
    return StoredFeatures(found.summary.tobytes(), encode_array(found.dense))


def practice_photo() -> Photo:
    """A noisy red block on grey: enough of an object to reach every kernel."""
    photo = np.random.default_rng(0).integers(100, 130, (150, 210, 3), dtype=np.uint8)
    photo[45:105, 65:145] += np.array([120, 0, 0], np.uint8)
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
        self.cut(practice_photo())

    def cut(self, photo: Photo) -> Cut:
        """All stages at once, for a photo that is not part of a run."""
        view = self.look(photo)
        first = self.first_cut(photo, view)
        if self.prior is None:
            return first
        if isinstance(self._appearance, Recogniser):
            dense = self._appearance.features([photo])[0].dense
        else:
            dense = features(view.fine, view.coarse).dense
        return self.group_cut(photo, first, self.evidence(photo, dense))

    def look(self, photo: Photo) -> View:
        return look(photo, self._weights)

    def first_cut(self, photo: Photo, view: View | None = None) -> Cut:
        return first_cut(self.saliency.method, photo, view or self.look(photo), self._weights)

    def evidence(self, photo: Photo, dense: Array) -> Array:
        assert self.prior is not None
        return self._appearance.evidence(self.prior, photo, dense)

    def group_cut(self, photo: Photo, first: Cut, evidence: Array) -> Cut:
        weight = self.settings.prior_weight
        weight = self._appearance.prior_weight if weight is None else weight
        return group_cut(self.saliency.method, photo, first, evidence, weight, self._weights)
