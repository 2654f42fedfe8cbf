"""What a later stage knows of each region from the earlier stage's prediction."""

import cv2
import numpy as np

from salientshape_ops.saliency.learned_features import FAR, Scene
from salientshape_ops.saliency.learned_network import logit, sigmoid
from salientshape_ops.saliency.learned_paths import path_costs
from salientshape_ops.types import Array

RING = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x])
PROBES = np.concatenate([[(0, 0)], RING * 3, RING * 8])
PAD = 8


def seam_inputs(scene: Scene, log_odds: Array, hidden: Array) -> Array:
    a, b = scene.seams.T
    p = sigmoid(log_odds)
    return np.column_stack(
        [
            scene.seam_features,
            np.abs(log_odds[a] - log_odds[b]),
            np.abs(p[a] - p[b]),
            np.maximum(p[a], p[b]),
            np.minimum(p[a], p[b]),
            np.abs(hidden[a] - hidden[b]),
        ]
    )


def link(scene: Scene, outline: Array) -> tuple[Array, Array]:
    count = len(scene.area)
    starts = np.full((count, count), FAR, np.float32)
    starts.flat[:: count + 1] = 0
    distance = np.minimum(
        path_costs(scene.seams, np.repeat(outline[:, None], count, axis=1), starts, False), 3
    )
    pools = np.exp(distance * np.float32([-20, -6])[:, None, None]) * scene.area
    mass = pools.sum(2, keepdims=True)
    pools /= mass
    place = np.column_stack(
        [scene.centre, np.square(scene.centre), scene.border / scene.area[:, None]]
    )
    kin = pools @ place
    touch = np.sqrt(kin[..., 4:] * np.sqrt(mass))
    own = np.concatenate(
        [
            np.log(mass),
            np.abs(kin[..., :1]),
            kin[..., 1:2],
            np.sqrt(np.abs(kin[..., 2:4] - np.square(kin[..., :2]))),
            touch[..., :1] + touch[..., 1:2],
            touch[..., 2:],
            pools @ scene.look,
        ],
        -1,
    )
    sides = [distance[:, side > 0].min(1) for side in scene.border.T]
    return pools, np.column_stack(
        [
            *own,
            np.sqrt(np.column_stack([np.minimum(*sides[:2]), np.maximum(*sides[:2]), *sides[2:]])),
        ]
    )


def context(scene: Scene, log_odds: Array, linked: Array, outline: Array) -> Array:
    p = sigmoid(log_odds)
    count = len(p)
    pooled = logit(np.concatenate([scene.pools @ p, linked @ p]).T)
    inside, outside = p * scene.area + 1e-7, (1 - p) * scene.area + 1e-7
    size = inside.sum()
    inside, outside = inside / size, outside / outside.sum()
    offset = scene.centre - inside @ scene.centre
    spread = np.sqrt(inside @ np.square(offset) + 1e-3)
    offset /= spread
    to_object, to_ground = scene.look - inside @ scene.look, scene.look - outside @ scene.look

    raster = p[scene.labels[::4, ::4]]
    x, y = ((scene.centre + 0.5) * raster.shape[::-1]).astype(int).T
    soft = cv2.blur(cv2.copyMakeBorder(raster, PAD, PAD, PAD, PAD, cv2.BORDER_CONSTANT), (3, 3))
    probes = soft[y[:, None] + PAD + PROBES[:, 0], x[:, None] + PAD + PROBES[:, 1]]
    walls = [
        np.maximum.accumulate(raster, 0)[y, x],
        np.maximum.accumulate(raster[::-1], 0)[::-1][y, x],
        np.maximum.accumulate(raster, 1)[y, x],
        np.maximum.accumulate(raster[:, ::-1], 1)[:, ::-1][y, x],
        raster.mean(1)[y],
        raster.mean(0)[x],
    ]
    starts = np.column_stack([1 - p, p, np.where(scene.border.any(1), p, 1)])
    costs = np.repeat(outline[:, None], 3, axis=1)
    paths = [path_costs(scene.seams, costs, starts, kind) for kind in (False, True)]
    whole = np.concatenate(
        [
            [np.log(size), inside @ p, outside @ p],
            spread,
            [inside @ scene.centre[:, 1]],
            np.sqrt(p @ scene.border),
        ],
        dtype=np.float32,
    )
    return np.column_stack(
        [
            log_odds,
            p,
            pooled,
            np.abs(offset[:, 0]),
            offset[:, 1],
            np.hypot(*offset.T),
            np.abs(to_object),
            np.abs(to_ground),
            to_object,
            probes,
            *walls,
            *paths,
            np.broadcast_to(whole, (count, len(whole))),
        ]
    )
