"""The features of each working copy, for an appearance model that has a network of its own."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

from salientshape.config.settings import Settings
from salientshape.images.encoding import decode_photo
from salientshape.stages.cutter import appearance_of, practice_photo, stored_features
from salientshape.stages.records import StoredFeatures, WorkingCopy
from salientshape_ops.appearance.base import Recogniser


@dataclass(frozen=True)
class Embedder:
    settings: Settings

    @property
    def photo_seconds(self) -> float:
        return self.settings.photo_seconds

    @cached_property
    def _model(self) -> Recogniser:
        return cast(Recogniser, appearance_of(self.settings))

    def prepare(self) -> None:
        self._model.features([practice_photo()[:16, :]])

    def features(self, copies: list[WorkingCopy]) -> list[StoredFeatures]:
        found = self._model.features([decode_photo(each.jpeg) for each in copies])
        return [*map(stored_features, found)]
