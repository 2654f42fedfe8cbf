"""Distances and diffusion over the graph of adjacent regions."""

import numpy as np
from numba import njit

from salientshape_ops.types import Array

SWEEPS = 3


@njit(cache=True)
def path_costs(seams: Array, costs: Array, starts: Array, bottleneck: bool) -> Array:
    """(N, K) cheapest path to each region, for K problems at once.

    A path begins at any region for its `starts` (N, K) and adds the `costs` (E, K) of the seams
    that it crosses, or pays only their largest if `bottleneck`. Regions are numbered in reading
    order, so a few sweeps down and up the seams settle nearly every path.
    """
    best = starts.copy()
    for sweep in range(2 * SWEEPS):
        for index in range(len(seams)):
            seam = len(seams) - 1 - index if sweep % 2 else index
            a, b = best[seams[seam, 0]], best[seams[seam, 1]]
            for k in range(costs.shape[1]):
                nearer, cost = min(a[k], b[k]), costs[seam, k]
                across = max(nearer, cost) if bottleneck else nearer + cost
                a[k], b[k] = min(a[k], across), min(b[k], across)
    return best
