"""The contrast-sensitive graph cut on a pixel grid, solved by PyMaxflow.

Boykov and Kolmogorov, "An Experimental Comparison of Min-Cut/Max-Flow Algorithms for Energy
Minimization in Vision", PAMI 2004. The smoothness term is GrabCut's.
"""

import math

import cv2
import maxflow
import numpy as np
from numba import njit

from salientshape_ops.types import Array, Mask

# Row and column steps to the neighbours that follow a pixel; the first two make the 4-grid.
STEPS = np.array([(0, 1), (1, 0), (1, 1), (1, -1)])
FIXED = -1  # The node of a pixel that has none.


def grid_cut(
    log_odds: Array,
    colors: Array,
    smoothness: float,
    free: Mask | None = None,
    neighbours: int = 4,
    beta: float | None = None,
) -> Mask:
    """The (H, W) mask of least energy.

    A pixel gains its (H, W) `log_odds` by being foreground. Two of the 4 or 8 `neighbours` with
    different labels cost `smoothness` * exp(-`beta` * squared difference of `colors`) / distance.
    `colors` is uint8 (H, W, 3) in any colour space; `beta` defaults to its `contrast_scale`.

    Only `free` pixels become nodes, so the time follows their number. Every other pixel is fixed,
    as foreground where its `log_odds` is positive, and pulls on its free neighbours.
    """
    if free is None:
        free = np.ones(log_odds.shape, bool)
    if colors.shape != (*log_odds.shape, 3) or free.shape != log_odds.shape:
        raise ValueError("the log-odds, colours and free pixels of a cut must have one size")
    if beta is None:
        beta = contrast_scale(colors)
    mask, pixels = np.ascontiguousarray(log_odds > 0), np.flatnonzero(free)
    gains, steps = log_odds.take(pixels).astype(float), STEPS[: neighbours // 2]
    nodes = np.full(mask.shape, FIXED, np.int32)
    nodes.put(pixels, np.arange(len(pixels)))
    costs = np.empty(len(gains) * len(steps))
    ends = np.empty((2, len(costs)), np.uint32)
    terms = np.ascontiguousarray(colors), steps, float(smoothness), float(beta)
    count = _fold_grid(pixels, nodes, mask, *terms, gains, ends, costs)
    if not np.isfinite(gains.sum() + smoothness + beta):  # PyMaxflow never returns from a NaN.
        raise ValueError("the energy of a cut must be finite")
    if len(gains):
        graph = maxflow.GraphFloat(len(gains), count)
        ids = graph.add_nodes(len(gains))
        graph.add_edges(*ends[:, :count], costs[:count], costs[:count])
        # The sink is the foreground, so that a pixel with no preference stays background.
        graph.add_grid_tedges(ids, 0.0, gains)
        graph.maxflow()
        mask.put(pixels, graph.get_grid_segments(ids))
    return mask


def contrast_scale(colors: Array) -> float:
    """GrabCut's beta: 1 / (2 * mean squared difference of 4-neighbours); 0 for a flat image."""
    pairs = [(colors[1:], colors[:-1]), (colors[:, 1:], colors[:, :-1])]
    total = sum(cv2.norm(one, other, cv2.NORM_L2SQR) for one, other in pairs if one.size)
    count = sum(one.shape[0] * one.shape[1] for one, _ in pairs)
    return count / (2 * total) if total else 0.0


def boundary_band(mask: Mask, radius: int) -> Mask:
    """The pixels that have the other label within `radius` rows and columns."""
    square = np.ones((2 * radius + 1, 2 * radius + 1), np.uint8)
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_GRADIENT, square).view(bool)


@njit(cache=True, error_model="numpy")
def _fold_grid(
    pixels: Array,
    nodes: Array,
    mask: Mask,
    colors: Array,
    steps: Array,
    smoothness: float,
    beta: float,
    gains: Array,
    ends: Array,
    costs: Array,
) -> int:
    """Fold the fixed neighbours of the free `pixels` into `gains`; write and count the edges."""
    height, width = nodes.shape
    edge = 0
    for node in range(len(pixels)):
        y = pixels[node] // width
        x = pixels[node] - y * width
        for step in range(2 * len(steps)):
            side = 2 * (step & 1) - 1
            v, u = y + side * steps[step >> 1, 0], x + side * steps[step >> 1, 1]
            if (v < 0) | (v >= height) | (u < 0) | (u >= width) or nodes[v, u] > node:
                continue  # A free neighbour that follows makes the edge in its turn.
            squared = 0
            for channel in range(3):
                difference = np.int32(colors[y, x, channel]) - colors[v, u, channel]
                squared += difference * difference
            reach = smoothness * (1.0 if step < 4 else math.sqrt(0.5))
            cost = reach * math.exp(np.float32(-beta * squared))
            if nodes[v, u] == FIXED:
                gains[node] += cost if mask[v, u] else -cost
            else:
                ends[0, edge], ends[1, edge], costs[edge] = nodes[v, u], node, cost
                edge += 1
    return edge
