"""Sort unit vectors into cells around k-means centres, so that only neighbours are compared."""

import numpy as np

from salientshape_ops.types import Array

SAMPLE_PER_CELL = 32  # Vectors that place the centres.
STEPS = 5


def centres_of(sample: Array, count: int) -> Array:
    """Up to `count` centres for the (N, D) `sample`, which start at its first vectors."""
    centres = sample[:count].copy()
    for _ in range(STEPS):
        np.add.at(centres, nearest_cells(sample, centres, 1)[0], sample)
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-6
    return centres


def nearest_cells(vectors: Array, centres: Array, count: int, mirror: Array | None = None) -> Array:
    """(count, N): the cells nearest to each vector, or to its product with the `mirror` signs."""
    cells = np.zeros((count, len(vectors)), np.int32)
    for start in range(0, len(vectors), 512):
        table = vectors[start : start + 512] @ centres.T
        if mirror is not None:
            table = np.maximum(table, vectors[start : start + 512] @ (centres * mirror).T)
        for each in cells[:, start : start + 512]:
            each[:] = table.argmax(1)
            table[np.arange(len(each)), each] = -2
    return cells
