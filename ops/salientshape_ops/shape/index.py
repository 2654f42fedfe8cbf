"""Search stored shapes with a new sketch."""

import numpy as np

from salientshape_ops.shape.matching import match
from salientshape_ops.types import Array


class ShapeIndex:
    def __init__(self, shapes: Array, owners: Array, agreement: Array | None = None) -> None:
        self._shapes, self._owners = shapes, np.asarray(owners)
        self._agreement = agreement

    def search(self, sketches: Array, top: int) -> tuple[Array, Array]:
        """The `top` photos nearest to any of `sketches`, and their distances, ascending."""
        distance = np.min([match(each, self._shapes["outline"]) for each in sketches["outline"]], 0)
        if self._agreement is not None:
            distance *= 2 - self._agreement[self._owners]
        order = np.argsort(distance, kind="stable")
        order = order[np.sort(np.unique(self._owners[order], return_index=True)[1])][:top]
        return self._owners[order], distance[order]
