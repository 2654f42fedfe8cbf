"""The pixel passes of the learned method: a photo's regions and their raw statistics."""

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from salientshape_ops.saliency.regions import felzenszwalb
from salientshape_ops.types import Array, Photo

GRID_SIDE = 200
REGION_SCALE = 40
REGION_PIXELS = 36
COLOUR_LEVELS = 16
PATTERN_STEP = 3
ORIENTATIONS = 8


@dataclass(frozen=True)
class Survey:
    """Sums over N regions and over the E seams between adjacent ones, all float32 but indices."""

    labels: Array  # (h, w) region of each grid pixel
    moments: Array  # (N, 6) sums of 1, x, y, x², y², xy
    boxes: Array  # (N, 4) first x, first y, last x, last y
    sums: Array  # (N, 10) sums of L, a, b, their squares, and four scales of detail
    orientations: Array  # (N, ORIENTATIONS) gradient magnitude by direction
    patterns: Array  # (N, 2, 256) counts of local binary patterns at two radii
    colours: Array  # (N, bins in use) pixel counts
    seams: Array  # (E, 2) the two regions
    seam_sums: Array  # (E, 6) length, upright length, steps in L, a, b, fine detail


def to_grid(photo: Photo) -> Array:
    """The photo as 8-bit Lab, its longest side scaled to GRID_SIDE."""
    size = [max(1, round(side * GRID_SIDE / max(photo.shape[:2]))) for side in photo.shape[1::-1]]
    return cv2.cvtColor(cv2.resize(photo, size), cv2.COLOR_RGB2Lab)


def survey(photo: Photo, lab: Array) -> Survey:
    """Split `lab`, the photo's grid, into regions and sum what the features need."""
    image = lab.astype(np.float32)
    image[..., 0] *= 0.5
    labels, count = felzenszwalb(image, REGION_SCALE, REGION_PIXELS, diagonal=False)
    light = cv2.extractChannel(lab, 0)
    blurs = [light, cv2.blur(light, (3, 3)), cv2.blur(light, (7, 7)), cv2.blur(light, (15, 15))]
    grey = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)
    finest = cv2.resize(cv2.absdiff(grey, cv2.GaussianBlur(grey, (3, 3), 0)), light.shape[::-1])
    detail = cv2.merge([finest, *map(cv2.absdiff, blurs, blurs[1:])])
    moments, boxes, sums = _region_sums(labels, count, lab, detail)
    padded = cv2.copyMakeBorder(light, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    coarse = cv2.copyMakeBorder(blurs[1], 3, 3, 3, 3, cv2.BORDER_REPLICATE)
    codes, bins = colour_codes(lab)
    ones = np.ones_like(light)
    patterns = [
        _histograms(labels, count, _patterns(p, r), 256, ones)
        for p, r in ((padded, 1), (coarse, 3))
    ]
    direction, magnitude = _gradients(padded)
    return Survey(
        labels,
        moments,
        boxes,
        sums,
        _histograms(labels, count, direction, ORIENTATIONS, magnitude),
        np.stack(patterns, axis=1),
        _histograms(labels, count, codes, bins, ones),
        *_seams(labels, count, lab, finest),
    )


@njit(cache=True)
def colour_codes(lab: Array) -> tuple[Array, int]:
    """Number the occupied Lab cells, 32 units in L by 8 in a and b: (h, w) codes and their count."""
    codes = np.empty(lab.shape[:2], np.uint16)
    known = np.zeros(8 * 32 * 32, np.uint16)
    count = 0
    for y in range(lab.shape[0]):
        for x in range(lab.shape[1]):
            cell = (
                (lab[y, x, 0] >> 5) << 10
                | (lab[y, x, 1] + 4 >> 3 & 31) << 5
                | lab[y, x, 2] + 4 >> 3 & 31
            )
            if known[cell] == 0:
                count += 1
                known[cell] = count
            codes[y, x] = known[cell] - 1
    return codes, count


@njit(cache=True)
def _region_sums(
    labels: Array, count: int, lab: Array, detail: Array
) -> tuple[Array, Array, Array]:
    height, width = labels.shape
    moments = np.zeros((count, 6), np.float32)
    sums = np.zeros((count, 10), np.float32)
    boxes = np.zeros((count, 4), np.float32)
    for y in range(height):
        x = 0
        while x < width:
            region, start = labels[y, x], x
            s0 = s1 = s2 = q0 = q1 = q2 = d0 = d1 = d2 = d3 = 0
            while x < width and labels[y, x] == region:
                u = np.uint64(x)
                light, a, b = (
                    np.int64(lab[y, u, 0]),
                    np.int64(lab[y, u, 1]) - 128,
                    np.int64(lab[y, u, 2]) - 128,
                )
                s0, s1, s2 = s0 + light, s1 + a, s2 + b
                q0, q1, q2 = q0 + light * light, q1 + a * a, q2 + b * b
                d0, d1 = d0 + detail[y, u, 0], d1 + detail[y, u, 1]
                d2, d3 = d2 + detail[y, u, 2], d3 + detail[y, u, 3]
                x += 1
            for index, value in enumerate((s0, s1, s2, q0, q1, q2, d0, d1, d2, d3)):
                sums[region, index] += value
            if moments[region, 0] == 0:
                boxes[region, 0], boxes[region, 1] = start, y
            boxes[region, 0] = min(boxes[region, 0], start)
            boxes[region, 2], boxes[region, 3] = max(boxes[region, 2], x - 1), y
            n, middle = float(x - start), (start + x - 1) / 2
            squares = n * (middle * middle + (n * n - 1) / 12)
            for index, moment in enumerate(
                (n, n * middle, n * y, squares, n * y * y, n * middle * y)
            ):
                moments[region, index] += moment
    return moments, boxes, sums


@njit(cache=True)
def _patterns(padded: Array, radius: int) -> Array:
    """Per pixel, a bit for each of 8 neighbours at `radius` that is clearly lighter than it."""
    height, width = padded.shape[0] - 2 * radius, padded.shape[1] - 2 * radius
    codes = np.zeros((height, width), np.uint16)
    ring = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))
    for y in range(height):
        centre, out = padded[y + radius, radius:], codes[y]
        for bit, (dy, dx) in enumerate(ring):
            other, flag = padded[y + dy * radius, dx * radius :], np.uint16(1 << bit)
            for x in range(width):
                out[x] |= flag if other[x] > centre[x] + PATTERN_STEP else np.uint16(0)
    return codes


