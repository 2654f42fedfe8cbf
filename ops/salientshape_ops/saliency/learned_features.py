"""What the learned method knows of each region before any prediction."""

from dataclasses import dataclass

import numpy as np

from salientshape_ops.saliency.learned_paths import path_costs
from salientshape_ops.saliency.learned_survey import Survey
from salientshape_ops.types import Array

TINY = 1e-6
FAR = 1e3


def _pattern_classes() -> Array:
    """(256, 14) one-hot: arcs of 0 to 8 bits, broken rings by bit count, lit from above or below."""
    bits = (np.arange(256)[:, None] >> np.arange(8)) & 1
    ones, breaks = bits.sum(1), (bits != np.roll(bits, 1, axis=1)).sum(1)
    kinds = np.where(breaks <= 2, ones, 9 + (ones > 3) + (breaks > 4) * 2)
    tilt = bits[:, :3].sum(1) - bits[:, 4:7].sum(1)
    return np.column_stack([np.eye(13)[kinds], tilt >= 2, tilt <= -2]).astype(np.float32)


PATTERN_CLASSES = _pattern_classes()


@dataclass(frozen=True)
class Scene:
    labels: Array
    area: Array
    centre: Array
    border: Array
    look: Array
    pools: Array
    seams: Array
    seam_features: Array
    features: Array


def squared_distances(points: Array) -> Array:
    lengths = np.square(points).sum(1, keepdims=True)
    ones = np.ones_like(lengths)
    return np.abs(np.hstack([points, lengths, ones]) @ np.hstack([-2 * points, ones, lengths]).T)


def standardised(values: Array, area: Array) -> Array:
    centred = values - area @ values
    return centred / np.sqrt(area @ np.square(centred) + 1e-4)


