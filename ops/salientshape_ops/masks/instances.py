"""Tell the objects of a mask apart: join an object's pieces, part touching objects, drop strays.

The mask's shape proposes: a neck may lie between two objects, and a narrow gap within one. The
network decides. It gives each cell of a coarse grid the box of the object that the cell lies on, as
in FCOS (Tian et al., ICCV 2019), and parts that agree on their box are one object.
"""

import math

import cv2
import numpy as np

from salientshape_ops.scaling import resized
from salientshape_ops.types import WORKING_SIDE, Array, Mask

GRID_SIDE = WORKING_SIDE // 4  # Necks and gaps are found on a grid with this longest side.
CONTACT = 0.1  # A contact more probable than this counts as a neck.
NECK = 0.4  # A neck is narrower than this share of the mask's thickest place.
LEAST_CORE = 0.15  # Of the largest core. A smaller one is a head or a wing, not an object.
# Parts of one piece are one object if their boxes agree better than this IoU, less this weight
# times the length of their seam over the smaller part's side.
TOUCHING_IOU, SEAM_WEIGHT = 0.8, 0.4
GAP = 4  # Cells of the grid. Pieces further apart are never joined.
APART_IOU = 0.7  # Nearer pieces are one object if their boxes agree better than this,
SMALL_SHARE, SMALL_IOU = 0.1, 0.3  # or than this, if one is under such a share of the other.
STRAY_SHARE = 0.05  # Of the largest object. Anything smaller is a speck, not an object.
MOST_PARTS = 100


def instances(mask: Mask, contacts: Array, distances: Array) -> Array:
    """A uint8 map that numbers the objects of `mask` from 1, largest first, and is 0 elsewhere.

    `contacts` is the (rows, columns) probability that two objects meet. `distances` (4, rows,
    columns) lead from each cell's centre to the left, top, right and bottom of its object's box, as
    shares of the photo's sides. Both may be coarse. Stray pieces get 0, like the background.
    """
    pixels, step = mask.astype(np.uint8), math.ceil(max(mask.shape) / GRID_SIDE)
    counts = cv2.boxFilter(
        pixels, -1, (step, step), anchor=(0, 0), normalize=False, borderType=cv2.BORDER_CONSTANT
    )[::step, ::step]
    grid = counts > 0
    pieces = _pieces(grid)
    parts = _parted(pieces, _cores(grid, contacts))
    if parts.max() < 2:
        return pixels
    parts = _by_size(parts, counts)
    objects = _by_size(_owners(parts, pieces, distances).take(parts), counts, STRAY_SHARE)
    enlarged = cv2.resize(objects, None, fx=step, fy=step, interpolation=cv2.INTER_NEAREST)
    return enlarged[: len(mask), : mask.shape[1]] * pixels


def object_boxes(objects: Array) -> Array:
    """(K, 5) x, y, width, height and pixel count of each object of a map from `instances`."""
    masks = ((objects == number).view(np.uint8) for number in range(1, int(objects.max()) + 1))
    found = [(*cv2.boundingRect(each), cv2.countNonZero(each)) for each in masks]
    return np.array([each for each in found if each[4]], np.int32).reshape(-1, 5)


def redrawn(objects: Array, mask: Mask) -> Array:
    """A map from `instances`, for the same mask redrawn at another size."""
    for _ in range(3):  # The redrawn edge lies within a few pixels of the old one.
        objects = np.where(objects > 0, objects, cv2.dilate(objects, np.ones((3, 3), np.uint8)))
    return cv2.resize(objects, mask.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) * mask


def carried_over(objects: Array, mask: Mask) -> Array:
    """A map from `instances`, for a `mask` of its size that a person has changed.

    New pixels join the nearest object of their piece, and a piece with none is a new object.
    """
    pieces, kept = _pieces(mask), objects * mask
    labels = np.where(pieces > 0, pieces.astype(np.intp) + 256, 0)
    for piece in np.unique(pieces[(kept > 0) & (pieces > 0)]):
        inside = pieces == piece
        rivals = np.unique(kept[inside & (kept > 0)])
        away = [cv2.distanceTransform((kept != n).view(np.uint8), cv2.DIST_L2, 3) for n in rivals]
        labels[inside] = rivals[np.argmin([each[inside] for each in away], axis=0)]
    return by_size(labels)