@njit(cache=True)
def _gradients(padded: Array) -> tuple[Array, Array]:
    """Per pixel, the gradient's direction (one of 8 over half a turn) and its magnitude."""
    height, width = padded.shape[0] - 2, padded.shape[1] - 2
    direction = np.empty((height, width), np.uint16)
    magnitude = np.empty((height, width), np.uint8)
    for y in range(height):
        above, row, below = padded[y], padded[y + 1], padded[y + 2]
        for x in range(width):
            dx = np.float32(row[x + 2]) - np.float32(row[x])
            dy = np.float32(below[x + 1]) - np.float32(above[x + 1])
            u, v = abs(dx), abs(dy)
            # Tangents of 11.25, 33.75, 56.25 and 78.75 degrees.
            step = np.int32(v > 0.199 * u) + (v > 0.668 * u) + (v > 1.497 * u) + (v > 5.027 * u)
            direction[y, x] = (step if dx * dy >= 0 else -step) & 7
            magnitude[y, x] = np.int32(min(np.sqrt(u * u + v * v), np.float32(48)))
    return direction, magnitude


@njit(cache=True)
def _histograms(labels: Array, count: int, codes: Array, bins: int, votes: Array) -> Array:
    histograms = np.zeros((count, bins), np.float32)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            histograms[np.uint32(labels[y, x]), codes[y, x]] += votes[y, x]
    return histograms


@njit(cache=True)
def _seams(labels: Array, count: int, lab: Array, finest: Array) -> tuple[Array, Array]:
    height, width = labels.shape
    known = np.zeros((count, count), np.int32)
    # Regions are 4-connected, so their graph is planar and has under 3 N seams.
    seams = np.empty((3 * count, 2), np.int64)
    sums = np.zeros((3 * count, 6), np.float32)
    found = 0
    for upright in range(2):
        for y in range(height - 1 + upright):
            v = y + 1 - upright
            here, there = labels[y], labels[v, upright:]
            for x in range(width - upright):
                if here[x] == there[x]:
                    continue
                a, b, u = min(here[x], there[x]), max(here[x], there[x]), x + upright
                if known[a, b] == 0:
                    seams[found, 0], seams[found, 1] = a, b
                    found += 1
                    known[a, b] = found
                seam = np.uint32(known[a, b] - 1)
                sums[seam, 0] += 1
                sums[seam, 1] += upright
                for channel in range(3):
                    sums[seam, 2 + channel] += abs(
                        np.int32(lab[y, x, channel]) - np.int32(lab[v, u, channel])
                    )
                sums[seam, 5] += max(finest[y, x], finest[v, u])
    return seams[:found], sums[:found]