def describe(s: Survey) -> Scene:
    height, width = s.labels.shape
    count = len(s.moments)
    pixels = s.moments[:, :1]
    area = pixels[:, 0] / (height * width)
    size = np.array([width, height], np.float32)
    mean = s.moments[:, 1:] / pixels
    centre = (mean[:, :2] + 0.5) / size - 0.5
    variance = np.abs(mean[:, 2:4] - np.square(mean[:, :2])) + 0.1
    slant = np.abs(mean[:, 4] - mean[:, 0] * mean[:, 1]) / np.sqrt(variance.prod(1))
    sides = (s.labels[:, 0], s.labels[:, -1], s.labels[0], s.labels[-1])
    border = np.array(
        [np.bincount(side, minlength=count) / len(side) for side in sides], np.float32
    ).T
    rim = border.mean(1)

    sums = s.sums / pixels
    colour = sums[:, :3] * np.float32([1 / 80, 1 / 20, 1 / 20])
    deviation = np.log1p(np.sqrt(np.abs(sums[:, 3:6] - np.square(sums[:, :3]))))
    detail = np.log(sums[:, 6:] + 0.3)
    chroma = np.hypot(colour[:, 1], colour[:, 2])
    orientation = np.sqrt((s.orientations + 1) / (s.orientations + 1).sum(1, keepdims=True))
    patterns = np.sqrt((s.patterns.reshape(-1, 256) @ PATTERN_CLASSES).reshape(count, -1) / pixels)
    look = np.column_stack(
        [colour, chroma, deviation, detail, detail[:, 0] - detail[:, 2], orientation[:, ::2] * 3]
    )
    texture = np.hstack([patterns, orientation, detail * 0.3])
    palette = np.sqrt(s.colours / pixels)

    a, b = s.seams.T
    length = s.seam_sums[:, 0]
    steps = s.seam_sums[:, 1:] / length[:, None]
    adjacent = np.zeros((count, count), np.float32)
    adjacent[a, b] = adjacent[b, a] = length
    perimeter = adjacent.sum(1) + 1
    ends = np.zeros((count, len(a)), np.float32)
    ends[a, np.arange(len(a))] = ends[b, np.arange(len(a))] = length
    outline = np.log1p(ends @ steps / perimeter[:, None])

    apart = squared_distances(centre)
    unlike = squared_distances(colour)
    rough = squared_distances(texture)
    shared = palette @ palette.T
    pools = np.empty((9, count, count), np.float32)
    np.exp(apart * -60, out=pools[0])
    np.exp(apart * -10, out=pools[1])
    np.exp(unlike * -8, out=pools[2])
    np.exp(unlike * -1.5, out=pools[3])
    np.square(shared, out=pools[4])
    np.exp(rough * -4 - unlike, out=pools[5])
    np.multiply(pools[1], pools[4], out=pools[6])
    np.multiply(pools[0], pools[3], out=pools[7])
    pools[:8] *= np.float32(1) * area
    pools[8] = adjacent
    pools[8].flat[:: count + 1] = 1
    mass = pools @ np.ones(count, np.float32)
    pools /= mass[..., None]

    # Where the regions that look like this one lie.
    place = np.column_stack(
        [
            centre,
            np.square(centre) + variance / np.square(size),
            border / area[:, None],
            detail[:, 0],
        ]
    )
    kin = pools[2:7] @ place
    kin_spread = np.sqrt(np.abs(kin[..., 2:4] - np.square(kin[..., :2])))
    kin_border = np.sqrt(
        np.stack(
            [
                kin[..., 4] + kin[..., 5],
                np.minimum(kin[..., 4], kin[..., 5]),
                kin[..., 6],
                kin[..., 7],
            ],
            -1,
        )
    )
    kin_all = np.concatenate(
        [
            np.abs(kin[..., :1]),
            kin[..., 1:2],
            kin_spread,
            kin_border,
            kin[..., 8:],
            np.log(mass[2:7, :, None]),
        ],
        -1,
    )
    kin_key = np.concatenate([np.sqrt(kin[..., 2] + kin[..., 3]), np.sqrt(kin[..., 4:8].sum(-1))]).T

    middle = area * np.exp(-20 * np.square(centre).sum(1))
    groups = np.column_stack([area, middle / middle.sum(), border])
    contrasts = []
    for distance in (np.sqrt(unlike), np.sqrt(rough), 1 - shared):
        far = distance @ groups
        contrasts += [
            far[:, :2],
            far[:, 2:4].min(1),
            far[:, 2:4].max(1),
            far[:, 4:],
            far[:, 0] - far[:, 1],
            far[:, 2:].mean(1) - far[:, 1],
        ]
        contrasts += [np.einsum("ij,ij->i", distance, pools[k]) for k in (0, 1, 8)]

    gap = colour[a] - colour[b]
    jump = np.sqrt(np.square(gap).sum(1))
    kinds = np.column_stack(
        [
            jump,
            np.hypot(gap[:, 1], gap[:, 2]),
            1 - shared[a, b],
            np.sqrt(rough[a, b]),
            steps[:, 1:4].sum(1) / 40,
            steps[:, 4] / 8,
        ]
    )
    touching = np.where(rim > 0, np.float32(0), np.float32(FAR))
    starts = np.repeat(touching[:, None], 6, axis=1)
    per_side = np.where(border > 0, np.float32(0), np.float32(FAR))
    to_side = np.sqrt(
        path_costs(s.seams, np.repeat(np.square(jump)[:, None], 4, axis=1), per_side, False)
    )
    paths = [
        np.sqrt(path_costs(s.seams, np.square(kinds), starts, False)),
        path_costs(s.seams, kinds, starts, True),
        to_side[:, :2].min(1),
        to_side[:, :2].max(1),
        to_side[:, 2:],
        to_side.mean(1),
    ]
    cues = np.column_stack([*contrasts, *paths, kin_key])
    cues = np.minimum(cues, 10)

    box = (s.boxes + np.float32([0, 0, 1, 1])) / np.tile(size, 2) - 0.5
    extent = box[:, 2:] - box[:, :2]
    geometry = [
        np.abs(centre[:, 0]),
        centre[:, 1],
        np.hypot(*centre.T),
        np.log(variance),
        slant,
        np.log(area),
        np.maximum(-box[:, 0], box[:, 2]),
        box[:, 1],
        box[:, 3],
        extent,
        area / extent.prod(1),
        np.log(perimeter / np.sqrt(pixels[:, 0])),
        np.sqrt(border[:, 0] + border[:, 1]),
        np.sqrt(border[:, 2:]),
        rim > 0,
        rim / np.sqrt(area),
        outline,
    ]
    whole = np.concatenate([area @ look, np.float32([np.log(width / height), np.log(count)])])
    features = np.column_stack(
        [
            *geometry,
            look,
            patterns,
            orientation[:, 1::2],
            *kin_all,
            cues,
            standardised(cues, area),
            standardised(look, area),
            look - rim @ look,
            pools[0] @ look,
            pools[8] @ look,
            pools[8] @ patterns,
            np.broadcast_to(whole, (count, len(whole))),
        ]
    )
    small, large = np.minimum(area[a], area[b]), np.maximum(area[a], area[b])
    seam_features = np.column_stack(
        [
            np.log(length),
            np.log1p(steps),
            kinds[:, :4],
            np.log(small),
            np.log(large),
            length / np.minimum(perimeter[a], perimeter[b]),
            np.abs(look[a] - look[b]),
            look[a] + look[b],
            np.log1p(steps[:, 1:]) * 2 - outline[a, 1:] - outline[b, 1:],
        ]
    )
    assert features.dtype == seam_features.dtype == np.float32
    return Scene(s.labels, area, centre, border, look, pools, s.seams, seam_features, features)
