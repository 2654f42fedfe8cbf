"""What the learned method knows of each region and seam before any prediction.

Arrays hold one feature per row and one region (N) or seam (E) per column. Positions are shares
of the photo's width and height, from its centre. The scales of colours and kernels only need to
be of the right size: the networks see standardised features.
"""

from dataclasses import dataclass

import numpy as np

from salientshape_ops.saliency.learned_paths import path_costs, starts_at
from salientshape_ops.saliency.learned_survey import Survey
from salientshape_ops.types import Array

COLOR_UNITS = np.array([[80], [20], [20]], np.float32)


@dataclass(frozen=True)
class Scene:
    """A photo as a graph of regions. All values are float32."""

    labels: Array  # (h, w) region of each pixel of the grid
    area: Array  # (N,) share of the photo
    centre: Array  # (2, N) x, y
    border: Array  # (4, N) share of the left, right, top and bottom side
    look: Array  # (15, N) colour and texture in brief
    kernels: Array  # (K, N, N) symmetric affinities: first the two of place, then those of look
    features: Array  # (F, N)
    seams: Array  # (2, E) adjacent regions
    seam_features: Array  # (S, E)


def rows(*parts: Array) -> Array:
    """Stack arrays of shape (..., N) as the rows of one (F, N) array."""
    return np.concatenate(
        [
            part if part.ndim == 2 else part[None] if part.ndim == 1 else np.concatenate(part)
            for part in parts
        ],
        dtype=np.float32,
    )


def pool(kernels: Array, area: Array, values: Array) -> tuple[Array, Array]:
    """(K, V, N) means of (V, N) `values`, weighted by area and kernel; (K, N) total weights."""
    sums = rows(area, values * area) @ kernels
    return sums[:, 1:] / sums[:, :1], sums[:, 0]


def whereabouts(kernels: Array, area: Array, centre: Array, border: Array) -> Array:
    """(10, K, N) size, place, spread and border contact of the regions that each kernel gathers."""
    means, mass = pool(kernels, area, rows(centre, np.square(centre), border / area))
    x, y, xx, yy, left, right, top, bottom = means.swapaxes(0, 1)
    squares = [
        xx + yy,
        left + right + top + bottom,
        xx - x * x,
        yy - y * y,
        left + right,
        top,
        bottom,
    ]
    return np.concatenate([np.sqrt(np.abs(squares)), [np.log(mass), np.abs(x), y]])


def describe(survey: Survey) -> Scene:
    labels, pixels = survey.labels, survey.moments[0]
    count, area = len(pixels), pixels / labels.size
    sides = labels[:, 0], labels[:, -1], labels[0], labels[-1]
    border = rows(*(np.bincount(side, minlength=count) / len(side) for side in sides))
    centre, geometry = _geometry(survey, area, border)
    look, texture = _look(survey)
    color = look[:3]
    palette = np.sqrt(survey.palette / pixels)

    apart, unlike = _squared_distances(centre), _squared_distances(color)
    rough, shared = _squared_distances(texture), palette.T @ palette
    a, b = survey.seams
    length = survey.seam_sums[0]
    kernels = np.zeros((6, count, count), np.float32)
    adjacent, near, same_color, same_texture, same_palette, near_palette = kernels
    adjacent[a, b] = adjacent[b, a] = length / np.sqrt(pixels[a] * pixels[b])
    adjacent.flat[:: count + 1] = 1 / pixels
    np.exp(-40 * apart, out=near)
    np.exp(-3 * unlike, out=same_color)
    np.exp(-4 * rough - unlike, out=same_texture)
    np.square(shared, out=same_palette)
    np.multiply(np.exp(-10 * apart), same_palette, out=near_palette)

    steps = survey.seam_sums[1:] / length
    hue_gap = np.square(color[1:].take(a, 1) - color[1:].take(b, 1)).sum(0)
    gaps = rows(
        np.sqrt([unlike[a, b], hue_gap, rough[a, b]]),
        1 - shared[a, b],
        steps[1:4].sum(0) / 40,
        steps[4] / 8,
    )
    totals = rows(
        *(np.bincount(a, row, count) + np.bincount(b, row, count) for row in survey.seam_sums)
    )
    perimeter = totals[0] + 1
    outline = np.log1p(totals[1:] / perimeter)

    kin = whereabouts(kernels[2:], area, centre, border)
    cues = rows(
        kin[:2],
        *(_contrasts(distance, area, centre, border) for distance in (np.sqrt(unlike), 1 - shared)),
        _barriers(survey.seams, gaps, border),
    )
    around = pool(kernels[:2], area, look)[0]
    features = rows(
        geometry,
        np.log(perimeter / np.sqrt(pixels)),
        outline,
        look,
        texture[:-4],
        kin[2:],
        cues,
        _standardised(rows(cues, look), area),
        around,
        np.sqrt(np.square(around[:, :3] - color).sum(1)),
        everywhere(
            count,
            look @ area,
            look @ border.sum(0),
            np.log([labels.shape[1] / labels.shape[0], count]),
        ),
    )
    own = rows(np.log(area), look)
    one, other = own.take(a, 1), own.take(b, 1)
    steps = np.log1p(steps)
    seam_features = rows(
        np.log(length),
        length / np.minimum(perimeter[a], perimeter[b]),
        steps,
        gaps[:4],
        np.abs(one - other),
        one[:12] + other[:12],
        outline.take(a, 1) + outline.take(b, 1),
    )
    return Scene(labels, area, centre, border, look, kernels, features, survey.seams, seam_features)