def by_size(labels: Array) -> Array:
    """A map of labels, with 0 for none, in the form that `instances` gives."""
    return _by_size(labels, labels > 0)


def _pieces(grid: Mask, least_share: float = 0) -> Array:
    count, labels = cv2.connectedComponents(grid.view(np.uint8))
    return grid.view(np.uint8) if count <= 2 else _by_size(labels, grid, least_share)


def _cores(grid: Mask, contacts: Array) -> Array:
    """The numbered thick middles of the mask."""
    whole = grid & (resized(contacts, grid.shape) < CONTACT)
    depth = cv2.distanceTransform(whole.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_3)
    return _pieces(depth > NECK * depth.max(), LEAST_CORE)


def _parted(pieces: Array, cores: Array) -> Array:
    """Share out each piece that has several cores among them."""
    if cores.max() < 2:
        return pieces
    homes, parts = np.zeros(int(cores.max()) + 1, np.uint8), pieces.copy()
    homes[cores] = pieces
    homes[0] = 0
    for piece in np.flatnonzero(np.bincount(homes)[1:] > 1) + 1:
        rivals = np.flatnonzero(homes == piece)
        outsides = ((cores != each).view(np.uint8) for each in rivals)
        away = [cv2.distanceTransform(each, cv2.DIST_L2, 3)[pieces == piece] for each in outsides]
        parts[pieces == piece] = MOST_PARTS + rivals[np.argmin(away, axis=0)]
    return parts


def _owners(parts: Array, pieces: Array, distances: Array) -> Array:
    """For each of the `parts`, which are numbered by size, the largest part of the same object."""
    areas, boxes = _predicted_boxes(parts, distances)
    owners, piece_of = np.arange(len(areas)), np.zeros(len(areas), np.uint8)
    piece_of[parts] = pieces
    reach = np.ones((2 * GAP + 1, 2 * GAP + 1), np.uint8)
    for part in range(2, len(areas)):
        around = parts[cv2.dilate((parts == part).view(np.uint8), reach).view(bool)]
        seams = np.bincount(around) / (GAP * np.sqrt(areas[part]))
        near = np.flatnonzero(seams[1:part]) + 1
        touching = TOUCHING_IOU - SEAM_WEIGHT * seams[near]
        least = np.where(piece_of[near] == piece_of[part], touching, APART_IOU)
        least[areas[part] < SMALL_SHARE * areas[near]] = SMALL_IOU
        margins = _iou(boxes[part], boxes[near]) - least
        if (margins > 0).any():
            owners[part] = owners[near[margins.argmax()]]
    return owners


def _predicted_boxes(parts: Array, distances: Array) -> tuple[Array, Array]:
    """Each part's area, and the mean left, top, right and bottom that the cells under it give."""
    rows, columns = distances.shape[1:]
    centers = (np.indices((rows, columns))[::-1] + 0.5) / np.reshape((columns, rows), (2, 1, 1))
    boxes = np.concatenate([centers - distances[:2], centers + distances[2:]]).clip(0, 1)
    cells = np.arange(rows * columns, dtype=np.uint16).reshape(rows, columns)
    cells = cv2.resize(cells, parts.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    pairs = parts.astype(np.intp) * (rows * columns) + cells
    cover = np.bincount(pairs.ravel(), minlength=(int(parts.max()) + 1) * rows * columns)
    cover = cover.reshape(-1, rows * columns)
    areas = cover.sum(axis=1)
    return areas, cover @ boxes.reshape(4, -1).T / np.maximum(areas, 1)[:, None]


def _iou(box: Array, others: Array) -> Array:
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = sides.clip(0).prod(1)
    both = (box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(1)
    return shared / (both - shared + 1e-9)


def _by_size(labels: Array, weights: Array, least_share: float = 0) -> Array:
    """Number the `labels` anew, heaviest first. One under `least_share` of that gets 0."""
    areas = np.bincount(labels.ravel(), weights.ravel())
    areas[0] = 0
    order = np.argsort(-areas, kind="stable")[:MOST_PARTS]
    order = order[areas[order] > least_share * areas.max()]
    numbers = np.zeros(len(areas), np.uint8)
    numbers[order] = np.arange(1, len(order) + 1)
    return numbers.take(labels)
