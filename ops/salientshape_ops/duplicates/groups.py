"""Gather the copies of each picture around the best one."""

from collections.abc import Sequence

import numpy as np

from salientshape_ops.duplicates.fingerprint import THUMBNAIL, thumbnails
from salientshape_ops.duplicates.matching import match
from salientshape_ops.duplicates.search import proposals
from salientshape_ops.types import Array

AT_ONCE = 4096  # Pairs whose thumbnails are in memory together.


def near_duplicates(fingerprints: Sequence[bytes | None]) -> Array:
    """For each fingerprint the index of its picture's best copy, which may be itself.

    The best has the most merit, and then the lowest index. A row with no fingerprint stands alone.

    A search proposes few pairs per photo, so large groups form over several passes. Only the best
    of each group goes on to the next, and so the frames of a slow pan do not chain into one group.
    """
    records, owners = thumbnails(fingerprints)
    count = len(fingerprints)
    order = np.argsort(-merits(fingerprints), kind="stable")
    place, best = np.argsort(order), np.arange(count)

    firsts: dict[bytes, int] = {}
    for row in order.tolist():
        if each := fingerprints[row]:
            best[row] = firsts.setdefault(each, row)
    asking = np.ones(count, bool)
    while (left := np.flatnonzero(best[owners] == owners)).size and asking.any():
        pairs = owners[left][_matches(records, left, owners[left], asking)]
        asking = np.zeros(count, bool)
        for one, other in order[np.unique(np.sort(place[pairs]), axis=0)].tolist():
            better, worse = sorted((best[one], best[other]), key=place.__getitem__)
            if best[better] == better and best[worse] == worse:  # Each is at most one step away.
                best[worse] = better
        while (best != best[best]).any():
            best = best[best]
        asking[best[pairs]] = True
    return best


def merits(fingerprints: Sequence[bytes | None]) -> Array:
    """Of two copies, the one with more merit is the better."""
    found = [np.frombuffer(each, THUMBNAIL)[0]["merit"] if each else 0 for each in fingerprints]
    return np.array(found, float)


def joined(order: Array, lesser: Array, better: Array) -> Array:
    """For each photo, the first in `order` of all those to which any chain of links leads."""
    place = np.argsort(order)
    while (place[lesser] != place[better]).any():
        least = np.minimum(place[lesser], place[better])
        np.minimum.at(place, lesser, least)
        np.minimum.at(place, better, least)
    return order[place]


def _matches(records: Array, left: Array, owners: Array, asking: Array) -> Array:
    """(N, 2) indices into `left`, of the thumbnails that show one picture."""
    found = proposals(records["grey"][left], owners, np.flatnonzero(asking[owners]))
    same = [np.zeros(0, bool)]
    for start in range(0, len(found[0]), AT_ONCE):
        one, crop, other, mirrored = (each[start : start + AT_ONCE] for each in found)
        same.append(match(records[left[one]], records[left[other]], crop, mirrored)[0])
    return np.column_stack([found[0], found[2]])[np.concatenate(same)]