def everywhere(count: int, *values: Array) -> Array:
    """Values of the whole photo, as features that all `count` regions share."""
    return np.concatenate(values, dtype=np.float32)[:, None].repeat(count, 1)


def _geometry(survey: Survey, area: Array, border: Array) -> tuple[Array, Array]:
    """The (2, N) centres, and features of place and shape."""
    size = np.array(survey.labels.shape[::-1], np.float32)[:, None]
    means = survey.moments[1:] / survey.moments[0]
    x, y = centre = means[:2] / size - 0.5
    variance = np.abs(means[2:4] - np.square(means[:2])) + 0.1
    slant = np.abs(means[4] - means[0] * means[1]) / np.sqrt(variance[0] * variance[1])
    first, last = survey.boxes[:2] / size, survey.boxes[2:] / size
    extent, contact = last - first, border.sum(0)
    return centre, rows(
        np.abs(x),
        y,
        np.hypot(x, y),
        np.log(variance),
        slant,
        np.log(area),
        extent,
        np.minimum(first[0], 1 - last[0]),
        first[1],
        last[1],
        area / (extent[0] * extent[1]),
        np.sqrt(border[0] + border[1]),
        np.sqrt(border[2:]),
        contact > 0,
        contact / np.sqrt(area),
    )


def _look(survey: Survey) -> tuple[Array, Array]:
    """Colour and texture in brief, starting with the mean colour; and the texture in full."""
    pixels = survey.moments[0]
    mean, square = survey.colors[:3] / pixels, survey.colors[3:] / pixels
    color, deviation = mean / COLOR_UNITS, np.sqrt(np.abs(square - mean * mean))
    detail = np.log(survey.detail / pixels + 0.3)
    focus = detail[0] - detail[2]
    directions = survey.directions + 1
    directions = np.sqrt(directions / directions.sum(0))
    look = rows(
        color, np.hypot(color[1], color[2]), np.log1p(deviation), detail, focus, directions[::4]
    )
    return look, rows(np.sqrt(survey.patterns / pixels), directions, 0.3 * detail)


def _contrasts(distance: Array, area: Array, centre: Array, border: Array) -> Array:
    """Mean (N, N) `distance` to the whole photo, to its middle and to each of its sides."""
    middle = area * np.exp(-20 * np.square(centre).sum(0))
    whole, inner, left, right, top, bottom = rows(area, middle / middle.sum(), border) @ distance
    return rows(
        whole,
        inner,
        np.minimum(left, right),
        np.maximum(left, right),
        top,
        bottom,
        whole - inner,
        (left + right + top + bottom) / 4 - inner,
    )


def _barriers(seams: Array, gaps: Array, border: Array) -> Array:
    """What must be crossed to reach the border, by each kind of gap, and each side, by colour."""
    anywhere = starts_at(border.any(0))[None].repeat(len(gaps), 0)
    costs = np.square(rows(gaps, gaps[[0, 0, 0, 0]]))
    summed = np.sqrt(path_costs(seams, costs, rows(anywhere, starts_at(border > 0))))
    left, right = summed[-4:-2]
    highest = path_costs(seams, gaps, anywhere, bottleneck=True)
    return rows(summed[:-4], np.minimum(left, right), np.maximum(left, right), summed[-2:], highest)


def _squared_distances(points: Array) -> Array:
    """(N, N) between the columns of (D, N) `points`, as one matrix product."""
    lengths = np.square(points).sum(0)
    ones = np.ones_like(lengths)
    return np.abs(rows(points, lengths, ones).T @ rows(-2 * points, ones, lengths))


def _standardised(values: Array, area: Array) -> Array:
    """Each row as z-scores within the photo."""
    centred = values - (values @ area)[:, None]
    return centred / np.sqrt(np.square(centred) @ area + 1e-4)[:, None]
